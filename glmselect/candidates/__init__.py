"""What can enter a model. Nothing here knows the response."""
