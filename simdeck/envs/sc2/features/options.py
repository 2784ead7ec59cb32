"""The `feature` section of a config."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from simdeck.registry import Options
from simdeck.registry.spellings import Spellings

# Positions are bytes, and the game's largest map is 256 cells a side.
Side = Annotated[int, Field(ge=1, le=256)]


class FeatureOptions(Options):
    """How observations are laid out, and how the strategy statistic z is made.

    >>> FeatureOptions.parse(spatial_size=(184, 168)).spatial_size
    (184, 168)
    """

    # DI-star's code reads `bo_zergling_num`, but the configs that it ships say `zergling_num`.
    spellings: ClassVar[Spellings] = {"zergling_num": "bo_zergling_num"}

    spatial_size: tuple[Side, Side] = (152, 160)
    """Height and width of the grid for minimap layers and locations. DI-star's models need the default."""
    bo_zergling_num: int = Field(8, ge=0)
    """How many orders for zerglings count in z's build order."""
    beginning_order_prob: float = Field(1.0, ge=0, le=1)
    """The probability that a game's z shows its build order, rather than zeros."""
    cumulative_stat_prob: float = Field(1.0, ge=0, le=1)
    """The probability that a game's z shows what was ever built, rather than `zero_z_value`."""
    zero_z_value: int = Field(1, ge=0, le=1)
    """What fills `cumulative_stat` when it is hidden."""
    filter_spine: bool = True
    """Leave out of the build order the spine crawlers that are nearer home than the enemy."""
    seed: int | None = Field(None, ge=0)
    """Seeds the two draws. If unset, the game's first observation does."""
    unknown_ids: Literal["refuse", "zero"] = "refuse"
    """For an id that DI-star's tables lack. `zero` gives it index 0, or leaves out an upgrade or effect."""
