"""What every actor has, and the bodies that move: vehicles and walkers."""

import math
from typing import Any, NamedTuple

from simdeck.driving.physics.carla_car import STEERING_LOCK_DEG
from simdeck.driving.physics.carla_motion import mover_of
from simdeck.driving.physics.vectors import ZERO, Vector
from simdeck.driving.road_users import WALKER
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose, checked, solid
from simdeck.standins.carla.protocol.wire import ACTOR_STATE, VEHICLE_STATE, WALKER_STATE
from simdeck.standins.carla.rendering.meshes import ink
from simdeck.standins.carla.simulation.blueprints import Blueprint

TOP_SPEED_MS = 100.0
_ACTIVE = 1
_AT_REST = (0.0,) * 9
_SPEED_LIMIT_KMH = 30.0
_GREEN = 2
_SHIRTS = ((220, 40, 90), (250, 200, 40), (40, 200, 220), (245, 120, 30))


class VehicleControl(NamedTuple):
    """The fields of carla.VehicleControl."""

    throttle: float = 0.0
    steer: float = 0.0
    brake: float = 0.0
    hand_brake: bool = False
    reverse: bool = False
    manual_gear_shift: bool = False
    gear: int = 0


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

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.centre = (0.0, 0.0, self.extent[2])
        self.user = solid(pose, self.extent, pose.z)


class Body(Obstacle):
    """Base class of the solid actors that move."""

    paint: int

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.mover = mover_of(self.extent, description.blueprint.handling)[0]
        self.last_row: object = None
        self.velocity: Vector = ZERO
        self.acceleration: Vector = ZERO
        self.yaw_rate_deg_s = 0.0
        self.simulated = True
        self.falling_ms: float | None = 0.0
        """How fast it drops after being spawned; None once it has landed."""
        self.is_on_ground = False
        """Whether it has come down since it was last placed."""

    @property
    def bottom(self) -> float:
        return self.pose.z + self.centre[2] - self.extent[2]

    def place(self, pose: Pose) -> None:
        self.lift_to(pose)
        placed = solid(pose, self.extent, self.bottom)
        self.user["position"], self.user["direction"] = placed["position"], placed["direction"]
        self.mover["is_placed"], self.mover["free_m"] = True, 0.0
        self.is_on_ground, self.falling_ms = False, None

    def lift_to(self, pose: Pose) -> None:
        """Take a pose that differs only in its height and its tilt."""
        self.pose = pose
        self.user["z"] = self.bottom

    def set_velocity(self, velocity: Vector) -> None:
        """A body cannot skid, so only the part along its heading counts."""
        along = (complex(*velocity[:2]) * self.user["direction"]).real
        self.mover["speed_m_s"] = max(-TOP_SPEED_MS, min(along, TOP_SPEED_MS))
        if along:
            self.mover["neutral_s"] = 0.0

    def _motion(self) -> tuple[float, ...]:
        return *self.velocity, 0.0, 0.0, self.yaw_rate_deg_s, *self.acceleration


class Vehicle(Body):
    """A kinematic bicycle about its centre. Its origin is on the ground."""

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.paint = ink(0, (int(each) & 255 for each in description.value("color").split(",")))
        self.control = VehicleControl()
        self.lamps = 0
        self.signal: tuple[int, int] | None = None
        """The id and colour of the traffic light that it is at."""

    def apply(self, control: list[Any]) -> None:
        throttle, steer, brake = checked(*control[:3])
        if not (0 <= throttle <= 1 and -1 <= steer <= 1 and 0 <= brake <= 1):
            throttle, brake = min(max(throttle, 0.0), 1.0), min(max(brake, 0.0), 1.0)
            steer = min(max(steer, -1.0), 1.0)
        wanted, mover = VehicleControl(throttle, steer, brake, *control[3:]), self.mover
        if wanted != self.control:
            mover["wanted_throttle"] = throttle
            mover["wanted_steer"] = steer
            mover["reverse"] = wanted.reverse
            mover["wanted_brake"], self.control = 1.0 if wanted.hand_brake else brake, wanted
        if wanted.manual_gear_shift:
            mover["neutral_s"] = 0.0 if wanted.gear else math.inf
        elif mover["neutral_s"] == math.inf:
            mover["neutral_s"] = mover["new_in_neutral_s"]

    def physics(self) -> list[Any]:
        """carla.VehiclePhysicsControl. The mass and the wheels are true; the drivetrain is filler."""
        wheels = []
        for end, lock_deg in ((1, STEERING_LOCK_DEG), (-1, 0.0)):
            for side in (-1, 1):
                hub = self.pose.carry(
                    Pose(end * self.mover["wheelbase_m"] / 2, side * self.mover["track_m"] / 2, 0.3)
                )
                position_cm = [100 * float(each) for each in hub[:3]]
                wheels.append([3.5, 0.25, lock_deg, 30.0, 1500.0, 3000.0, 2.0, 17.0, 1000.0, position_cm])
        engine = [[[0.0, 500.0], [5000.0, 500.0]], 5000.0, 1.0, 0.15, 2.0, 0.35]
        gearbox = [True, 0.0, 10.0, 4.0, [[1.0, 0.5, 0.65]]]
        mass_kg = self.description.blueprint.mass_kg
        return [*engine, *gearbox, mass_kg, 0.3, ZERO, [[0.0, 1.0], [10.0, 1.0]], wheels, False]

    def _details(self) -> bytes:
        light_id, colour = self.signal or (0, _GREEN)
        control = *self.control[:-1], self.mover["gear"]
        return VEHICLE_STATE.pack(*control, _SPEED_LIMIT_KMH, colour, light_id != 0, light_id, 0)


class Walker(Body):
    """A pedestrian, which turns and changes speed at once. Its origin is its centre."""

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.centre, self.user["kind"] = ZERO, WALKER
        self.lift_to(pose)
        self.paint = ink(0, _SHIRTS[int(description.blueprint.id[-4:]) % len(_SHIRTS)])
        self._control: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)

    def apply(self, control: list[Any]) -> None:
        direction, speed_ms, jump = control
        if jump:
            raise RefusedError("walkers cannot jump in the stand-in")
        self._control = checked(*direction, speed_ms)
        velocity = complex(direction[0], -direction[1]) * speed_ms
        self.mover["wanted_velocity"] = velocity * TOP_SPEED_MS / max(abs(velocity), TOP_SPEED_MS)

    def _details(self) -> bytes:
        return WALKER_STATE.pack(*self._control, False)
