"""Trained policies: encoders, memory, heads and checkpoints."""
