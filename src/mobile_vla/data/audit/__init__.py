"""`data inspect`: what is wrong with a set of recordings, and what to do about it."""
