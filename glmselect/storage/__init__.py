"""Results in files: whole, as JSON, or as tables for other programs."""
