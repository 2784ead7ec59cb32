"""Towns as OpenDRIVE files."""
