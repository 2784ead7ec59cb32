"""Replays, read through the game, as datasets for imitation learning."""
