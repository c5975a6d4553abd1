"""Pruning, merging and exporting results folders. Each may be killed at any moment, and run again."""
