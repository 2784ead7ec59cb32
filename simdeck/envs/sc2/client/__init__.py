"""Finding, launching and talking to the game."""
