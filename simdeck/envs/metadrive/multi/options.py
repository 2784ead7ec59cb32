"""The options of `metadrive_multi`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from simdeck.envs.metadrive.continuous import keys
from simdeck.envs.metadrive.continuous.options import (
    MAX_RAYS,
    LidarOptions,
    SteeringOptions,
    VehicleModel,
    VehicleOptions,
)
from simdeck.envs.metadrive.multi.scenes import NATIVE_SCENES, SCENES, SceneName
from simdeck.envs.metadrive.options import Amount

_FEWEST_RANDOM_LANES = 2
_FIXED = "each scene has MetaDrive's default for it"
_REFUSED = {
    **{
        key: why
        for key, why in keys.REFUSED.items()
        if key not in ("num_agents", "allow_respawn", "delay_done")
    },
    "is_multi_agent": "this env always is; the env metadrive has one car",
    "agent_configs": "all cars have the same vehicle_config, and the scene chooses their starts and goals",
    "target_vehicle_configs": "all cars have the same vehicle_config",
    "crash_done": "set crash_vehicle_done and crash_object_done",
    "truncate_as_terminate": "a trip that runs out of time has failed, and has ended like any other",
    "random_traffic": "each reset draws new starts and traffic, unless force_seed_spawn_manager is true",
    "random_spawn_lane_index": "the scene chooses each car's lane",
    **dict.fromkeys(
        (
            "spawn_roads",
            "cross_yellow_line_done",
            "overspeed_penalty",
            "parking_space_num",
            "in_spawn_roads",
            "out_spawn_roads",
        ),
        _FIXED,
    ),
}


class SeatLidarOptions(LidarOptions):
    """Each car's lidar, with the defaults of the multi-agent scenes."""

    num_lasers: int = Field(72, ge=0, le=MAX_RAYS)
    """Rays, from straight ahead round to the left."""
    distance: float = Field(40.0, ge=0, le=1000)
    """Their reach in metres. At the tollgate it is 20 by default."""


class SeatVehicleOptions(VehicleOptions):
    """Each car and its sensors."""

    lidar: SeatLidarOptions = SeatLidarOptions()
    """Rays that meet cars and obstacles."""
    vehicle_model: VehicleModel = "static_default"
    """Which of MetaDrive's cars they are. `static_default` is `default` with fixed engine and brakes."""


class MultiOptions(SteeringOptions):
    """The options of `metadrive_multi`. Names and defaults are those of MetaDrive's env for the scene."""

    refused: ClassVar[Mapping[str, str]] = keys.messages(_REFUSED)
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = keys.HARMLESS | dict.fromkeys(
        ("is_multi_agent", "crash_done"), (True,)
    )

    scene: SceneName = "intersection"
    """Where the cars drive. `native` has the first three."""
    num_agents: int = Field(30, ge=1)
    """Seats. By scene, in the order above: 30, 40, 15, 20, 40 and 10."""
    allow_respawn: bool = True
    """A new car takes a free seat as soon as an entrance is clear."""
    delay_done: int = Field(25, ge=0, le=10**6)
    """Steps for which a car whose trip has failed stays where it is."""
    force_seed_spawn_manager: bool = False
    """The map's seed fixes the starts and goals too, which are otherwise drawn at each reset."""
    mend_parking: bool = True
    """A seed fixes who gets which space of the `parking_lot`. In MetaDrive, `PYTHONHASHSEED` does too."""
    max_steps: int | None = Field(1000, ge=1)
    """A trip times out after this many steps, and no car enters after so many of the episode."""
    lane_num: int | None = Field(None, ge=1, le=8)
    """Lanes in each direction. By default 2 at the intersection and the roundabout, and otherwise 3."""
    traffic_density: float = Field(0.0, ge=0, le=1)
    """The share of 10 m slots that hold a car that no agent drives."""
    vehicle_config: SeatVehicleOptions = SeatVehicleOptions()
    """Each car and its sensors. The bottleneck and the tollgate add detectors; the parking lot, reverse."""
    out_of_road_penalty: Amount = 10.0
    """Its negative replaces the step's reward off the road."""
    crash_vehicle_penalty: Amount = 10.0
    """Its negative replaces the step's reward on hitting a vehicle."""
    crash_object_penalty: Amount = 10.0
    """Its negative replaces the step's reward on hitting a cone, sign or barrier."""
    out_of_road_cost: Amount = 0.0
    """`info["cost"]` off the road."""

    @property
    def lanes(self) -> int:
        """Lanes in each direction, where they are not random."""
        return self.lane_num or SCENES[self.scene].lane_num

    def generated_maps(self) -> range:
        return self.map_seeds if self.scene == "procedural" else range(0)

    def _default_vehicle(self) -> VehicleOptions:
        return SeatVehicleOptions.parse(SCENES[self.scene].defaults.get("vehicle_config"))

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_of_scene(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        scene = SCENES.get(str(values.get("scene")))
        return _under(values, scene.defaults) if scene else values

    @model_validator(mode="after")
    def _fits_the_scene(self) -> Self:
        scene = SCENES[self.scene]
        if self.engine == "native" and self.scene not in NATIVE_SCENES:
            raise ValueError(
                f"the native engine has the scenes {', '.join(NATIVE_SCENES)}; "
                f"for {self.scene} set engine: metadrive"
            )
        for name in scene.unused:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} would have no effect in the scene {self.scene}; drop it")
        if self.scene == "tollgate" and self.vehicle_config.lidar.add_others_navi:
            raise ValueError("add_others_navi needs checkpoints, and the tollgate's observation has none")
        if self.scene == "tollgate" and self.observation == "route":
            raise ValueError("observation: route does not show the stay at the tollgate; use lidar there")
        room = scene.slots_per_lane * (_FEWEST_RANDOM_LANES if self.random_lane_num else self.lanes)
        if self.num_agents > room:
            raise ValueError(
                f"num_agents is {self.num_agents}, and this {self.scene} has room for {room} cars"
            )
        return self


def _under(given: Any, defaults: Mapping[str, Any]) -> Any:
    if given is None or not isinstance(given, Mapping):
        return defaults if given is None else given
    nested = {
        key: _under(given.get(key), each) for key, each in defaults.items() if isinstance(each, Mapping)
    }
    return {**defaults, **given, **nested}
