"""The `feature` section of a config."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from simdeck.registry import Options

# Positions are bytes, and the game's largest map is 256 cells a side.
Side = Annotated[int, Field(ge=1, le=256)]


def renamed(values: Any, names: Mapping[str, str]) -> Any:
    """Options with another tool's names for keys changed to ours, unless ours is given too."""
    if not isinstance(values, Mapping):
        return values
    return {names[key] if key in names and names[key] not in values else key: values[key] for key in values}


class FeatureOptions(Options):
    """How observations are laid out, and how the strategy statistic z is made.

    >>> FeatureOptions.parse(spatial_size=(184, 168)).spatial_size
    (184, 168)
    """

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

    @model_validator(mode="before")
    @classmethod
    def _accept_di_star_spelling(cls, values: Any) -> Any:
        # DI-star's code reads `bo_zergling_num`, but the configs that it ships say `zergling_num`.
        return renamed(values, {"zergling_num": "bo_zergling_num"})
