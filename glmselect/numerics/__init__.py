"""The arithmetic that every verb shares."""
