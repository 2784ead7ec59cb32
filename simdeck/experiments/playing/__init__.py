"""Plays the episodes of runs, evaluations and suites, on the episode loop that training uses."""
