"""`drive_carla`: the shared driving task on CARLA."""

from collections.abc import Mapping
from typing import Any

from simdeck.backend import reset_options
from simdeck.core.info_keys import CHOICE
from simdeck.driving.score import Score
from simdeck.driving.task import DrivingTask, Moment
from simdeck.envs.carla.actions import holding_throttle
from simdeck.envs.carla.driving_task.options import CarlaTaskOptions
from simdeck.envs.carla.env import CarlaMultiEnv
from simdeck.errors import SimulatorError

# With these, an action bends the path and changes the speed about as it does in MetaDrive's car.
_STEER_SHARE, _THROTTLE_SHARE = 0.85, 0.35


class CarlaDrivingTask(DrivingTask):
    """The driving task in a CARLA town. `reset`'s options may choose the `scenario` and the `weather`.

    Args:
        options: The env's options, as a mapping or as keywords.
    """

    def __init__(
        self, options: CarlaTaskOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        parsed = CarlaTaskOptions.parse(options, **keywords)
        super().__init__(parsed)
        self._world = CarlaMultiEnv(parsed.of_simulator())
        [self._agent] = self._world.possible_agents

    def close(self) -> None:
        super().close()
        self._world.close()

    def _start(self, options: dict[str, Any] | None) -> tuple[Moment, dict[str, Any]]:
        choice = reset_options(options, ("scenario", "weather"))
        info = self._world.reset(int(self.np_random.integers(2**63)), choice)[1][self._agent]
        return self._moment(info), info[CHOICE]

    def _advance(self, steer: float, throttle: float) -> Moment:
        if not self._world.agents:
            raise SimulatorError("the CARLA server has removed the car")
        speed_m_s = self._info["forward_speed"]
        pedal = holding_throttle(speed_m_s) + (_THROTTLE_SHARE if throttle > 0 else 1.0) * throttle
        return self._moment(self._world.step({self._agent: [pedal, _STEER_SHARE * steer]})[4][self._agent])

    def _moment(self, info: dict[str, Any]) -> Moment:
        score = Score._make(info[key] for key in Score._fields)
        return Moment(self._world._scene(self._agent), score, info["collided"])
