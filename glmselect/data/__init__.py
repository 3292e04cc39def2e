"""Tables and files: what users bring."""
