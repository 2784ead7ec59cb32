"""SMACv2's `capability_config`: how each episode's teams and starts are drawn."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from simdeck.envs.sc2.smac.battles.maps import MOST_UNITS, UnitName
from simdeck.registry import Options

MAP_FILE = "32x32_flat"
"""The one map of all SMACv2's tasks."""
MAP_SIDE = 32
GROUND = "open"
TYPE_BITS = {
    "10gen_protoss": ("stalker", "zealot", "colossus"),
    "10gen_terran": ("marine", "marauder", "medivac"),
    "10gen_zerg": ("zergling", "hydralisk", "baneling"),
}
"""For each task, the unit of each bit of a type."""
_PUBLISHED_WEIGHTS = (0.45, 0.45, 0.1)
_NEVER_ALONE = ("medivac", "baneling")


class Teams(Options):
    """How teams are drawn. The bot gets the agents' types, and draws any further ones."""

    dist_type: Literal["weighted_teams"] = "weighted_teams"
    """The only kind."""
    unit_types: tuple[UnitName, ...] = Field(min_length=1)
    """Some of the three types of the map's race."""
    weights: tuple[NonNegativeFloat, ...]
    """The chance of each."""
    exception_unit_types: tuple[UnitName, ...] = ()
    """A team of only these is drawn again."""
    observe: bool = True
    """If false, the bits of an ally's type are zeros."""

    @classmethod
    def published(cls, map_name: str) -> "Teams":
        names = TYPE_BITS[map_name]
        exceptions = tuple(name for name in names if name in _NEVER_ALONE)
        return cls(unit_types=names, weights=_PUBLISHED_WEIGHTS, exception_unit_types=exceptions)

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if len(self.weights) != len(self.unit_types) or not math.isclose(sum(self.weights), 1, abs_tol=1e-6):
            raise ValueError("weights should have a number for each of unit_types, and add up to 1")
        pairs = zip(self.unit_types, self.weights, strict=True)
        if sum(weight for name, weight in pairs if name not in self.exception_unit_types) < 0.001:
            raise ValueError("exception_unit_types leaves no team to draw")
        return self


class Starts(Options):
    """How starts are drawn."""

    refused: ClassVar[Mapping[str, str]] = dict.fromkeys(("map_x", "map_y"), f"the map has {MAP_SIDE} cells")
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = dict.fromkeys(refused, (MAP_SIDE,))

    dist_type: Literal["surrounded_and_reflect", "surrounded", "reflect_position"] = "surrounded_and_reflect"
    """The agents are in the middle with groups of enemies around, or spread out with enemies opposite."""
    p: float = Field(0.5, ge=0, le=1)
    """With both, the chance of the second."""

    @property
    def chance_of_reflection(self) -> float:
        return {"surrounded": 0.0, "reflect_position": 1.0}.get(self.dist_type, self.p)

    def idle_options(self) -> dict[str, str]:
        return {} if self.dist_type == "surrounded_and_reflect" else {"p": f"with {self.dist_type}"}


class Capabilities(Options):
    """SMACv2's `capability_config`."""

    refused: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("attack", "health", "enemy_mask"), "no published task has it, and it is not offered"
    )

    n_units: int = Field(5, ge=1, le=MOST_UNITS)
    """The agents' units."""
    n_enemies: int = Field(5, ge=1, le=MOST_UNITS)
    """The bot's units."""
    team_gen: Teams | None = None
    """By default, as SMACv2's config for the map has it."""
    start_positions: Starts = Starts()
    """Where they start."""
