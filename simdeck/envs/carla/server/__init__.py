"""Launching or attaching to a CARLA server, and the connection to it."""
