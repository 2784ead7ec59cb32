"""Train with another library's algorithm, from a config into a run folder."""

from simdeck.experiments.training.session import train

__all__ = ["train"]
