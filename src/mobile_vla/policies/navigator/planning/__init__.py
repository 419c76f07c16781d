"""Where to go on the map, and how to drive there."""
