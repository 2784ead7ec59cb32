"""What road users know of each other: who is near, and who has the way through a junction."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from simdeck.envs.carla.driving.route import Passage

_CELL_M = 30.0
_FEW_BODIES = 12  # Up to this many, looking at each is quicker than a grid.
_RADIANS = math.pi / 180
# Closer than this, two vehicles on different paths could touch. Opposite lanes are farther apart.
_CONFLICT_M = 3.2
_PATIENCE_S = 3.0
_LEAST_EXTENT_M = 0.15  # CARLA gives some two-wheelers no width.


class Body:
    """A vehicle or walker as of the last snapshot."""

    def __init__(self, actor: Any) -> None:
        self.actor = actor
        self.id: int = actor.id
        self.extent = actor.bounding_box.extent
        self.half_length_m: float = max(self.extent.x, _LEAST_EXTENT_M)
        self.half_width_m: float = max(self.extent.y, _LEAST_EXTENT_M)
        self.is_walker: bool = actor.type_id.startswith("walker.")
        self.present = True
        self.z = 0.0
        self.point, self.heading = 0j, 1 + 0j
        self.pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        """x, y, z, pitch, yaw and roll."""
        self.speed_m_s = 0.0
        """Along its heading."""
        self.stalled_s = 0.0

    def update(self, snapshot: Any, elapsed_s: float) -> None:
        state = snapshot.find(self.id)
        if state is None:  # Unreal removes what falls off the map, and walkers that were run over.
            self.present = False
            return
        transform, velocity = state.get_transform(), state.get_velocity()
        location, rotation = transform.location, transform.rotation
        self.pose = x, y, self.z, _, yaw, _ = (
            location.x,
            location.y,
            location.z,
            rotation.pitch,
            rotation.yaw,
            rotation.roll,
        )
        cos, sin = math.cos(yaw * _RADIANS), math.sin(yaw * _RADIANS)
        self.point, self.heading = complex(x, y), complex(cos, sin)
        self.speed_m_s = speed = velocity.x * cos + velocity.y * sin
        if not math.isfinite(speed + sum(self.pose)):
            raise RuntimeError(f"actor {self.id} has the pose {self.pose} and the speed {speed}, not finite")
        self.stalled_s = self.stalled_s + elapsed_s if speed < 0.1 else 0.0


class Traffic:
    """All vehicles and walkers: a search by distance, and the right of way in junctions."""

    def __init__(self) -> None:
        self.bodies: list[Body] = []
        self.queues: dict[int, int] = {}
        """By a light's id, how many vehicles stand before it."""
        self._cells: dict[tuple[float, float], list[Body]] = {}
        self._claims: dict[int, dict[Body, Passage]] = {}
        self._conflicts: dict[tuple[tuple[int, int], tuple[int, int]], bool] = {}

    def update(self, snapshot: Any, elapsed_s: float) -> None:
        self.queues = {}
        for body in self.bodies:
            body.update(snapshot, elapsed_s)
        if len(self.bodies) > _FEW_BODIES:
            self._cells.clear()
            for body in self.bodies:
                self._cells.setdefault((body.pose[0] // _CELL_M, body.pose[1] // _CELL_M), []).append(body)

    def near(self, point: complex, radius_m: float) -> list[Body]:
        bodies: Iterable[Body] = self._in_cells(point, radius_m) if self._cells else self.bodies
        return [body for body in bodies if abs(body.point - point) < radius_m and body.present]

    def _in_cells(self, point: complex, radius_m: float) -> Iterator[Body]:
        left, right = int((point.real - radius_m) // _CELL_M), int((point.real + radius_m) // _CELL_M)
        top, bottom = int((point.imag - radius_m) // _CELL_M), int((point.imag + radius_m) // _CELL_M)
        for column in range(left, right + 1):
            for row in range(top, bottom + 1):
                yield from self._cells.get((column, row), ())

    def is_free(self, passage: Passage) -> bool:
        """First come, first served; but nobody waits for a vehicle that has stalled."""
        return not any(
            body.present and body.stalled_s < _PATIENCE_S and self._conflict(passage, claimed)
            for body, claimed in self._claims.get(passage.junction, {}).items()
        )

    def claim(self, body: Body, passage: Passage) -> None:
        self._claims.setdefault(passage.junction, {})[body] = passage
        body.stalled_s = 0.0

    def release(self, body: Body, passage: Passage) -> None:
        self._claims[passage.junction].pop(body, None)

    def _conflict(self, first: Passage, second: Passage) -> bool:
        key = first.nodes, second.nodes
        if key not in self._conflicts:
            in_file = first.nodes[0] == second.nodes[0]
            closest_m = np.abs(first.points[:, None] - second.points).min()
            self._conflicts[key] = not in_file and bool(closest_m < _CONFLICT_M)
        return self._conflicts[key]
