"""One game in progress, and each player's side of it."""
