"""Plug-in files: gathering their text, which is what travels to workers, and running it."""
