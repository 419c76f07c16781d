"""From a frame: free floor, distances, and what the objects in it are."""
