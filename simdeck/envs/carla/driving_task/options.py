"""The options of `drive_carla`."""

from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from simdeck.driving.task.options import STEP_S, TaskOptions, borrowed
from simdeck.envs.carla.options import CarlaOptions

_OF_CARLA = (
    "engine",
    "server",
    "maps_dir",
    "routes",
    "towns",
    "route_length_m",
    "scenario_order",
    "rules",
    "hazards",
    "default_vehicles",
    "default_pedestrians",
    "num_vehicles",
    "num_pedestrians",
)

if TYPE_CHECKING:
    _Base = TaskOptions
else:
    _Base = borrowed(CarlaOptions, *_OF_CARLA)


class CarlaTaskOptions(_Base):
    """The options of `drive_carla`. Without `routes`, they are random."""

    def of_simulator(self) -> CarlaOptions:
        """The options of the `carla_multi` underneath, whose episodes only the task ends."""
        given = {
            name: value for name in (*_OF_CARLA, "blocked_s") if (value := getattr(self, name)) is not None
        }
        fixed = {"camera": "none", "discrete_actions": False, "max_throttle": 1, "max_steps": 2**62}
        return CarlaOptions.parse({"routes": "random"} | given | fixed, fixed_delta_seconds=STEP_S)

    @model_validator(mode="after")
    def _check_simulator(self) -> Self:
        self.of_simulator()
        return self
