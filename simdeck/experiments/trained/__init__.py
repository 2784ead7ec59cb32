"""What training leaves in a run folder, and how that is played."""
