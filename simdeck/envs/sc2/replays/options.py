"""The options of a conversion from replays to a dataset."""

from typing import Literal

from pydantic import Field

from simdeck.envs.sc2.features.options import FeatureOptions
from simdeck.envs.sc2.options import ServerOptions


class DatasetOptions(ServerOptions):
    """Which game reads the replays, whose play is kept, and how it is laid out.

    >>> DatasetOptions.parse(players="winners").players
    'winners'
    """

    players: Literal["all", "winners", 1, 2] = "all"
    """Whose side of each replay becomes steps. The built-in bot's never does."""
    feature: FeatureOptions = Field(default_factory=FeatureOptions)
    """The grid, and how z is made."""
