"""What does not move: roads, ground and signals."""
