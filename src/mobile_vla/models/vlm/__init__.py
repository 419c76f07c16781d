"""Kosmos-2 and SmolVLM, as an encoder and as a planner."""
