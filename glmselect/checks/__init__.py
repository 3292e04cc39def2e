"""The look at the data that comes before an analysis."""
