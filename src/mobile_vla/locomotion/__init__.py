"""Legs: a simulated quadruped, the gait that walks it, and what it sees of the ground."""
