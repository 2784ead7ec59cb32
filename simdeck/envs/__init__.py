"""The backends, and adapters for existing envs. Each has a `record` module that imports no simulator."""
