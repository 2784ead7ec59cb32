"""The types of unit, with the figures of the catalogue that SMAC's maps depend on.

That is `Liberty.SC2Mod` as of version 4.10, without the ladder's later changes: its stalker and its colossus
are not those of a ladder game. Times are in seconds of the game's normal pace.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

LOOPS_PER_SECOND = 16
"""At the normal pace. A ladder game runs 22.4."""


class Splash(IntEnum):
    """Whom a weapon hits beside its target."""

    NONE = 0
    LINE = 1
    """A colossus's beams sweep across the target."""
    BURST = 2
    """A baneling blows up, also when it is killed."""


@dataclass(frozen=True, kw_only=True)
class Weapon:
    """How a type of unit attacks."""

    damage: float
    range: float
    period_s: float
    windup_s: float = 0.167
    """From the start of an attack to its blow. Another order before then cancels it."""
    backswing_s: float = 0.5
    """How long the unit then stands, unless it gets another order."""
    hits: int = 1
    hit_interval_s: float = 0.0
    bonus_to_armored: float = 0.0
    bonus_to_light: float = 0.0
    bonus_to_structure: float = 0.0
    hits_air: bool = False
    missile_speed: float = 0.0
    """0 for a blow that lands at once."""
    delay_s: float = 0.0
    range_slop: float = 1.0
    """How far out of range the target may get during the wind-up."""
    splash: Splash = Splash.NONE


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A type of unit."""

    id: int
    name: str
    race: Literal["T", "P", "Z"]
    health: float
    shield: float = 0.0
    armor: float = 0.0
    radius: float
    speed: float
    sight: float
    weapon: Weapon | None = None
    turn_degrees_per_s: float = 1000.0
    acceleration: float = 1000.0
    health_per_s: float = 0.0
    armored: bool = False
    light: bool = False
    biological: bool = False
    flies: bool = False
    strides: bool = False
    """It walks over cliffs and over other units."""
    heals: bool = False
    minerals: int = 0
    vespene: int = 0
    food: float = 0.0
    """Negative for the supply that it provides. Only the stand-in's arena counts costs."""


_ZERG_HEALTH_PER_S = 0.2734

# fmt: off
_ALL = (
    Kind(id=9, name="Baneling", race="Z", health=30, radius=0.375, speed=2.5, sight=8, biological=True,
         health_per_s=_ZERG_HEALTH_PER_S,
         weapon=Weapon(damage=20, bonus_to_light=15, bonus_to_structure=60, range=0.25, period_s=0.833,
                       windup_s=0, splash=Splash.BURST)),
    Kind(id=4, name="Colossus", race="P", health=200, shield=150, armor=1, radius=1, speed=2.25, sight=10,
         armored=True, strides=True,
         weapon=Weapon(damage=20, hits=2, range=6, period_s=2.2, windup_s=0.0832, delay_s=0.5, range_slop=0,
                       splash=Splash.LINE)),
    Kind(id=107, name="Hydralisk", race="Z", health=80, radius=0.625, speed=2.25, sight=9, light=True,
         biological=True, health_per_s=_ZERG_HEALTH_PER_S,
         weapon=Weapon(damage=12, range=5, period_s=0.83, windup_s=0.208, hits_air=True, missile_speed=40)),
    Kind(id=51, name="Marauder", race="T", health=125, armor=1, radius=0.5625, speed=2.25, sight=10,
         armored=True, biological=True,
         weapon=Weapon(damage=10, bonus_to_armored=10, range=6, period_s=1.5, windup_s=0, backswing_s=0,
                       missile_speed=20)),
    Kind(id=48, name="Marine", race="T", health=45, radius=0.375, speed=2.25, sight=9, light=True,
         biological=True,
         weapon=Weapon(damage=6, range=5, period_s=0.8608, windup_s=0.05, backswing_s=0.75, hits_air=True)),
    Kind(id=54, name="Medivac", race="T", health=150, armor=1, radius=0.75, speed=2.75, acceleration=2.3125,
         sight=11, armored=True, flies=True, heals=True),
    Kind(id=98, name="SpineCrawler", race="Z", health=300, armor=2, radius=0.875, speed=0, sight=11,
         armored=True, biological=True, turn_degrees_per_s=360, health_per_s=_ZERG_HEALTH_PER_S,
         weapon=Weapon(damage=25, bonus_to_armored=5, range=7, period_s=1.6, windup_s=0.3332, range_slop=0,
                       missile_speed=40)),
    Kind(id=74, name="Stalker", race="P", health=80, shield=80, armor=1, radius=0.625, speed=2.953125,
         sight=10, armored=True,
         weapon=Weapon(damage=10, bonus_to_armored=4, range=6, period_s=1.44, hits_air=True,
                       missile_speed=18.75)),
    Kind(id=73, name="Zealot", race="P", health=100, shield=50, armor=1, radius=0.5, speed=2.25, sight=9,
         light=True, biological=True,
         weapon=Weapon(damage=8, hits=2, hit_interval_s=0.28, range=0.1, period_s=1.2, windup_s=0)),
    Kind(id=105, name="Zergling", race="Z", health=35, radius=0.375, speed=2.953125, sight=8, light=True,
         biological=True, health_per_s=_ZERG_HEALTH_PER_S,
         weapon=Weapon(damage=5, range=0.1, period_s=0.696)),
)
# fmt: on
KINDS: Mapping[str, Kind] = {kind.name.lower(): kind for kind in _ALL}
"""By name, in the order in which a map numbers types of its own."""
