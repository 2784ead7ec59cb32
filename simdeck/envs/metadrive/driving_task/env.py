"""`drive_metadrive`: the shared driving task on MetaDrive."""

import cmath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from simdeck.core.info_keys import CHOICE
from simdeck.driving.physics.bodies import ABSENT, CAR
from simdeck.driving.scene import Scene
from simdeck.driving.score import TAIL_SHARE, Scorer
from simdeck.driving.task import DrivingTask, Moment
from simdeck.driving.task_options import STEP_S
from simdeck.envs.metadrive.continuous.env import MetaDriveContinuousEnv
from simdeck.envs.metadrive.driving_task.lights import RouteLights
from simdeck.envs.metadrive.driving_task.options import MetaDriveTaskOptions
from simdeck.envs.metadrive.driving_task.roads import lane_route, road_map

if TYPE_CHECKING:
    from simdeck.driving.topdown import RoadMap

_RUN_OUT_M = 8.0  # The goal is short of the road's end.


@dataclass(slots=True)
class _Car:
    """A `RoadUser`."""

    point: complex
    heading: complex
    speed_m_s: float
    half_length_m: float
    half_width_m: float
    z: float = 0.0
    is_walker: bool = False


def _car(body: Any) -> _Car:
    point, heading = complex(body["shown_x"], -body["shown_y"]), cmath.rect(1.0, -body["shown_heading"])
    speed_m_s = (complex(body["vx"], -body["vy"]) / heading).real * (body["kind"] == CAR)
    return _Car(point, heading, float(speed_m_s), float(body["length_m"]) / 2, float(body["width_m"]) / 2)


class MetaDriveDrivingTask(DrivingTask):
    """The driving task on MetaDrive's maps. `reset`'s options may choose the `map_seed` and `traffic_seed`.

    Args:
        options: The env's options, as a mapping or as keywords.

    >>> with MetaDriveDrivingTask(engine="native") as env:
    ...     env.reset(seed=0)[0].shape
    (20,)
    """

    def __init__(
        self, options: MetaDriveTaskOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        parsed = MetaDriveTaskOptions.parse(options, **keywords)
        super().__init__(parsed)
        self._has_lights = parsed.lights
        self._world = MetaDriveContinuousEnv(parsed.of_simulator())

    def close(self) -> None:
        super().close()
        self._world.close()

    def _start(self, options: dict[str, Any] | None) -> tuple[Moment, dict[str, Any]]:
        choice = self._world.reset(seed=int(self.np_random.integers(2**63)), options=options)[1][CHOICE]
        self._simulator = self._world.simulator
        self._now = self._simulator.bodies.copy()
        self._network, start = self._simulator.network(), _car(self._now[0]).point
        self._route = lane_route(self._network, start)
        self._index, start_m, _ = self._route.locate(start, 0)
        goal_m = self._route.length_m - _RUN_OUT_M
        self._scorer = Scorer(start_m, goal_m, self.options.blocked_s)
        self._lights = RouteLights(goal_m * self._has_lights, self.np_random)
        self._road_map: RoadMap | None = None
        self._time_s = 0.0
        return self._moment(), choice

    def _advance(self, steer: float, throttle: float) -> Moment:
        self._world.advance(np.array([[-steer, throttle]]))
        self._time_s += STEP_S
        return self._moment()

    def _moment(self) -> Moment:
        before, self._now = _car(self._now[0]), self._simulator.bodies.copy()
        ego, flags, route, time_s = (
            _car(self._now[0]),
            self._world._batch.outcomes[0],
            self._route,
            self._time_s,
        )
        # Over the whole step, since a braked car trembles too fast to count as standing.
        ego.speed_m_s = ((ego.point - before.point) / ego.heading).real / STEP_S
        self._index, along_m, offset_m = route.locate(ego.point, self._index)
        crash = "vehicle" if flags["crash_vehicle"] else "static" if flags["crash_object"] else None
        if crash:
            self._scorer.charge(crash)
        if self._lights.passes_red(along_m - TAIL_SHARE * ego.half_length_m, time_s):
            self._scorer.charge("red_light")
        score = self._scorer.update(
            time_s,
            ego.point,
            ego.speed_m_s,
            (along_m, offset_m, abs(ego.point - route.points[self._index])),
            arrived=False,
            outside_lanes=bool(flags["out_of_route"]),
            off_road=not flags["on_lane"],
        )
        yaw_rate = cmath.phase(ego.heading / before.heading) / STEP_S
        light = self._lights.next_light(along_m + ego.half_length_m, time_s)
        scene = Scene(
            time_s, ego, yaw_rate, 0.0, 0.0, route, along_m, offset_m, *light, self._near, self._roads
        )
        return Moment(scene, score, crash is not None)

    def _near(self, point: complex, radius_m: float) -> list[_Car]:
        return [
            car
            for car in map(_car, self._now[1:][self._now["kind"][1:] != ABSENT])
            if abs(car.point - point) < radius_m
        ]

    def _roads(self) -> "RoadMap":
        self._road_map = self._road_map or road_map(self._network)
        return self._road_map
