"""Tuning: the search's trials, spent on the parameters that give an algorithm its least regret."""
