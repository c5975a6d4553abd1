"""Figures of sweeps and searches, made for papers. `sweeps.py` and `searches.py` have what users call."""
