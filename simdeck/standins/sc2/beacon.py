"""A likeness of pysc2's mini-game MoveToBeacon: a marine scores each time that it reaches the beacon."""

import cmath
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from s2clientprotocol import common_pb2, error_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.combat.kinds import LOOPS_PER_SECOND
from simdeck.standins.sc2.commands import SMART, SOLDIER_ABILITIES, STOPS, VERBS
from simdeck.standins.sc2.minimap import put_image
from simdeck.standins.sc2.solo import AGENT, SoloWorld
from simdeck.standins.sc2.units import MARINE

MAP_NAME = "MoveToBeacon"
_WIDTH, _HEIGHT = 24, 16
_MARINE_TAG, _BEACON_TAG = 0x1_0000_0001, 0x1_0004_0001
_BEACON_TYPE, _BEACON_RADIUS = 317, 1.25
_NEUTRAL_PLAYER = 16
_LEAST_DISTANCE = 5.0


class Beacon(SoloWorld):
    """One game of 120 seconds on open ground, with no fog and no opponent."""

    players = (sc_pb.PlayerInfo(player_id=AGENT, type=sc_pb.Participant, race_requested=common_pb2.Terran),)
    open_ground = np.ones((_HEIGHT, _WIDTH), np.uint8)
    heights = 191 * open_ground
    last_loop = 120 * LOOPS_PER_SECOND

    def __init__(self, map_name: str, seed: int) -> None:
        super().__init__(map_name, seed)
        self._rng = random.Random(seed)
        self._marine = self._goal = self._anywhere()
        self._place_beacon()
        self._score = 0

    def abilities(self, player: int, tag: int) -> Sequence[int]:
        return SOLDIER_ABILITIES if tag == _MARINE_TAG else ()

    def _anywhere(self) -> complex:
        return complex(self._rng.uniform(2, _WIDTH - 2), self._rng.uniform(2, _HEIGHT - 2))

    def _place_beacon(self) -> None:
        self._beacon = self._marine
        while abs(self._beacon - self._marine) < _LEAST_DISTANCE:
            self._beacon = self._anywhere()

    def _run(self, loops: int) -> None:
        for _ in range(loops):
            if distance := abs(offset := self._goal - self._marine):
                self._marine += offset * min(MARINE.speed / LOOPS_PER_SECOND / distance, 1)
            if abs(self._beacon - self._marine) <= _BEACON_RADIUS:
                self._score += 1
                self._place_beacon()

    def _obey(self, command: raw_pb2.ActionRawUnitCommand) -> Any:
        if _MARINE_TAG not in command.unit_tags:
            return error_pb2.YouCantControlThatUnit
        if command.ability_id not in (SMART, *STOPS, *VERBS) or command.queue_command:
            return error_pb2.NotSupported
        goal = self._beacon if command.target_unit_tag == _BEACON_TAG else self._marine
        if command.HasField("target_world_space_pos"):
            goal = complex(command.target_world_space_pos.x, command.target_world_space_pos.y)
        if not (cmath.isfinite(goal) and 0 <= goal.real <= _WIDTH and 0 <= goal.imag <= _HEIGHT):
            return error_pb2.MustTargetWalkableLocation
        self._goal = goal
        return error_pb2.Success

    def _show(self, observation: sc_pb.Observation, options: sc_pb.InterfaceOptions) -> None:
        observation.score.score = self._score
        observation.player_common.army_count = observation.player_common.food_used = 1
        relative = np.zeros((_HEIGHT, _WIDTH), np.uint8)
        for tag, unit_type, alliance, owner, position, radius in (
            (_MARINE_TAG, MARINE.id, raw_pb2.Self, AGENT, self._marine, MARINE.radius),
            (_BEACON_TAG, _BEACON_TYPE, raw_pb2.Neutral, _NEUTRAL_PLAYER, self._beacon, _BEACON_RADIUS),
        ):
            unit = observation.raw_data.units.add(
                tag=tag,
                unit_type=unit_type,
                alliance=alliance,
                owner=owner,
                radius=radius,
                build_progress=1.0,
            )
            unit.display_type, unit.pos.x, unit.pos.y = raw_pb2.Visible, position.real, position.imag
            relative[min(int(_HEIGHT - position.imag), _HEIGHT - 1), min(int(position.real), _WIDTH - 1)] = (
                alliance
            )
        marine = observation.raw_data.units[0]
        marine.health = marine.health_max = MARINE.health
        size = options.feature_layer.minimap_resolution
        if (size.x, size.y) == (_WIDTH, _HEIGHT):
            put_image(observation.feature_layer_data.minimap_renders.player_relative, relative, 8)
