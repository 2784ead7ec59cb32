"""Run, train and benchmark from a config."""
