"""Episodes on disk: reading, writing, windows and splits."""
