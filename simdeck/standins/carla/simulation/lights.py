"""Traffic lights. The phases of a junction take turns at green, yellow and a moment of red for all."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np

from simdeck.driving.physics.carla_motion import overlap
from simdeck.driving.road_users import RoadUser
from simdeck.envs.carla.towns.signals import ALL_RED_S, GREEN_S, YELLOW_S
from simdeck.kernels import Array, Table, kernel, table_of
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose, checked
from simdeck.standins.carla.protocol.wire import LIGHT_STATE
from simdeck.standins.carla.rendering.meshes import Tag
from simdeck.standins.carla.simulation.actors import Actor, Body, Description, Vehicle
from simdeck.standins.carla.simulation.blueprints import Blueprint
from simdeck.standins.carla.towns.signals import Phases, Signal


class Colour(IntEnum):
    """The values of carla.TrafficLightState."""

    RED = 0
    YELLOW = 1
    GREEN = 2
    OFF = 3


_DESCRIPTION = Description(Blueprint("traffic.traffic_light", tag=Tag.TRAFFIC_LIGHT), {})
_STAGES = (Colour.GREEN, Colour.YELLOW, Colour.RED)
_DEFAULT_S = (GREEN_S, YELLOW_S, ALL_RED_S)
_ROUNDING_S = 1e-6


class Light(Actor):
    """One traffic light."""

    def __init__(self, actor_id: int, signal: Signal, group: "Group", phase: int, pole_index: int) -> None:
        super().__init__(actor_id, _DESCRIPTION, signal.pose)
        self.signal, self.group, self.phase = signal, group, phase
        self.centre, self.extent = signal.trigger_volume()
        self.colour = Colour.RED
        self._pole_index, self._name = pole_index, signal.id.encode()[:31]
        self._head = super().state()[: -LIGHT_STATE.size]  # What never changes.

    def place(self, pose: Pose) -> None:
        raise RefusedError("a traffic light cannot be moved")

    def set_time(self, colour: Colour, seconds: float) -> None:
        """As in CARLA, this holds for all the lights of its phase."""
        self.group.durations_s[self.phase][_STAGES.index(colour)] = max(*checked(seconds), 0.0)

    def state(self) -> bytes:
        group = self.group
        green_s, yellow_s, red_s = group.durations_s[self.phase]
        elapsed_s = group.elapsed_s if group.phase == self.phase else 0.0
        return self._head + LIGHT_STATE.pack(
            self._name, green_s, yellow_s, red_s, elapsed_s, self._pole_index, group.frozen, self.colour
        )


class Group:
    """The lights of one junction."""

    def __init__(self, phases: Phases, ids: Iterator[int]) -> None:
        members = [(phase, signal) for phase, signals in enumerate(phases) for signal in signals]
        self.lights = [Light(next(ids), signal, self, phase, n) for n, (phase, signal) in enumerate(members)]
        self.durations_s = [list(_DEFAULT_S) for _ in phases]
        self.frozen = False
        self.reset()

    def reset(self) -> None:
        self.phase, self._stage, self.elapsed_s = 0, 0, 0.0
        for light in self.lights:
            light.colour = Colour.GREEN if light.phase == 0 else Colour.RED

    def advance(self, step_s: float) -> None:
        if self.frozen:
            return
        self.elapsed_s += step_s
        if self.elapsed_s + _ROUNDING_S < self.durations_s[self.phase][self._stage]:
            return
        self.elapsed_s, self._stage = 0.0, (self._stage + 1) % len(_STAGES)
        if self._stage == 0:
            self.phase = (self.phase + 1) % len(self.durations_s)
        for light in self.lights:
            if light.phase == self.phase:
                light.colour = _STAGES[self._stage]


class Lights:
    """All the lights of a town."""

    def __init__(self, junctions: list[Phases], ids: Iterator[int]) -> None:
        self.groups = [Group(phases, ids) for phases in junctions]
        self.all = [light for group in self.groups for light in group.lights]
        self._zone_lights = [light for light in self.all for _ in light.signal.stop_zones]
        self._zones = table_of(
            RoadUser, [zone.solid() for light in self.all for zone in light.signal.stop_zones]
        )
        _zones_under(self._zones[:0], self._zones)  # It compiles before a client waits for it.

    def advance(self, bodies: Sequence[Body], users: Table[RoadUser], step_s: float) -> None:
        """Cycle, and tell each vehicle which light it is at. `users` are the bodies' rows."""
        for group in self.groups:
            group.advance(step_s)
        for body, zone in zip(bodies, _zones_under(users, self._zones).tolist(), strict=True):
            if isinstance(body, Vehicle):
                body.signal = (
                    None if zone < 0 else (self._zone_lights[zone].id, self._zone_lights[zone].colour)
                )


@kernel(allocates=True)
def _zones_under(users: Table[RoadUser], zones: Table[RoadUser]) -> Array:
    """For each road user, a zone that it is in and heads along, or -1."""
    found = np.full(len(users), -1)
    for row in range(len(users)):
        for zone in range(len(zones)):
            heads_along = (users[row].direction * zones[zone].direction.conjugate()).real > 0
            if heads_along and overlap(users[row], zones[zone], 0.0)[1]:
                found[row] = zone
    return found
