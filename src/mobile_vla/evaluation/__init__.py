"""Closed-loop and offline evaluation, and their reports."""
