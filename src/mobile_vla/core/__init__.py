"""The contracts that every other package shares."""
