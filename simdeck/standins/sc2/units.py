"""The arena's unit types and armies, with the figures of a ladder game's `ResponseData`."""

from dataclasses import dataclass, replace

from s2clientprotocol import common_pb2

from simdeck.envs.sc2.combat import kinds
from simdeck.envs.sc2.combat.kinds import Kind, Weapon

# fmt: off
MARINE = replace(kinds.KINDS["marine"], minerals=50, food=1)
MARAUDER = replace(kinds.KINDS["marauder"], minerals=100, vespene=25, food=2)
ZERGLING = replace(kinds.KINDS["zergling"], minerals=25, food=0.5)
ZEALOT = replace(kinds.KINDS["zealot"], minerals=100, food=2)
STALKER = replace(kinds.KINDS["stalker"], minerals=125, vespene=50, food=2,
                  weapon=Weapon(damage=13, bonus_to_armored=5, range=6, period_s=1.8701, missile_speed=18.75))
ROACH = replace(ZERGLING, id=110, name="Roach", health=145, armor=1, radius=0.5, speed=2.25, sight=9,
                armored=True, light=False, minerals=75, vespene=25, food=2,
                weapon=Weapon(damage=16, range=4, period_s=2.0, missile_speed=18.75))
COMMAND = Kind(id=18, name="CommandCenter", race="T", health=1500, armor=1, radius=2.75, speed=0, sight=11,
               armored=True, minerals=400, food=-15)
HATCHERY = replace(COMMAND, id=86, name="Hatchery", race="Z", sight=10, minerals=350, food=-6)
NEXUS = replace(COMMAND, id=59, name="Nexus", race="P", health=1000, shield=1000)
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
