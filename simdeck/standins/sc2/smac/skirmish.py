"""A SMAC map as the protocol sees it. Its game never ends: when no unit is left, both armies appear again."""

import cmath
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from s2clientprotocol import common_pb2, error_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2.battle import Verb
from simdeck.standins.sc2.commands import STOPS, VERBS
from simdeck.standins.sc2.smac import combat, maps
from simdeck.standins.sc2.solo import AGENT, SoloWorld
from simdeck.standins.sc2.units import MARINE

_FIRST_TAG, _TAG_STEP = 0x1_0000_0001, 0x4_0000
_SHOWN = ("position", "health", "shield", "cooldown_loops")


class Skirmish(SoloWorld):
    """One of `maps.ARMIES`. The agent's units take the commands move, attack a unit, and stop."""

    border = maps.BORDER
    open_ground = np.zeros((maps.SIZE, maps.SIZE), np.uint8)
    open_ground[combat.SOUTH : combat.NORTH, combat.WEST : combat.EAST] = 1

    def __init__(self, map_name: str, seed: int) -> None:
        super().__init__(map_name, seed)
        race = common_pb2.Terran if MARINE in maps.ARMIES[map_name][0] else common_pb2.Protoss
        self.players = [
            sc_pb.PlayerInfo(player_id=AGENT, type=sc_pb.Participant, race_requested=race),
            sc_pb.PlayerInfo(player_id=maps.BOT, type=sc_pb.Computer, race_requested=race),
        ]
        self._rng = random.Random(seed)
        self._random_state = np.array([self._rng.getrandbits(64)], np.uint64)
        self._next_tag = _FIRST_TAG
        self._spawn()

    def abilities(self, player: int, tag: int) -> Sequence[int]:
        return (STOPS[0], Verb.MOVE, Verb.ATTACK) if self._own_row(tag) is not None else ()

    def _spawn(self) -> None:
        self.units, kinds = maps.spawn(self.map_name, self._rng)
        tags = range(self._next_tag, self._next_tag + len(kinds) * _TAG_STEP, _TAG_STEP)
        self._next_tag = tags.stop
        self._rows = {tag: row for row, tag in enumerate(tags)}
        self._columns = {name: self.units[name] for name in (*_SHOWN, "owner", "order", "target", "goal")}
        self._unchanging = [
            raw_pb2.Unit(
                tag=tag,
                unit_type=maps.OWN_TYPE_IDS[kind] if owner == AGENT else kind.id,
                owner=owner,
                alliance=raw_pb2.Self if owner == AGENT else raw_pb2.Enemy,
                display_type=raw_pb2.Visible,
                radius=kind.radius,
                build_progress=1.0,
                health_max=kind.health,
                shield_max=kind.shield,
            )
            for tag, kind, owner in zip(tags, kinds, self.units["owner"].tolist(), strict=True)
        ]

    def _run(self, loops: int) -> None:
        while loops:
            loops -= combat.advance(self.units, loops, self._random_state)
            if loops:  # No unit is left, and the map's trigger takes a loop to create new ones.
                self._spawn()
                loops -= 1

    def _kill(self, tags: Sequence[int]) -> None:
        self._columns["health"][[self._rows[tag] for tag in tags if tag in self._rows]] = 0

    def _living_row(self, tag: int) -> int | None:
        row = self._rows.get(tag)
        return row if row is not None and self._columns["health"][row] > 0 else None

    def _own_row(self, tag: int) -> int | None:
        row = self._living_row(tag)
        return row if row is not None and self._columns["owner"][row] == AGENT else None

    def _obey(self, command: raw_pb2.ActionRawUnitCommand) -> Any:
        rows = [row for tag in command.unit_tags if (row := self._own_row(tag)) is not None]
        verb, target, goal = VERBS.get(command.ability_id), combat.NOBODY, 0j
        if not rows:
            return error_pb2.Error  # As the game answers for a dead unit.
        if command.queue_command:
            return error_pb2.NotSupported
        if command.ability_id in STOPS:
            order = combat.IDLE
        elif verb is Verb.MOVE and command.HasField("target_world_space_pos"):
            point = complex(command.target_world_space_pos.x, command.target_world_space_pos.y)
            if not cmath.isfinite(point):
                return error_pb2.MustTargetWalkableLocation
            order, goal = combat.MOVE, combat.on_ground(point + self._origin)
        elif verb is Verb.ATTACK and command.HasField("target_unit_tag"):
            if (victim := self._living_row(command.target_unit_tag)) is None or victim in rows:
                return error_pb2.MustTargetVisibleUnit
            order, target = combat.ATTACK_UNIT, victim
        else:
            return error_pb2.NotSupported
        for row in rows:
            self._columns["order"][row], self._columns["target"][row], self._columns["goal"][row] = (
                order,
                target,
                goal,
            )
        return error_pb2.Success

    def _show(self, observation: sc_pb.Observation, options: sc_pb.InterfaceOptions) -> None:
        shown = observation.raw_data.units
        columns = (self._columns[name].tolist() for name in _SHOWN)
        for unchanging, position, health, shield, cooldown in zip(self._unchanging, *columns, strict=True):
            if health > 0:
                unit, position = shown.add(), position - self._origin
                unit.CopyFrom(unchanging)
                unit.pos.x, unit.pos.y, unit.health, unit.shield = (
                    position.real,
                    position.imag,
                    health,
                    shield,
                )
                if cooldown > 0 and unchanging.owner == AGENT:
                    unit.weapon_cooldown = cooldown
