"""Scenes of meshes: furnished homes, and other people's files."""
