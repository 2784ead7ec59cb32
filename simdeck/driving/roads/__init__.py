"""Lanes, polylines, routes and painted lines."""
