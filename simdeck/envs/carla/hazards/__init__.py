"""Hazards along an agent's route in a town: the shared ones, and those of the leaderboard."""
