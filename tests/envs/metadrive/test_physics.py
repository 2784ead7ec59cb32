"""The native physics, against Bullet itself."""

import math

import numpy as np
import pytest

from simdeck.driving.physics.bodies import ABSENT, MODEL_BODIES, MODEL_NAMES, Body, place
from simdeck.driving.physics.models import EGO_MODEL, TRAFFIC_MODELS
from simdeck.driving.physics.step import advance, index_bodies, note_touches
from simdeck.kernels import new_table

MODELS = (EGO_MODEL, *TRAFFIC_MODELS)
FRAME_S = 0.02


def table(cars, obstacles=(), drop_m=0.0):
    """From (model, x, y, heading) for each car, and (kind, x, y, heading) for each obstacle."""
    bodies = new_table(Body, len(cars) + len(obstacles))
    for number, (model, x, y, heading) in enumerate(cars):
        bodies[number] = MODEL_BODIES[MODEL_NAMES.index(model.name)]
        place(bodies[number], float(x), float(y), model.height_m / 2 + drop_m, float(heading))
    for number, (kind, x, y, heading) in enumerate(obstacles, len(cars)):
        bodies[number] = MODEL_BODIES[MODEL_NAMES.index(kind)]
        place(bodies[number], float(x), float(y), 0.0, float(heading))
    index_bodies(bodies)
    return bodies


class Twins:
    """The same cars in Bullet and in a table."""

    def __init__(self, cars, obstacles=(), drop_m=0.0):
        bullet = pytest.importorskip("panda3d.bullet")
        from panda3d.core import NodePath, TransformState, Vec3

        self.bodies, self.paths, self.vehicles = table(cars, obstacles, drop_m), [], []
        self.world = bullet.BulletWorld()
        self.world.set_gravity(Vec3(0, 0, -9.81))
        ground = bullet.BulletRigidBodyNode("ground")
        ground.add_shape(bullet.BulletPlaneShape(Vec3(0, 0, 1), 0))
        ground.set_friction(0.9)
        self.world.attach(ground)
        for model, x, y, heading in cars:
            chassis = bullet.BulletRigidBodyNode("car")
            box = bullet.BulletBoxShape(Vec3(model.width_m, model.length_m, model.height_m) / 2)
            chassis.add_shape(box, TransformState.make_pos(Vec3(0, 0, model.height_m / 2)))
            chassis.set_deactivation_enabled(False)
            chassis.set_mass(model.mass_kg)
            vehicle = bullet.BulletVehicle(self.world, chassis)
            vehicle.set_coordinate_system(bullet.ZUp)
            for forward_m in (model.front_axle_m, -model.rear_axle_m):
                for right_m in (model.half_track_m, -model.half_track_m):
                    wheel = vehicle.create_wheel()
                    hub = Vec3(right_m, forward_m, model.tyre_radius_m - model.axle_drop_m)
                    wheel.chassis_connection_point_cs, wheel.wheel_radius = hub, model.tyre_radius_m
                    wheel.wheel_direction_cs, wheel.wheel_axle_cs = Vec3(0, 0, -1), Vec3(1, 0, 0)
                    wheel.friction_slip, wheel.roll_influence = model.tyre_friction, 0.5
                    wheel.max_suspension_travel_cm, wheel.suspension_stiffness = 15, 40
                    wheel.wheels_damping_relaxation, wheel.wheels_damping_compression = 4.8, 1.2
            self.world.attach(vehicle)
            self.world.attach(chassis)
            self.paths.append(NodePath(chassis))
            self.paths[-1].set_pos_hpr(x, y, model.height_m / 2 + drop_m, math.degrees(heading) - 90, 0, 0)
            self.vehicles.append(vehicle)
        for kind, x, y, heading in obstacles:
            node = bullet.BulletRigidBodyNode(kind)
            cone = kind == "cone"
            node.add_shape(
                bullet.BulletCylinderShape(0.2, 2) if cone else bullet.BulletBoxShape((0.15, 1, 1))
            )
            node.set_mass(2 if cone else 10)
            node.set_static(True)  # As MetaDrive does, which leaves it its mass.
            NodePath(node).set_pos_hpr(x, y, 1, math.degrees(heading), 0, 0)
            self.world.attach(node)

    def run(self, frames, steering_rad=0.0, engine_force=0.0, brake_impulse=2.0):
        cars = self.bodies[: len(self.vehicles)]
        cars["steering_rad"], cars["engine_force"] = steering_rad, engine_force
        cars["brake_impulse"] = brake_impulse
        for vehicle, car in zip(self.vehicles, cars, strict=True):
            for wheel in range(4):
                vehicle.set_steering_value(math.degrees(car["steering_rad"]) * (wheel < 2), wheel)
                vehicle.apply_engine_force(car["engine_force"], wheel)
                vehicle.set_brake(car["brake_impulse"], wheel)
        for _ in range(frames):
            self.world.do_physics(FRAME_S, 1, FRAME_S)
        advance(self.bodies, FRAME_S, frames)

    def errors_m(self):
        pairs = zip(self.paths, self.bodies, strict=False)
        return np.array(
            [math.dist(path.get_pos().xy, (car["shown_x"], car["shown_y"])) for path, car in pairs]
        )


def test_cars_follow_bullets_through_ten_seconds_of_random_controls():
    twins = Twins([(model, 0, 300 * number - 1350, 0) for number, model in enumerate(MODELS * 2)])
    rng = np.random.default_rng(0)
    twins.run(100)
    for _ in range(20):
        pedal = rng.uniform(-0.2, 1, 10)
        twins.run(25, rng.normal(0, 0.06, 10), 700 * pedal.clip(0), np.where(pedal < 0, -100 * pedal, 2))
    assert twins.bodies["x"].min() > 10
    assert np.median(twins.errors_m()) < 0.1, twins.errors_m()
    assert twins.errors_m().max() < 1, twins.errors_m()


@pytest.mark.parametrize("drop_m", [0.0, 1.0])
def test_dropped_cars_come_to_rest_where_bullets_do(drop_m):
    twins = Twins([(model, 0, 10 * number, 0) for number, model in enumerate(MODELS)], drop_m=drop_m)
    twins.run(250)
    assert twins.bodies["z"] == pytest.approx([path.get_z() for path in twins.paths], abs=2e-3)
    assert twins.errors_m().max() < 0.1 + 0.4 * drop_m, twins.errors_m()


@pytest.mark.parametrize(
    ("other", "obstacles"),
    [
        ([(TRAFFIC_MODELS[1], 15, 0, 0)], []),
        ([(TRAFFIC_MODELS[2], 15, 0.3, math.pi / 2)], []),
        ([], [("barrier", 15, 0, 0)]),
        ([], [("cone", 15, 0, 0)]),
    ],
    ids=["rear", "side", "barrier", "cone"],
)
def test_a_crash_comes_in_bullets_frame_and_leaves_the_cars_near_bullets(other, obstacles):
    twins = Twins([(EGO_MODEL, 0, 0, 0), *other], obstacles)
    ego, engine = twins.bodies[0], [800, 0][: 1 + len(other)]
    twins.run(50)
    while not twins.world.contact_test(twins.paths[0].node()).get_num_contacts():
        assert (ego["hit_car"], ego["hit_obstacle"]) == (False, False)
        twins.run(1, engine_force=engine)
    twins.run(1)
    note_touches(twins.bodies, 0)
    assert (ego["hit_car"], ego["hit_obstacle"]) == (bool(other), bool(obstacles))
    twins.run(50, brake_impulse=50)
    assert twins.errors_m().max() < 0.5, twins.errors_m()


def test_a_contact_keeps_momentum_and_an_absent_body_is_passed_through():
    bodies = table([(EGO_MODEL, 0, 0, 0), (TRAFFIC_MODELS[0], 6, 0, 0), (TRAFFIC_MODELS[3], 12, 0, 0)])
    advance(bodies, FRAME_S, 300)
    bodies["kind"][2], bodies["vx"][0] = ABSENT, 10
    advance(bodies, FRAME_S, 100)
    assert bodies["vx"][:2] @ [1100, 800] == pytest.approx(11_000, rel=0.01)
    assert bodies["x"][1] > 15
    assert bodies["hit_car"].tolist() == [True, True, False]
