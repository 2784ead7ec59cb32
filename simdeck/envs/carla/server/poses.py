"""Copies the poses of a server's snapshot into a world's tables."""

import cmath
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simdeck.driving.road_users import WALKER, RoadUser
from simdeck.envs.carla.server.spawn import Body
from simdeck.envs.carla.world.tables import Trip, Worlds
from simdeck.kernels import Array, Table, kernel


def take_poses(snapshot: Any, bodies: Mapping[int, Body], worlds: Worlds) -> list[int]:
    """Returns the rows that the snapshot lacks. Raises `RuntimeError` if a pose is not finite."""
    numbers: list[float] = []
    gone = []
    for row, body in bodies.items():
        if (state := snapshot.find(body.id)) is None:
            gone.append(row)
            continue
        transform, velocity = state.get_transform(), state.get_velocity()
        at, turn = transform.location, transform.rotation
        pose = at.x, at.y, at.z, turn.pitch, turn.yaw, turn.roll, velocity.x, velocity.y
        if not math.isfinite(sum(pose)):
            raise RuntimeError(f"actor {body.id} has the pose and velocity {pose}, which are not finite")
        numbers += row, *pose
    _store(worlds.users[0], worlds.trips[0], np.array(numbers, float).reshape(-1, 9))
    return gone


@kernel
def _store(users: Table[RoadUser], trips: Table[Trip], poses: Array) -> None:
    """Each row of `poses` is a road user's number, and its transform and velocity on CARLA's axes."""
    for pose in poses:
        number, x, y, z, pitch, yaw, roll, velocity_x, velocity_y = pose
        user = users[int(number)]
        user.position, user.direction = complex(x, -y), cmath.rect(1.0, -math.radians(yaw))
        user.z = z - user.height_m / 2 if user.kind == WALKER else z
        user.velocity = complex(velocity_x, -velocity_y)
        user.speed_m_s = (user.velocity * user.direction.conjugate()).real
        if number < len(trips) and not trips[int(number)].is_finished:
            trips[int(number)].pitch, trips[int(number)].roll = pitch, roll
