"""`drive_metadrive`: the shared driving task on MetaDrive."""

import cmath
from collections.abc import Mapping
from typing import Any

import numpy as np

from simdeck.backend import reset_options
from simdeck.core.batch import Mask
from simdeck.driving import road_users
from simdeck.driving.physics.bodies import ABSENT, CAR
from simdeck.driving.simulator import Start
from simdeck.driving.task.birds_eye import RoadMap
from simdeck.driving.task.drive import start_drive, update_drive
from simdeck.driving.task.env import DrivingTask
from simdeck.driving.task.options import STEP_S
from simdeck.driving.task.progress import Progress
from simdeck.driving.task.score import SCENERY, Score, touch
from simdeck.driving.task.views import Views
from simdeck.envs.metadrive.continuous.env import MetaDriveContinuousEnv
from simdeck.envs.metadrive.driving_task.lights import RouteLights
from simdeck.envs.metadrive.driving_task.options import MetaDriveTaskOptions
from simdeck.envs.metadrive.driving_task.roads import lane_route, map_of
from simdeck.envs.metadrive.seeding import Choice, choose_episode
from simdeck.kernels import Array, new_table

_RUN_OUT_M = 8.0  # The goal is short of the road's end.


class MetaDriveDrivingTask(DrivingTask):
    """The driving task on MetaDrive's maps. `reset`'s options may choose the `map_seed` and `traffic_seed`.

    Args:
        options: The env's options, as a mapping or as keywords.

    >>> with MetaDriveDrivingTask(engine="native") as env:
    ...     env.reset(seed=0)[0].shape
    (20,)
    """

    choice_keys = Choice._fields

    def __init__(
        self, options: MetaDriveTaskOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        self._parsed = MetaDriveTaskOptions.parse(options, **keywords)
        self._of_world = self._parsed.of_simulator()
        super().__init__(self._parsed)

    def open_engine(self, count: int) -> "_OneWorld":
        return _OneWorld(self._parsed)

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        rng, world = self._seed(seed), self._of_world
        choice = choose_episode(
            reset_options(options, Choice._fields), rng, world.map_seeds, world.random_traffic
        )
        return Start(choice, int(rng.integers(2**62)))


class _OneWorld:
    """A `TaskEngine` around one env."""

    def __init__(self, options: MetaDriveTaskOptions) -> None:
        self._options, self._world = options, MetaDriveContinuousEnv(options.of_simulator())

    def start(self, starts: Mapping[int, Start], active: Mask) -> None:
        choice, seed = starts[0]
        self._world.reset(seed=seed, options=choice._asdict())
        users, self._time_s = self._users(), 0.0
        route = lane_route(self._world.simulator.network(), users["position"][0])
        goal_m = route["along_m"][-1] - _RUN_OUT_M
        self._lights = RouteLights(route, goal_m * self._options.lights, np.random.default_rng(seed))
        self.views, self.scores = Views(users[None], route[None], new_table(Progress), 0), new_table(Score)
        self._roads: RoadMap | None = None
        start_drive(self.views.progress[0], self.scores[0], users[0], route, goal_m, self._options.blocked_s)
        self._take(users)

    def step(self, controls: Array, active: Mask) -> None:
        self._world.advance(controls * [-1, 1])
        self._time_s += STEP_S
        self._take(self._users())

    def roads(self, world: int) -> RoadMap:
        self._roads = self._roads or map_of(self._world.simulator.network())
        return self._roads

    def saved(self, world: int) -> Any:
        return vars(self)

    def restore(self, world: int, saved: Any) -> None:
        vars(self).update(saved)

    def close(self) -> None:
        self._world.close()

    def _users(self) -> Any:
        bodies = self._world.simulator.bodies
        users = new_table(road_users.RoadUser, len(bodies), direction=np.exp(1j * bodies["shown_heading"]))
        users["position"] = bodies["shown_x"] + 1j * bodies["shown_y"]
        users["velocity"] = (bodies["vx"] + 1j * bodies["vy"]) * (bodies["kind"] == CAR)
        users["speed_m_s"] = (users["velocity"] / users["direction"]).real
        users["half_length_m"], users["half_width_m"] = bodies["length_m"] / 2, bodies["width_m"] / 2
        users["kind"] = np.where(bodies["kind"] == ABSENT, road_users.ABSENT, road_users.CAR)
        return users

    def _take(self, users: Any) -> None:
        before, ego, flags = self.views.users[0, 0], users[0], self._world._batch.outcomes[0]
        self.views = self.views._replace(users=users[None])
        progress, score = self.views.progress[0], self.scores[0]
        # Over the whole step, since a braked car trembles too fast to count as standing.
        ego["speed_m_s"] = ((ego["position"] - before["position"]) / ego["direction"]).real / STEP_S
        progress["yaw_rate_rad_s"] = cmath.phase(before["direction"] / ego["direction"]) / STEP_S
        if flags["crash_vehicle"] or flags["crash_object"]:
            kind = road_users.CAR if flags["crash_vehicle"] else road_users.OBSTACLE
            touch(score, ego["position"], SCENERY, kind, self._time_s)
        score["is_outside_lanes"], score["off_road"] = flags["out_of_route"], not flags["on_lane"]
        update_drive(
            progress, score, ego, self.views.points[0], self._lights.colours(self._time_s), self._time_s
        )
