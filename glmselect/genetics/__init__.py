"""Panels of markers: maps, crosses, SNPs and kinship."""
