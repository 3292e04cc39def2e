"""Judging many models by a criterion, and choosing among them."""
