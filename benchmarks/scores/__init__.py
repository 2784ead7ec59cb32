"""How well the scripted drivers and trained agents do."""
