"""Data sets, and the numeric columns that their variables become."""
