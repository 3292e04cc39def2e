"""Many numeric columns, served a block at a time: dense, sparse or packed."""
