"""The options of `drive_metadrive`."""

from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from simdeck.driving.task_options import TaskOptions, borrowed
from simdeck.envs.metadrive.continuous.options import ContinuousOptions

_OF_METADRIVE = (
    *("engine", "map", "start_seed", "num_scenarios", "lane_num", "lane_width", "random_lane_num"),
    *("random_lane_width", "traffic_density", "random_traffic"),
)

if TYPE_CHECKING:
    _Base = TaskOptions
else:
    _Base = borrowed(ContinuousOptions, *_OF_METADRIVE)


class MetaDriveTaskOptions(_Base):
    """The options of `drive_metadrive`."""

    lights: bool = True
    """Put traffic lights along the route. They are the task's own, and only the ego obeys them."""

    def of_simulator(self) -> ContinuousOptions:
        """The options of the `metadrive` env underneath."""
        given = self.model_dump(include=set(_OF_METADRIVE))
        return ContinuousOptions.parse(given, vehicle_config={"lidar": {"num_lasers": 0}})

    @model_validator(mode="after")
    def _check_simulator(self) -> Self:
        self.of_simulator()
        return self
