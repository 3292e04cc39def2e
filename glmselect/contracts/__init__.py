"""What a plugin implements, one kind a module."""
