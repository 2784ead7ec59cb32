"""Who fights on a map, and how SMAC encodes the types of unit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.smac.battles.maps import MOST_UNITS, Battle, Squad
from simdeck.registry import Options

Race = Literal["T", "P", "Z"]
Names = tuple[str, ...]

GENERATED_TYPES = tuple(name for name in KINDS if KINDS[name].speed)
"""The agents' types on SMACv2's map."""
_MAP_TYPES: Mapping[str, Names] = {
    "marines": ("marine",),
    "stalkers": ("stalker",),
    "zealots": ("zealot",),
    "hydralisks": ("hydralisk",),
    "colossus": ("colossus",),
    "stalkers_and_zealots": ("stalker", "zealot"),
    "colossi_stalkers_zealots": ("colossus", "stalker", "zealot"),
    "MMM": ("marauder", "marine", "medivac"),
    "bane": ("baneling", "zergling"),
}
_ONE_OTHER_TYPE = ("marine",)  # SMAC scales the cooldown of a type that it does not know as a marine's.


@dataclass(frozen=True)
class Roster:
    """What the spaces and the observations need to know of a map."""

    n_agents: int
    n_enemies: int
    limit: int
    races: tuple[Race, Race]
    """The agents' and the bot's. A Protoss side has shields in the observation."""
    own_types: Names
    """The types that the map gives the agents, in the order of their ids."""
    ally_bits: Names
    """The unit of each bit of an ally's type; empty where each side has one type."""
    enemy_bits: Names

    @classmethod
    def of(cls, battle: Battle) -> "Roster":
        sides = battle.allies, battle.enemies
        own_types, enemy_types = (tuple(sorted({squad.unit for squad in side})) for side in sides)
        bits = battle.unit_names if len(own_types) + len(enemy_types) > 2 else ()
        n_agents, n_enemies = (sum(squad.count for squad in side) for side in sides)
        races = _race(battle.allies), _race(battle.enemies)
        return cls(
            n_agents, n_enemies, battle.limit, races, own_types, bits, bits and (battle.enemy_types or bits)
        )

    @property
    def has_healer(self) -> bool:
        return "medivac" in self.ally_bits

    @property
    def target_count(self) -> int:
        return max(self.n_enemies, self.n_agents) if self.has_healer else self.n_enemies


def _race(squads: tuple[Squad, ...]) -> Race:
    races = [KINDS[squad.unit].race for squad in squads]
    return "P" if "P" in races else races[0]


class Scenario(Options):
    """A map of your own for the real game, with the keys of an entry in SMAC's registry of maps."""

    n_agents: int = Field(ge=1, le=MOST_UNITS)
    """The agents' units."""
    n_enemies: int = Field(ge=1, le=MOST_UNITS)
    """The bot's units."""
    limit: int = Field(ge=1)
    """Steps until the episode is truncated."""
    a_race: Race
    """The agents' race. Protoss units have a shield in the observation."""
    b_race: Race
    """The bot's race."""
    unit_type_bits: int = Field(ge=0, le=3)
    """The length of a unit's one-hot type; 0 where each side has one type."""
    map_type: str
    """Which types of unit the agents have, such as `MMM`. With one type on each side, any name will do."""

    @property
    def roster(self) -> Roster:
        own_types = _MAP_TYPES.get(self.map_type, _ONE_OTHER_TYPE)
        bits = own_types if len(own_types) > 1 else ()
        enemy_bits = bits[::-1] if self.map_type == "stalkers_and_zealots" else bits
        races = self.a_race, self.b_race
        return Roster(self.n_agents, self.n_enemies, self.limit, races, own_types, bits, enemy_bits)

    @model_validator(mode="after")
    def _fit_map_type(self) -> Self:
        if self.unit_type_bits and self.map_type not in _MAP_TYPES:
            mixed = ", ".join(name for name, types in _MAP_TYPES.items() if len(types) > 1)
            raise ValueError(f"map_type: with unit_type_bits, SMAC knows only {mixed}")
        if self.unit_type_bits != len(self.roster.ally_bits):
            raise ValueError(f"unit_type_bits should be {len(self.roster.ally_bits)} for {self.map_type}")
        return self
