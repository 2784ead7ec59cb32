"""The kernels that start and step worlds, in the order of MetaDrive's managers, and list their cars."""

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.surroundings import POSE_FIELDS
from simdeck.envs.metadrive.continuous.native.rays import Directions
from simdeck.envs.metadrive.continuous.native.sensors import observe
from simdeck.envs.metadrive.continuous.native.stages import (
    judge_car,
    move_bodies,
    start_bodies,
    take_controls,
    wake_traffic,
)
from simdeck.envs.metadrive.continuous.observations import Observation
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.measurements import Poses
from simdeck.envs.metadrive.physics.bodies import WRECK, is_car
from simdeck.kernels import kernel


@kernel
def run_worlds(
    starting: bool,
    active: NDArray[np.bool_],
    controls: NDArray[np.float64],
    observations: Observation,
    settings: Table,
    rules: Table,
    rays: Directions,
    headers: Table,
    all_egos: Table,
    all_bodies: Table,
    all_cars: Table,
    all_spawns: Table,
    all_lanes: Table,
    all_roads: Table,
) -> None:
    """Step the active worlds, or if `starting`, set them up from their spawns.

    `controls` and `observations` have a row for each controlled car of every world.
    """
    setting, agents = settings[0], all_egos.shape[1]
    for world in range(len(active)):
        if not active[world]:
            continue
        header, egos, roads = headers[world], all_egos[world], all_roads[world]
        bodies, cars = all_bodies[world, : header.body_count], all_cars[world, : header.body_count]
        spawns, lanes = all_spawns[world, : header.spawn_count], all_lanes[world, : header.lane_count]
        if starting:
            start_bodies(spawns, bodies, cars, lanes, roads)
        else:
            for number in range(agents):
                row = world * agents + number
                cars[number].steering, cars[number].throttle = controls[row, 0], controls[row, 1]
                take_controls(egos[number], cars[number], bodies[number], setting)
                wake_traffic(lanes[cars[number].lane].road, spawns, cars)
            move_bodies(header, setting, spawns, bodies, cars, lanes, roads)
        for number in range(agents):
            ego, observation = egos[number], observations[world * agents + number, : setting.observation_size]
            judge_car(ego, number, bodies, cars, lanes, roads, rules[0])
            observe(ego, number, bodies, cars, lanes, roads, setting, rays, observation)


@kernel(allocates=True)
def poses_of(active: NDArray[np.bool_], headers: Table, all_bodies: Table) -> Poses:
    """A row for each body of the active worlds. What is no car counts as absent."""
    poses, counts = np.empty((*all_bodies.shape, len(POSE_FIELDS))), np.zeros(len(active), np.int64)
    for world in range(len(active)):
        counts[world] = headers[world].body_count if active[world] else 0
        for number in range(counts[world]):
            body, pose = all_bodies[world, number], poses[world, number]
            pose[0], pose[1] = body.shown_x if is_car(body) else np.nan, body.shown_y
            pose[2] = body.shown_heading
            pose[3], pose[4] = (0.0, 0.0) if body.kind == WRECK else (body.vx, body.vy)
    return poses, counts
