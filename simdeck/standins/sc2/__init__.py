"""A small server that speaks StarCraft II's protocol. It is not the game."""
