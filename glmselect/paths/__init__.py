"""Penalised fits along a path of strengths, and the choice among them."""
