"""One step of all bodies. A body that meets another slides along it or stops; it never pushes it."""

from collections.abc import Sequence
from itertools import product
from math import atan, ceil, degrees, hypot
from typing import NamedTuple

from simdeck.standins.carla.geometry import ZERO, Footprint, Pose, Vector, overlap, wrapped
from simdeck.standins.carla.simulation.actors import Body, Obstacle, Vehicle
from simdeck.standins.carla.simulation.nearby import Grid, touching_pairs
from simdeck.standins.carla.towns.ground import Ground

GRAVITY_MS2 = 9.81
_STRIDE_M = 0.25  # Less than the narrowest body and obstacle together, so that none is jumped over.
_CLEARANCE_M = 1e-3
_NEAR_M = 0.5


class Collision(NamedTuple):
    """A contact between a moving body and something solid."""

    body: Body
    other: Obstacle
    impulse_ns: Vector
    """What `body` received."""


class Motion:
    """Moves bodies over the ground and among obstacles."""

    def __init__(self, ground: Ground, obstacles: Sequence[Obstacle]) -> None:
        self._ground = ground
        self.obstacles = obstacles
        self._fixed = Grid((each, each.footprint.circle()) for each in obstacles)

    def step(self, bodies: Sequence[Body], step_s: float) -> list[Collision]:
        """Two that touch give one collision."""
        moving = []
        for body in bodies:
            if body.simulated and body.falling_ms is not None and self._fall(body, body.falling_ms, step_s):
                continue
            if body.simulated:
                body.accelerate(step_s)
                if not body.settled:
                    self._land(body)
            if body.simulated and (body.speed_ms or not body.settled):
                moving.append(body)
            else:
                _record(body, ZERO, 0.0, step_s)
        starts = [body.pose for body in moving]
        collisions = _travel(moving, self._neighbours(moving, bodies, step_s), step_s)
        for body, start in zip(moving, starts, strict=True):
            if not self._ground.flat:
                self._land(body)
            end = body.pose
            velocity = ((end.x - start.x) / step_s, (end.y - start.y) / step_s, (end.z - start.z) / step_s)
            _record(body, _capped(velocity, body.speed_ms), wrapped(end.yaw - start.yaw) / step_s, step_s)
            body.settled = True
        return collisions

    def landed(self, body: Obstacle) -> Footprint:
        """The footprint that it has once it is on the ground."""
        footprint = body.footprint
        z = self._ground.under(footprint.x, footprint.y, footprint.bottom)[0]
        return footprint._replace(bottom=z, top=z + 2 * body.extent[2])

    def is_in_ground(self, body: Body) -> bool:
        """Whether a corner of its box is below the surface."""
        length, width, height = body.extent
        for x, y in product((-length, length), (-width, width)):
            corner = body.pose.carry(Pose(x, y, body.centre[2] - height))
            if corner.z < self._ground.under(*corner[:3])[0] - _CLEARANCE_M:
                return True
        return False

    def _fall(self, body: Body, falling_ms: float, step_s: float) -> bool:
        """Let a new body drop, and say whether it is still in the air."""
        falling_ms += GRAVITY_MS2 * step_s
        if body.footprint.bottom - falling_ms * step_s <= self.landed(body).bottom:
            body.falling_ms = None
            return False
        body.falling_ms = falling_ms
        body.move(body.pose._replace(z=body.pose.z - falling_ms * step_s))
        _record(body, (0.0, 0.0, -falling_ms), 0.0, step_s)
        return True

    def _neighbours(self, moving: list[Body], bodies: Sequence[Body], step_s: float) -> list[list[Obstacle]]:
        """For each moving body, what it could reach in this step."""
        if not moving:
            return []
        circles = [body.footprint.circle(abs(body.speed_ms) * step_s + _NEAR_M) for body in bodies]
        near = {body: self._fixed.touching(*circle) for body, circle in zip(bodies, circles, strict=True)}
        for first, second in touching_pairs(circles):
            near[bodies[first]].append(bodies[second])
            near[bodies[second]].append(bodies[first])
        return [near[body] for body in moving]

    def _land(self, body: Body) -> None:
        x, y, _, _, yaw, _ = body.pose
        footprint = body.footprint
        z, slope_x, slope_y = self._ground.under(x, y, footprint.bottom)
        pitch = roll = 0.0
        if isinstance(body, Vehicle):
            pitch = degrees(atan(slope_x * footprint.cos_yaw + slope_y * footprint.sin_yaw))
            roll = degrees(atan(slope_x * footprint.sin_yaw - slope_y * footprint.cos_yaw))
        body.move(Pose(x, y, z + body.extent[2] - body.centre[2], pitch, yaw, roll))


def _capped(velocity: Vector, speed_ms: float) -> Vector:
    """A crash, a kerb or being moved out of another body must not show as a burst of speed."""
    size = hypot(*velocity)
    if size <= abs(speed_ms):
        return velocity
    share = abs(speed_ms) / size
    return share * velocity[0], share * velocity[1], share * velocity[2]


def _record(body: Body, velocity: Vector, yaw_rate_deg_s: float, step_s: float) -> None:
    (x, y, z), (old_x, old_y, old_z) = velocity, body.velocity
    body.acceleration = ((x - old_x) / step_s, (y - old_y) / step_s, (z - old_z) / step_s)
    body.velocity, body.yaw_rate_deg_s = velocity, yaw_rate_deg_s


def _travel(moving: list[Body], neighbours: list[list[Obstacle]], step_s: float) -> list[Collision]:
    """Bodies that are near others take short strides, all in the order of time."""
    strides = []
    for index, (body, near) in enumerate(zip(moving, neighbours, strict=True)):
        count = max(ceil(abs(body.speed_ms) * step_s / _STRIDE_M), 1) if near else 1
        strides += [((done + 0.5) / count, index, step_s / count) for done in range(count)]
    collisions: dict[frozenset[Obstacle], Collision] = {}
    for _, index, stride_s in sorted(strides):
        if collision := _stride(moving[index], neighbours[index], stride_s):
            collisions.setdefault(frozenset(collision[:2]), collision)
    return list(collisions.values())


def _stride(body: Body, near: list[Obstacle], step_s: float) -> Collision | None:
    start = body.pose
    body.move(body.ahead(step_s))
    for other in near:
        if way_out := overlap(body.footprint, other.footprint):
            x, y, depth_m = way_out
            depth_m += _CLEARANCE_M
            body.move(body.pose._replace(x=body.pose.x + x * depth_m, y=body.pose.y + y * depth_m))
            wedged = any(overlap(body.footprint, each.footprint) for each in near)
            if wedged:
                body.move(start)
            return _collide(body, other, x, y, wedged)
    return None


def _collide(body: Body, other: Obstacle, normal_x: float, normal_y: float, wedged: bool) -> Collision:
    """Take from a body the speed at which it closes in on another."""
    facing = body.footprint.cos_yaw * normal_x + body.footprint.sin_yaw * normal_y
    approach_ms = -body.speed_ms * facing
    retreat_ms = -(other.velocity[0] * normal_x + other.velocity[1] * normal_y)
    lost_ms = max(approach_ms - max(retreat_ms, 0.0), 0.0)
    body.speed_ms = 0.0 if wedged else body.speed_ms + lost_ms * facing
    impulse_ns = body.description.blueprint.mass_kg * max(approach_ms - retreat_ms, 0.0)
    return Collision(body, other, (impulse_ns * normal_x, impulse_ns * normal_y, 0.0))
