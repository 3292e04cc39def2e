"""Rows that are not independent: finding their groups and kinship, and the mixed model of them."""
