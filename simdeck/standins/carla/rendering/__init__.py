"""The cameras and what they draw."""
