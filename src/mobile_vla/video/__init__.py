"""From first-person video to episodes."""
