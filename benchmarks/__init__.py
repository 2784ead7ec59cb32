"""Measurements of simdeck, in a folder for each thing that is measured."""
