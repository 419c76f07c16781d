"""The trainer, its feature cache and corrective rounds."""
