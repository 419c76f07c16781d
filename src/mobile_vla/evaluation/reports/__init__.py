"""Results as pages, replays and windows."""
