"""The `native` engine: a whole step in one kernel, with neither MetaDrive nor Panda3D."""

import math
from typing import Any

import numpy as np

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.engines.base import DROP_M, GENERATED_MAPS
from simdeck.envs.metadrive.macro import task
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_STEP
from simdeck.envs.metadrive.macro.scene import RoadMap, Scene
from simdeck.envs.metadrive.macro.scene_list import SceneList
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.physics import bodies as physics
from simdeck.envs.metadrive.physics.bodies import place, speed_kmh
from simdeck.envs.metadrive.physics.world import advance, index_bodies, note_touches
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.envs.metadrive.traffic.tracking import EGO
from simdeck.envs.metadrive.traffic.vehicles import MODELS, OBSTACLE_SIZES_M
from simdeck.kernels import inner, kernel

_BODIES = np.array(
    [*map(physics.car_body, MODELS), *map(physics.obstacle_body, OBSTACLE_SIZES_M)], physics.BODY
)


class NativeWorld:
    """It has no state of its own: the bodies are part of the scene."""

    def load(self, spec: MapSpec) -> RoadMap:
        return GENERATED_MAPS(spec)

    def populate(self, scene: Scene) -> Scene:
        scene = scene._replace(bodies=_BODIES[scene.cars["model"]])
        sync_bodies(scene.cars, scene.bodies, int(scene.progress["car_count"][0]))
        index_bodies(scene.bodies)
        return scene

    def step(self, scenes: SceneList, actions: Table, active: Mask) -> None:
        _step_all(scenes.compiled, actions, active)

    def push_egos(self, scenes: SceneList, active: Mask, speed_m_s: float) -> None:
        _push_all(scenes.compiled, active, speed_m_s)

    def close(self) -> None:
        pass


@kernel(allocates=True)
def _step_all(scenes: Any, actions: Table, active: Mask) -> None:
    for number in range(len(active)):
        if active[number]:
            step_scene(scenes[number], actions[number])


@kernel(allocates=True)
def _push_all(scenes: Any, active: Mask, speed_m_s: float) -> None:
    for number in range(len(active)):
        if active[number]:
            ego, body = scenes[number].cars[EGO], scenes[number].bodies[EGO]
            body.vx, body.vy = speed_m_s * math.cos(ego.heading), speed_m_s * math.sin(ego.heading)
            body.vz, ego.speed_kmh = 0.0, 3.6 * speed_m_s


@kernel
def step_scene(scene: Scene, action: int) -> None:
    cars, bodies, car_count = scene.cars, scene.bodies, scene.progress[0].car_count
    task.begin_step(scene, action)
    for _ in range(FRAMES_PER_STEP):
        task.control(scene)
        _move(cars, bodies, car_count, scene.settings[0].physics_world_step_size)
        ego = bodies[EGO]
        ego.hit_car = ego.hit_obstacle = False
        note_touches(bodies, EGO)
        if task.end_frame(scene, ego.hit_car, ego.hit_obstacle):
            break
    task.end_step(scene)
    sync_bodies(cars, bodies, car_count)


@kernel
def sync_bodies(cars: Table, bodies: Table, car_count: int) -> None:
    """Remove the bodies of absent cars, and put down those that enter."""
    for number in range(len(cars)):
        car, body = cars[number], bodies[number]
        if car.absent:
            body.kind = physics.ABSENT
        elif car.entering:
            car.entering, z = False, 0.0
            if number < car_count:
                body.kind, z = physics.CAR, body.height_m / 2 + DROP_M
            place(bodies, number, car.x, car.y, z, car.heading)


@inner
def _move(cars: Table, bodies: Table, car_count: int, frame_s: float) -> None:
    for number in range(car_count):
        car, body = cars[number], bodies[number]
        body.steering_rad = math.radians(car.steering_deg)
        body.engine_force, body.brake_impulse = car.applied_engine, car.applied_brake
    advance(bodies, frame_s, 1)
    for number in range(car_count):
        car, body = cars[number], bodies[number]
        car.x, car.y, car.heading = body.shown_x, body.shown_y, body.shown_heading
        car.speed_kmh = speed_kmh(body)
