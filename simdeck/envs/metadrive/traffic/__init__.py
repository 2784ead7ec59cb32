"""Vehicles, their controllers, and where they start."""
