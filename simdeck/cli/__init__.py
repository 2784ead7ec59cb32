"""The `simdeck` command."""

from simdeck.cli.app import main

__all__ = ["main"]
