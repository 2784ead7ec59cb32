"""Training with DI-engine."""
