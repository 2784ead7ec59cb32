"""The options of `drive_metadrive`."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import model_validator

from simdeck.driving.task.options import TaskOptions, borrowed
from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.envs.metadrive.options import SPELLINGS
from simdeck.registry.spellings import Spellings

_OF_METADRIVE = (
    *("engine", "map", "start_seed", "num_scenarios", "lane_num", "lane_width", "random_lane_num"),
    *("random_lane_width", "traffic_density", "random_traffic", "mend_ramps", "mend_spawns", "hazards"),
)

if TYPE_CHECKING:
    _Base = TaskOptions
else:
    _Base = borrowed(ContinuousOptions, *_OF_METADRIVE)


class MetaDriveTaskOptions(_Base):
    """The maps, traffic and lights on which `drive_metadrive` sets the driving task."""

    spellings: ClassVar[Spellings] = {**SPELLINGS, "environment_num": "num_scenarios"}

    lights: bool = True
    """Put traffic lights along the route. They are the task's own, and the traffic on its road obeys them."""

    def of_simulator(self) -> ContinuousOptions:
        """The options of the `metadrive` env underneath."""
        given = self.model_dump(include=set(_OF_METADRIVE))
        return ContinuousOptions.parse(given, vehicle_config={"lidar": {"num_lasers": 0}})

    def mends_off(self) -> list[str]:
        return self.of_simulator().mends_off()

    def generated_maps(self) -> range:
        return self.of_simulator().generated_maps()

    def with_maps(self, seeds: range) -> dict[str, Any]:
        return self.of_simulator().with_maps(seeds)

    @model_validator(mode="after")
    def _check_simulator(self) -> Self:
        self.of_simulator()
        return self
