"""One step of all bodies: `native`'s motion over the map, with falling and the ground's height and tilt."""

from collections.abc import Sequence
from itertools import product
from math import atan, atan2, cos, degrees, radians, sin
from typing import Any, NamedTuple

import numpy as np

from simdeck.driving.nearby import Rank
from simdeck.driving.physics.carla_motion import Contact, Mover, Solids, first_overlap, move
from simdeck.driving.physics.vectors import ZERO, Vector
from simdeck.driving.road_users import RoadUser
from simdeck.kernels import new_table
from simdeck.standins.carla.geometry import Pose, wrapped
from simdeck.standins.carla.simulation.actors import Body, Obstacle, Vehicle
from simdeck.standins.carla.towns.ground import Ground

GRAVITY_MS2 = 9.81
_CLEARANCE_M = 1e-3
_MOST_CONTACTS = 1024


class Collision(NamedTuple):
    """A contact between a moving body and something solid."""

    body: Body
    other: Obstacle
    impulse_ns: Vector
    """What `body` received."""


class Motion:
    """Moves bodies over the ground and among obstacles. Their rows are those of its tables."""

    def __init__(self, ground: Ground, obstacles: Sequence[Obstacle]) -> None:
        self._ground, self._obstacles, self._contacts = ground, obstacles, new_table(Contact, _MOST_CONTACTS)
        self._fixtures = _gathered(RoadUser, obstacles, "user")
        self._bodies: Sequence[Body] | None = None
        self.step([], 1.0)  # It compiles before a client waits for it.
        first_overlap(new_table(RoadUser)[0], self._fixtures)

    @property
    def users(self) -> Any:
        """The rows of the bodies of the last step."""
        return self._solids.users

    def step(self, bodies: Sequence[Body], step_s: float) -> list[Collision]:
        """Two that touch give one collision. `bodies` must be a new list whenever it has changed."""
        if bodies is not self._bodies:
            users, movers = _gathered(RoadUser, bodies, "user"), _gathered(Mover, bodies, "mover")
            ranks = new_table(Rank, len(bodies), user=np.arange(len(bodies)))
            self._bodies, self._solids = bodies, Solids(users, movers, ranks, self._fixtures)
        for body in bodies:
            if body.simulated and not body.is_on_ground:
                self._come_down(body, step_s)
        self._solids.movers["is_simulated"] = [body.simulated and body.is_on_ground for body in bodies]
        count = move(self._solids, self._contacts, step_s)
        poses = (self.users[name].tolist() for name in ("position", "direction", "velocity"))
        for body, position, direction, velocity in zip(bodies, *poses, strict=True):
            if not body.simulated:
                _record(body, ZERO, 0.0, step_s)
            elif body.is_on_ground:
                self._follow(body, position, direction, velocity, step_s)
        return [self._collision(bodies, *contact) for contact in self._contacts[:count].tolist()]

    def has_room(self, body: Body, others: Sequence[Body]) -> bool:
        """Whether a body is clear of the ground where it is asked for, and of all else where it will land."""
        length, width, height = body.extent
        for x, y in product((-length, length), (-width, width)):
            corner = body.pose.carry(Pose(x, y, body.centre[2] - height))
            if corner.z < self._ground.under(*corner[:3])[0] - _CLEARANCE_M:
                return False
        reach_m = length + width
        near = [each for each in others if _apart_m(each, body) < reach_m + each.extent[0] + each.extent[1]]
        landed = new_table(RoadUser, 1 + len(near))
        for row, each in enumerate((body, *near)):
            landed[row] = each.user
            if each.simulated:
                landed["z"][row] = self._under(each)[0]
        return first_overlap(landed[0], landed[1:]) < 0 and first_overlap(landed[0], self._fixtures) < 0

    def _under(self, body: Body) -> Vector:
        return self._ground.under(body.pose.x, body.pose.y, body.bottom)

    def _come_down(self, body: Body, step_s: float) -> None:
        """A new body falls, and one that was moved lands at once."""
        if body.falling_ms is not None:
            body.falling_ms += GRAVITY_MS2 * step_s
            if body.bottom - body.falling_ms * step_s > self._under(body)[0]:
                body.lift_to(body.pose._replace(z=body.pose.z - body.falling_ms * step_s))
                _record(body, (0.0, 0.0, -body.falling_ms), 0.0, step_s)
                return
        body.falling_ms, body.is_on_ground = None, True
        self._land(body)

    def _follow(
        self, body: Body, position: complex, direction: complex, velocity: complex, step_s: float
    ) -> None:
        """Give a body the pose of its row."""
        start = body.pose
        if (position, direction) != body.last_row:
            body.last_row, yaw = (position, direction), degrees(atan2(0 - direction.imag, direction.real))
            body.pose = Pose(position.real, 0 - position.imag, start.z, start.pitch, yaw, start.roll)
            if not self._ground.flat:
                self._land(body)
        rise_m_s = max(-abs(velocity), min(abs(velocity), (body.pose.z - start.z) / step_s))
        yaw_rate = wrapped(body.pose.yaw - start.yaw) / step_s
        _record(body, (velocity.real, 0 - velocity.imag, rise_m_s), yaw_rate, step_s)

    def _land(self, body: Body) -> None:
        x, y, _, _, yaw, _ = body.pose
        z, slope_x, slope_y = self._under(body)
        pitch = roll = 0.0
        if isinstance(body, Vehicle):
            along_x, along_y = cos(radians(yaw)), sin(radians(yaw))
            pitch = degrees(atan(slope_x * along_x + slope_y * along_y))
            roll = degrees(atan(slope_x * along_y - slope_y * along_x))
        body.lift_to(Pose(x, y, z + body.extent[2] - body.centre[2], pitch, yaw, roll))

    def _collision(self, bodies: Sequence[Body], lost_m_s: complex, row: int, other: int) -> Collision:
        impulse_ns = bodies[row].description.blueprint.mass_kg * lost_m_s
        hit = bodies[other] if other >= 0 else self._obstacles[-1 - other]
        return Collision(bodies[row], hit, (impulse_ns.real, -impulse_ns.imag, 0.0))


def _gathered(fields: type, owners: Sequence[Obstacle], name: str) -> Any:
    """One table of the rows that actors hold under a name. From now on they hold its rows."""
    table = new_table(fields, len(owners))
    for row, owner in enumerate(owners):
        table[row] = getattr(owner, name)
        setattr(owner, name, table[row])
    return table


def _apart_m(first: Body, second: Body) -> float:
    return max(abs(first.pose.x - second.pose.x), abs(first.pose.y - second.pose.y))


def _record(body: Body, velocity: Vector, yaw_rate_deg_s: float, step_s: float) -> None:
    (x, y, z), (old_x, old_y, old_z) = velocity, body.velocity
    body.acceleration = ((x - old_x) / step_s, (y - old_y) / step_s, (z - old_z) / step_s)
    body.velocity, body.yaw_rate_deg_s = velocity, yaw_rate_deg_s
