"""The built-in regimes, one to a file."""
