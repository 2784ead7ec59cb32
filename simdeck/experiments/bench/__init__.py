"""Suites of configs, measured cell by cell, and their reports."""
