"""Hazards: actors that lie in wait along the ego's route, and misbehave when it comes."""
