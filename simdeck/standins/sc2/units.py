"""The arena's unit types and armies. The figures are the game's own, from its `ResponseData`."""

from dataclasses import dataclass

from s2clientprotocol import common_pb2

LOOPS_PER_SECOND = 16
"""The game states speeds and cooldowns for its normal pace, not the 22.4 loops of a ladder game."""


@dataclass(frozen=True, slots=True)
class Weapon:
    """How a type of unit attacks."""

    damage: float
    range: float
    cooldown_s: float
    attacks: int = 1
    bonus_to_armored: float = 0.0


@dataclass(frozen=True, slots=True)
class Kind:
    """A type of unit."""

    id: int
    name: str
    health: float
    shield: float
    armor: float
    radius: float
    speed: float
    sight: float
    minerals: int
    vespene: int
    food: float
    """Negative for the supply that it provides."""
    armored: bool
    weapon: Weapon | None


# fmt: off
MARINE =   Kind(48,  "Marine",        45,   0,    0, 0.375,  2.25,     9,  50,  0,  1,   False,
                Weapon(damage=6, range=5, cooldown_s=0.8608))
MARAUDER = Kind(51,  "Marauder",      125,  0,    1, 0.5625, 2.25,     10, 100, 25, 2,   True,
                Weapon(damage=10, range=6, cooldown_s=1.5, bonus_to_armored=10))
ZERGLING = Kind(105, "Zergling",      35,   0,    0, 0.375,  2.953125, 8,  25,  0,  0.5, False,
                Weapon(damage=5, range=0.1, cooldown_s=0.696))
ROACH =    Kind(110, "Roach",         145,  0,    1, 0.5,    2.25,     9,  75,  25, 2,   True,
                Weapon(damage=16, range=4, cooldown_s=2.0))
ZEALOT =   Kind(73,  "Zealot",        100,  50,   1, 0.5,    2.25,     9,  100, 0,  2,   False,
                Weapon(damage=8, range=0.1, cooldown_s=1.2, attacks=2))
STALKER =  Kind(74,  "Stalker",       80,   80,   1, 0.625,  2.953125, 10, 125, 50, 2,   True,
                Weapon(damage=13, range=6, cooldown_s=1.8701, bonus_to_armored=5))
COMMAND =  Kind(18,  "CommandCenter", 1500, 0,    1, 2.75,   0,        11, 400, 0,  -15, True, None)
HATCHERY = Kind(86,  "Hatchery",      1500, 0,    1, 2.75,   0,        10, 350, 0,  -6,  True, None)
NEXUS =    Kind(59,  "Nexus",         1000, 1000, 1, 2.75,   0,        11, 400, 0,  -15, True, None)
# fmt: on
KINDS = (MARINE, MARAUDER, ZERGLING, ROACH, ZEALOT, STALKER, COMMAND, HATCHERY, NEXUS)


@dataclass(frozen=True)
class Army:
    """What a race starts with in the arena."""

    hall: Kind
    soldiers: tuple[Kind, ...]
    """A bot of low difficulty loses units from the end; one of high difficulty gets more of the last."""


ARMIES: dict[int, Army] = {
    common_pb2.Terran: Army(COMMAND, (MARAUDER,) * 2 + (MARINE,) * 7),
    common_pb2.Zerg: Army(HATCHERY, (ROACH,) * 4 + (ZERGLING,) * 6),
    common_pb2.Protoss: Army(NEXUS, (STALKER,) * 2 + (ZEALOT,) * 3),
}
