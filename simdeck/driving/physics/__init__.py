"""Kernels that move a table of bodies on flat ground, and find where they touch."""
