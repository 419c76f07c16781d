"""Policies, a folder for each kind."""
