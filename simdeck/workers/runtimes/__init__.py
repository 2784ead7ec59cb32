"""The Python that a worker runs in."""
