"""The navigator: words choose a place, and geometry drives there."""
