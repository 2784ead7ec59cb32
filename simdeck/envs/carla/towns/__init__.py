"""A town as tables: what CARLA's own reader finds in its OpenDRIVE, on the driving world's axes."""
