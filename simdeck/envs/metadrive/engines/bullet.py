"""The `bullet` engine: MetaDrive's vehicles, rebuilt in a Bullet world of their own."""

from typing import Any

from panda3d import bullet
from panda3d.core import NodePath, TransformState, Vec3

from simdeck.envs.metadrive.engines.base import GENERATED_MAPS
from simdeck.envs.metadrive.engines.fleet import GROUND_NAME, VEHICLE_NAME, Body, Fleet
from simdeck.envs.metadrive.macro.scene import RoadMap
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.envs.metadrive.traffic.vehicles import Model


class BulletWorld(Fleet):
    """Flat ground in a Bullet world that this env has to itself."""

    def load(self, spec: MapSpec) -> RoadMap:
        # A used world remembers the order of its contacts, which would leak into the next episode.
        self.close()
        self.physics = bullet.BulletWorld()
        self.physics.set_gravity(Vec3(0, 0, -9.81))
        ground = bullet.BulletRigidBodyNode(GROUND_NAME)
        ground.add_shape(bullet.BulletPlaneShape(Vec3(0, 0, 1), 0))
        ground.set_friction(0.9)
        self.physics.attach(ground)
        return GENERATED_MAPS(spec)

    def add_car(self, model: Model) -> Body:
        chassis = bullet.BulletRigidBodyNode(VEHICLE_NAME)
        box = bullet.BulletBoxShape(Vec3(model.width_m, model.length_m, model.height_m) / 2)
        chassis.add_shape(box, TransformState.make_pos(Vec3(0, 0, model.height_m / 2)))
        chassis.set_deactivation_enabled(False)
        vehicle = bullet.BulletVehicle(self.physics, chassis)
        vehicle.set_coordinate_system(bullet.ZUp)
        chassis.set_mass(model.mass_kg)
        for forward_m in (model.front_axle_m, -model.rear_axle_m):
            for right_m in (model.half_track_m, -model.half_track_m):
                _fit_wheel(vehicle.create_wheel(), model, right_m, forward_m)
        self.physics.attach(vehicle)
        self.physics.attach(chassis)
        return Body(NodePath(chassis), chassis, vehicle)

    def remove_car(self, body: Body) -> None:
        self.physics.remove(body.vehicle)  # It takes its chassis along.

    def close(self) -> None:
        if self.physics is not None:
            for vehicle in self.physics.get_vehicles():
                self.physics.remove(vehicle)
            for body in self.physics.get_rigid_bodies():
                self.physics.remove(body)
        self.physics = None


def _fit_wheel(wheel: Any, model: Model, right_m: float, forward_m: float) -> None:
    wheel.set_chassis_connection_point_cs(Vec3(right_m, forward_m, model.tyre_radius_m - model.axle_drop_m))
    wheel.set_front_wheel(forward_m > 0)
    wheel.set_wheel_direction_cs(Vec3(0, 0, -1))
    wheel.set_wheel_axle_cs(Vec3(1, 0, 0))
    wheel.set_wheel_radius(model.tyre_radius_m)
    wheel.set_friction_slip(model.tyre_friction)
    # The suspension is the same on all of MetaDrive's models.
    wheel.set_max_suspension_travel_cm(15)
    wheel.set_suspension_stiffness(40)
    wheel.set_wheels_damping_relaxation(4.8)
    wheel.set_wheels_damping_compression(1.2)
    wheel.set_roll_influence(0.5)
