"""Injected faults, damaged input, and memory over a long life."""
