"""What every actor has, and the bodies that move: vehicles and walkers."""

from math import asin, atan2, cos, degrees, hypot, radians, sin
from typing import Any, NamedTuple

from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import ZERO, Footprint, Pose, Vector, checked, wrapped
from simdeck.standins.carla.protocol.wire import ACTOR_STATE, VEHICLE_STATE, WALKER_STATE
from simdeck.standins.carla.rendering.meshes import ink
from simdeck.standins.carla.simulation.blueprints import Blueprint
from simdeck.standins.carla.simulation.dynamics import STEERING_LOCK_DEG, Dynamics, VehicleControl

TOP_SPEED_MS = 100.0
_ACTIVE = 1
_AT_REST = (0.0,) * 9
_WHEELBASE_PER_HALF_LENGTH = 1.2
_HUB_INSET_M = 0.12
_SPEED_LIMIT_KMH = 30.0
_GREEN = 2
_SHIRTS = ((220, 40, 90), (250, 200, 40), (40, 200, 220), (245, 120, 30))


class Description(NamedTuple):
    """An actor's blueprint and the attributes that it was spawned with."""

    blueprint: Blueprint
    attributes: dict[str, tuple[int, str]]
    """The kind and value of each."""

    def value(self, name: str) -> str:
        return self.attributes[name][1]


class Actor:
    """Base class of all that is in the world. Used directly, it is the spectator."""

    centre: Vector = ZERO
    """Of the bounding box, relative to the actor."""

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        self.id = actor_id
        self.description = description
        self.extent = description.blueprint.extent
        self.pose = pose
        """Relative to the parent, if there is one."""
        self.parent: Actor | None = None

    def world_pose(self) -> Pose:
        return self.parent.world_pose().carry(self.pose) if self.parent else self.pose

    def place(self, pose: Pose) -> None:
        self.pose = pose

    def bounding_box(self) -> list[Any]:
        return [self.centre, self.extent, ZERO, self.id]

    def describe(self, token: bytes = b"") -> list[Any]:
        blueprint, attributes = self.description
        return [
            self.id,
            self.parent.id if self.parent else 0,
            [0, blueprint.id, [[name, *value] for name, value in attributes.items()]],
            self.bounding_box(),
            bytes([blueprint.tag] if blueprint.tag else []),
            token,
        ]

    def state(self) -> bytes:
        return ACTOR_STATE.pack(self.id, _ACTIVE, *self.world_pose(), *self._motion(), self._details())

    def _motion(self) -> tuple[float, ...]:
        return _AT_REST

    def _details(self) -> bytes:
        return b""


class CollisionSensor(Actor):
    """Reports its parent's contacts."""

    on_sidewalk = False


class Obstacle(Actor):
    """Something solid that stays where it is."""

    velocity: Vector = ZERO

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.centre = (0.0, 0.0, self.extent[2])
        self.footprint = Footprint.at(pose, self.extent, self.centre[2])


class Body(Obstacle):
    """Base class of the solid actors that move."""

    paint: int

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.speed_ms = 0.0
        self.acceleration: Vector = ZERO
        self.yaw_rate_deg_s = 0.0
        self.simulated = True
        self.falling_ms: float | None = 0.0
        """How fast it drops after being spawned; None once it has landed."""
        self.settled = False
        """Whether it has come down on the ground, and out of others, since it was last placed."""

    def place(self, pose: Pose) -> None:
        self.move(pose)
        self.settled, self.falling_ms = False, None

    def move(self, pose: Pose) -> None:
        self.pose, self.footprint = pose, Footprint.at(pose, self.extent, self.centre[2])

    def set_velocity(self, velocity: Vector) -> None:
        """A body cannot skid, so only the part along its heading counts."""
        along = velocity[0] * self.footprint.cos_yaw + velocity[1] * self.footprint.sin_yaw
        self.speed_ms = max(-TOP_SPEED_MS, min(along, TOP_SPEED_MS))

    def accelerate(self, step_s: float) -> None:
        """Change the speed as the control asks."""
        raise NotImplementedError

    def ahead(self, step_s: float) -> Pose:
        """Where the body would be after that time, with nothing in its way."""
        raise NotImplementedError

    def _motion(self) -> tuple[float, ...]:
        return *self.velocity, 0.0, 0.0, self.yaw_rate_deg_s, *self.acceleration


class Vehicle(Body):
    """A kinematic bicycle about its centre. Its origin is on the ground."""

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.paint = ink(0, (int(each) & 255 for each in description.value("color").split(",")))
        self.wheelbase_m = _WHEELBASE_PER_HALF_LENGTH * self.extent[0]
        self.control = VehicleControl()
        self.lamps = 0
        self.signal: tuple[int, int] | None = None
        """The id and colour of the traffic light that it is at."""
        track_m = 2 * (self.extent[1] - _HUB_INSET_M)
        self.dynamics = Dynamics(description.blueprint.handling, self.wheelbase_m, track_m)

    def apply(self, control: list[Any]) -> None:
        throttle, steer, brake = checked(*control[:3])
        if not (0 <= throttle <= 1 and -1 <= steer <= 1 and 0 <= brake <= 1):
            throttle, brake = min(max(throttle, 0.0), 1.0), min(max(brake, 0.0), 1.0)
            steer = min(max(steer, -1.0), 1.0)
        self.control = VehicleControl(throttle, steer, brake, *control[3:])

    def set_velocity(self, velocity: Vector) -> None:
        super().set_velocity(velocity)
        if self.speed_ms:
            self.dynamics.neutral_s = 0.0

    def accelerate(self, step_s: float) -> None:
        self.speed_ms = self.dynamics.step(self.control, self.speed_ms, step_s)

    def ahead(self, step_s: float) -> Pose:
        x, y, z, pitch, yaw, roll = self.pose
        distance = self.speed_ms * step_s * cos(radians(pitch))
        curvature = self.dynamics.curvature
        turn, sideways = curvature * distance, curvature * self.wheelbase_m / 2
        course = radians(yaw) + turn / 2 + asin(sideways)
        x, y = x + distance * cos(course), y + distance * sin(course)
        return Pose(x, y, z, pitch, wrapped(yaw + degrees(turn)), roll)

    def physics(self) -> list[Any]:
        """carla.VehiclePhysicsControl. The mass and the wheels are true; the drivetrain is filler."""
        wheels = []
        for end, lock_deg in ((1, STEERING_LOCK_DEG), (-1, 0.0)):
            for side in (-1, 1):
                hub = self.pose.carry(
                    Pose(end * self.wheelbase_m / 2, side * (self.extent[1] - _HUB_INSET_M), 0.3)
                )
                position_cm = [100 * each for each in hub[:3]]
                wheels.append([3.5, 0.25, lock_deg, 30.0, 1500.0, 3000.0, 2.0, 17.0, 1000.0, position_cm])
        engine = [[[0.0, 500.0], [5000.0, 500.0]], 5000.0, 1.0, 0.15, 2.0, 0.35]
        gearbox = [True, 0.0, 10.0, 4.0, [[1.0, 0.5, 0.65]]]
        mass_kg = self.description.blueprint.mass_kg
        return [*engine, *gearbox, mass_kg, 0.3, ZERO, [[0.0, 1.0], [10.0, 1.0]], wheels, False]

    def _details(self) -> bytes:
        light_id, colour = self.signal or (0, _GREEN)
        control = *self.control[:-1], self.dynamics.gear
        return VEHICLE_STATE.pack(*control, _SPEED_LIMIT_KMH, colour, light_id != 0, light_id, 0)


class Walker(Body):
    """A pedestrian, which turns and changes speed at once. Its origin is its centre."""

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.centre = ZERO
        self.move(pose)
        self.paint = ink(0, _SHIRTS[int(description.blueprint.id[-4:]) % len(_SHIRTS)])
        self._control: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)

    def apply(self, control: list[Any]) -> None:
        direction, speed_ms, jump = control
        if jump:
            raise RefusedError("walkers cannot jump in the stand-in")
        self._control = checked(*direction, speed_ms)

    def accelerate(self, step_s: float) -> None:
        x, y, _, speed_ms = self._control
        self.speed_ms = min(abs(speed_ms) * hypot(x, y), TOP_SPEED_MS)

    def ahead(self, step_s: float) -> Pose:
        if not self.speed_ms:
            return self.pose
        x, y, _, speed_ms = self._control
        course, distance = atan2(y * speed_ms, x * speed_ms), self.speed_ms * step_s
        x, y = self.pose.x + distance * cos(course), self.pose.y + distance * sin(course)
        return Pose(x, y, self.pose.z, yaw=degrees(course))

    def _details(self) -> bytes:
        return WALKER_STATE.pack(*self._control, False)
