"""Actors, their motion and the clock."""
