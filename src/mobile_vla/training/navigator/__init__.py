"""Training the perception of the navigator, on rendered views."""
