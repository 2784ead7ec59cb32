"""`metadrive`: steering and throttle, from lidar and state."""
