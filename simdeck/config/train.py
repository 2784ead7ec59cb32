"""The `train` section."""

from typing import Literal

from simdeck.registry import Options


class TrainOptions(Options):
    library: Literal["sb3", "ding"] = "sb3"
    """The library that trains."""
