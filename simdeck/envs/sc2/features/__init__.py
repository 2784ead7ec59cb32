"""DI-star's features and actions. They need no game and no torch."""
