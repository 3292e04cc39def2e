"""Finding plugins, and opening data through their readers."""
