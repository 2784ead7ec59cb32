"""`drive_carla`: the shared driving task on CARLA."""
