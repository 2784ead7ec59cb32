"""The arena's built-in opponent."""

from collections.abc import Sequence

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.combat.kinds import Kind
from simdeck.standins.sc2.battle import Battle, Order, Verb

THINK_LOOPS = 16


def handicap(soldiers: Sequence[Kind], difficulty: int) -> list[Kind]:
    """At `Medium` the army is a player's; each level above or below adds or takes away a unit."""
    extra = difficulty - sc_pb.Medium
    return [*soldiers[: len(soldiers) + extra], *[soldiers[-1]] * extra]


def think(battle: Battle, player: int) -> None:
    """Attack-move at the nearest soldier in sight, or else at the enemy's base."""
    foe = battle.foe(player)
    seen = [unit for unit in foe.soldiers if battle.sees(player, unit)]
    for unit in battle.sides[player].soldiers:
        goal = min(seen, key=unit.gap, default=foe.hall)
        if not unit.engaged:
            unit.orders = [Order(Verb.ATTACK, point=goal.position)]
