"""`drive_metadrive`: the shared driving task on MetaDrive."""
