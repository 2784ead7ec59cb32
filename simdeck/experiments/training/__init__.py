"""Train with any learner, from a config into a run folder."""

from simdeck.experiments.training.opponents import Opponents
from simdeck.experiments.training.session import train

__all__ = ["Opponents", "train"]
