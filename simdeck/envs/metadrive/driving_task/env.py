"""`drive_metadrive`: the shared driving task on MetaDrive."""

from collections.abc import Mapping
from typing import Any

from simdeck.backend import reset_options
from simdeck.driving.simulator import Start
from simdeck.driving.task.env import DrivingTask
from simdeck.envs.metadrive.driving_task.engine import MetaDriveTaskEngine
from simdeck.envs.metadrive.driving_task.options import MetaDriveTaskOptions
from simdeck.envs.metadrive.seeding import Choice, choose_episode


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

    def open_engine(self, count: int) -> MetaDriveTaskEngine:
        return MetaDriveTaskEngine(self, self._parsed, count)

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        rng, world = self._seed(seed), self._of_world
        choice = choose_episode(
            reset_options(options, Choice._fields), rng, world.map_seeds, world.random_traffic
        )
        return Start(choice, int(rng.integers(2**62)))
