"""`metadrive_multi`: MetaDrive's multi-agent scenes, with seats that last the episode."""
