"""Turn raw commands into units' orders, or say why not."""

import cmath
from collections.abc import Container
from typing import Any

from s2clientprotocol import error_pb2, raw_pb2

from simdeck.standins.sc2.battle import Battle, Order, Unit, Verb
from simdeck.standins.sc2.terrain import HEIGHT, WIDTH, reachable

SMART = 1
STOPS = (4, 3665)
# Each ability has a specific id, which the game reports, and a general one, which it also takes.
VERBS = {16: Verb.MOVE, 3794: Verb.MOVE, 18: Verb.HOLD, 3793: Verb.HOLD, 23: Verb.ATTACK, 3674: Verb.ATTACK}
SOLDIER_ABILITIES = (SMART, STOPS[0], *map(int, Verb))
_MOST_ORDERS = 32


def obey(battle: Battle, player: int, command: raw_pb2.ActionRawUnitCommand, known: Container[Unit]) -> Any:
    """Give the order to those of the units that can take it, and return an `ActionResult`.

    `known` holds the units that the player may target.
    """
    named = (battle.units.get(tag) for tag in dict.fromkeys(command.unit_tags))
    own = [unit for unit in named if unit and unit.owner == player]
    if not own:
        return error_pb2.YouCantControlThatUnit
    soldiers = [unit for unit in own if unit.kind.weapon]
    if not soldiers or command.ability_id not in (SMART, *STOPS, *VERBS):
        return error_pb2.NotSupported
    if command.ability_id in STOPS:
        if not command.queue_command:
            for unit in soldiers:
                unit.orders.clear()
        return error_pb2.Success
    order = _order(battle, player, command, known)
    if not isinstance(order, Order):
        return order
    if command.queue_command and any(len(unit.orders) >= _MOST_ORDERS for unit in soldiers):
        return error_pb2.OrderQueueIsFull
    for unit in soldiers:
        if unit is not order.target:
            unit.orders = [*unit.orders, order] if command.queue_command else [order]
    return error_pb2.Success


def _order(battle: Battle, player: int, command: raw_pb2.ActionRawUnitCommand, known: Container[Unit]) -> Any:
    verb = VERBS.get(command.ability_id)
    if verb is Verb.HOLD:
        return Order(verb)
    if command.HasField("target_unit_tag"):
        target = battle.units.get(command.target_unit_tag)
        if target is None or target not in known:
            return error_pb2.MustTargetVisibleUnit
        return Order(verb or (Verb.MOVE if target.owner == player else Verb.ATTACK), target=target)
    if not command.HasField("target_world_space_pos"):
        return error_pb2.MustTargetUnit
    point = complex(command.target_world_space_pos.x, command.target_world_space_pos.y)
    if not (cmath.isfinite(point) and 0 <= point.real <= WIDTH and 0 <= point.imag <= HEIGHT):
        return error_pb2.MustTargetWalkableLocation
    return Order(verb or Verb.MOVE, point=reachable(point))
