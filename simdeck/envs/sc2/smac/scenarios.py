"""SMAC's scenarios: who fights on each map, and how the types of unit are encoded."""

import csv
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from simdeck.registry import Options

MEDIVAC = 54
"""The game's own id."""


class UnitTypes(NamedTuple):
    """The types of unit on a kind of map."""

    cooldown_scales: tuple[int, ...]
    """What SMAC divides a cooldown by, for each of the agents' types in the order of their ids."""
    enemy_ids: tuple[int, ...] = ()
    """The game's id for each bit of an enemy's type. Any other id sets the last."""
    healer: int | None = None
    """Which of the agents' types heals its allies in place of attacking."""


UNIT_TYPES: Mapping[str, UnitTypes] = {
    "marines": UnitTypes((15,)),
    "stalkers": UnitTypes((35,)),
    "zealots": UnitTypes((22,)),
    "hydralisks": UnitTypes((10,)),
    "colossus": UnitTypes((24,)),
    "stalkers_and_zealots": UnitTypes((35, 22), enemy_ids=(73, 74)),  # An enemy zealot comes first.
    "colossi_stalkers_zealots": UnitTypes((24, 35, 22), enemy_ids=(4, 74, 73)),
    "MMM": UnitTypes((25, 15, 200), enemy_ids=(51, 48, MEDIVAC), healer=2),
    "bane": UnitTypes((1, 11), enemy_ids=(9, 105)),
}
_ONE_OTHER_TYPE = UnitTypes((15,))  # SMAC's scale for a type that it does not know.


class Scenario(Options):
    """One map's battle, with the keys of an entry in SMAC's registry of maps."""

    n_agents: int = Field(ge=1, le=256)
    """The agents' units."""
    n_enemies: int = Field(ge=1, le=256)
    """The bot's units."""
    limit: int = Field(ge=1)
    """Steps until the episode is truncated."""
    a_race: Literal["T", "P", "Z"]
    """The agents' race. Protoss units have a shield in the observation."""
    b_race: Literal["T", "P", "Z"]
    """The bot's race."""
    unit_type_bits: int = Field(ge=0, le=3)
    """The length of a unit's one-hot type; 0 where each side has one type."""
    map_type: str
    """Which types of unit the agents have, such as `MMM`. With one type on each side, any name will do."""

    @property
    def unit_types(self) -> UnitTypes:
        return UNIT_TYPES.get(self.map_type, _ONE_OTHER_TYPE)

    @model_validator(mode="after")
    def _fit_map_type(self) -> Self:
        if self.unit_type_bits and self.map_type not in UNIT_TYPES:
            mixed = ", ".join(name for name, types in UNIT_TYPES.items() if types.enemy_ids)
            raise ValueError(f"map_type: with unit_type_bits, SMAC knows only {mixed}")
        if self.unit_type_bits != len(self.unit_types.enemy_ids):
            raise ValueError(f"unit_type_bits should be {len(self.unit_types.enemy_ids)} for {self.map_type}")
        if self.unit_types.healer is not None and self.n_agents > self.n_enemies:
            raise ValueError("with a medivac, n_agents cannot be more than n_enemies")
        return self


@cache
def scenarios() -> Mapping[str, Scenario]:
    """SMAC's 23 scenarios, by the name of the map."""
    rows = csv.DictReader((files(__package__) / "scenarios.csv").read_text(encoding="utf-8").splitlines())
    return {row.pop("map"): Scenario.parse(row) for row in rows}
