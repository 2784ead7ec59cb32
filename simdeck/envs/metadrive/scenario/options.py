"""The options of `metadrive_scenario`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from simdeck.driving.hazards.options import WithHazards
from simdeck.envs.metadrive.continuous import keys
from simdeck.envs.metadrive.continuous.options import (
    MAX_RAYS,
    CarOptions,
    LidarOptions,
    SideDetectorOptions,
    VehicleOptions,
)
from simdeck.envs.metadrive.options import MAX_SEED, Amount
from simdeck.errors import ConfigError
from simdeck.registry import FilePath
from simdeck.registry.spellings import Spellings

_OF_TRAFFIC = (
    "no_static_vehicles",
    "filter_overlapping_car",
    "reactive_traffic",
    "default_vehicle_in_traffic",
)
_SHARDS = "simdeck's workers each draw from all the scenes; sequential_seed plays them in order"
_CURRICULUM = "use train.curriculum, with a range of scenes for each stage"
_REFUSED = {
    key: why for key, why in keys.REFUSED.items() if key not in ("crash_human_done", "map_config")
} | {
    **dict.fromkeys(("worker_index", "num_workers"), _SHARDS),
    **dict.fromkeys(
        ("curriculum_level", "episodes_to_evaluate_curriculum", "target_success_rate"), _CURRICULUM
    ),
    **dict.fromkeys(
        ("store_data", "store_map"), "recent scenes are always stored, up to an amount of memory"
    ),
    **dict.fromkeys(("decision_repeat", "physics_world_step_size"), "a step is one frame of the log, 0.1 s"),
    **dict.fromkeys(
        ("use_bounding_box", "top_down_show_real_size", "even_sample_vehicle_class"),
        "each car is the one of MetaDrive's models that is nearest in length",
    ),
    "show_sidewalk": "a scene's sidewalks have no body; the road's edge is a solid line",
    "need_lane_localization": "nothing reads which lane a car is in",
    "no_map": "the side detector and the reward need the map",
    "skip_missing_light": "a light whose lane is not on the map is always left out",
    "set_static": "replayed cars always have their mass",
    "agent_policy": "the policies `scripted` and `replay` drive",
    "random_agent_model": "choose the car with vehicle_config.vehicle_model",
}
_HARMLESS = {key: values for key, values in keys.HARMLESS.items() if key != "crash_human_done"} | {
    **dict.fromkeys(
        ("store_data", "store_map", "need_lane_localization", "cull_lanes_outside_map"), (True, False)
    ),
    **dict.fromkeys(
        ("show_sidewalk", "use_bounding_box", "no_map", "set_static", "random_agent_model"), (False,)
    ),
    **dict.fromkeys(("num_workers", "curriculum_level", "skip_missing_light"), (1,)),
    "worker_index": (0,),
    "decision_repeat": (5,),
    "physics_world_step_size": (0.02,),
}


class ScenarioLidarOptions(LidarOptions):
    """The lidar, with ScenarioEnv's number of rays."""

    num_lasers: int = Field(120, ge=0, le=MAX_RAYS)
    """Rays, from straight ahead round to the left."""


class ScenarioSideDetectorOptions(SideDetectorOptions):
    """Rays that meet solid lines and the road's edges."""

    num_lasers: int = Field(12, ge=0, le=MAX_RAYS)
    """Rays, evenly around the car. With none, the observation has the ego's offsets instead."""


class ScenarioVehicleOptions(VehicleOptions):
    """The ego and its sensors, with ScenarioEnv's defaults."""

    lidar: ScenarioLidarOptions = ScenarioLidarOptions()
    """Rays that meet cars, people and obstacles."""
    side_detector: ScenarioSideDetectorOptions = ScenarioSideDetectorOptions()
    """Rays that meet solid lines. They replace the distances to the path's edges."""
    lane_line_detector: SideDetectorOptions = SideDetectorOptions()  # type: ignore[assignment]
    """Rays that meet any line. They replace the offset from the path."""


class ScenarioOptions(WithHazards, CarOptions):
    """The options of `metadrive_scenario`. Names and defaults are ScenarioEnv's, but for two limits."""

    refused: ClassVar[Mapping[str, str]] = keys.messages(_REFUSED)
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = _HARMLESS
    spellings: ClassVar[Spellings] = {"horizon": "max_steps"}
    published_reward: ClassVar[str] = "ScenarioEnv's"

    data_directory: FilePath | None = None
    """A ScenarioNet dataset, or a folder of its scenes' files. It must be given."""
    start_scenario_index: int = Field(0, ge=0, le=MAX_SEED)
    """The number of the first scene."""
    num_scenarios: Annotated[int, Field(ge=1)] | Literal[-1] = -1
    """How many scenes, from there on, a reset draws from; -1 for all."""
    sequential_seed: bool = False
    """Take the scenes in order. A run then plays each once before it plays any again."""
    mend_parked: bool = True
    """A scene whose ego moves under 2 m is never drawn, and is no success. In MetaDrive it is one at once."""
    checkpoint_sides: bool = False
    """Observe how far to the left each checkpoint is. MetaDrive 0.4.3 has how far ahead it is twice."""
    reactive_traffic: bool = False
    """Moving cars that appear behind the ego follow their paths by the IDM, and not by the log's clock."""
    no_traffic: bool = False
    """Leave out all other road users and objects."""
    no_static_vehicles: bool = False
    """Leave out parked cars."""
    no_light: bool = False
    """Leave out the traffic lights."""
    filter_overlapping_car: bool = True
    """A car appears only when it is over 8 m ahead of the ego or behind it, or 2 m to its side."""
    default_vehicle_in_traffic: bool = False
    """A logged car that names no model is MetaDrive's default one, whatever its length."""
    map_region_size: Literal[512, 1024, 2048] = 512
    """The side in metres of the square around the ego's start that has lines."""
    vehicle_config: ScenarioVehicleOptions = ScenarioVehicleOptions()
    """The ego car and its sensors."""

    success_reward: float = 5.0
    """Replaces the step's reward at 95% of the logged path."""
    crash_vehicle_penalty: Amount = 1.0
    """Its negative replaces the step's reward on hitting a vehicle."""
    crash_object_penalty: Amount = 1.0
    """Its negative replaces the step's reward on hitting a cone or a barrier."""
    crash_human_penalty: Amount = 1.0
    """Its negative replaces the step's reward on hitting a pedestrian or a cyclist."""
    on_lane_line_penalty: Amount = 1.0
    """Its negative replaces the step's reward on a solid line or the road's edge."""
    lateral_penalty: Amount = 0.5
    """The charge for a step at `max_lateral_dist` from the path, and in proportion nearer."""
    heading_penalty: Amount = 1.0
    """The charge for a step facing against the path, and in proportion at smaller angles."""
    steering_range_penalty: Amount = 0.5
    """The charge for steering beyond one over the speed in m/s."""
    no_negative_reward: bool = True
    """Those three charges take a step's reward to 0 at most."""
    crash_human_cost: Amount = 1.0
    """`info["cost"]` on hitting a person. A step's costs add up."""
    max_lateral_dist: float = Field(4.0, gt=0, le=1000)
    """Further than this from the logged path counts as off the road."""
    relax_out_of_road_done: bool = True
    """If false, touching a solid line counts as off the road, in place of `max_lateral_dist`."""
    out_of_route_done: bool = False
    """Without `relax_out_of_road_done`, being 10 m from the path counts too."""
    crash_vehicle_done: bool = False
    """End the episode on hitting a vehicle."""
    crash_object_done: bool = False
    """End the episode on hitting an object."""
    crash_human_done: bool = False
    """End the episode on hitting a person."""
    allowed_more_steps: int | None = Field(None, ge=1)
    """Also truncate the episode so many steps after the log's end."""

    def idle_options(self) -> dict[str, str]:
        idle = super().idle_options()
        if self.relax_out_of_road_done:
            idle["out_of_route_done"] = "with relax_out_of_road_done"
        if self.no_traffic:
            idle |= dict.fromkeys(_OF_TRAFFIC, "with no_traffic")
        return idle

    def scenes(self, count: int) -> range:
        """The numbers of the scenes that are drawn from, in a dataset of so many."""
        first = self.start_scenario_index
        end = count if self.num_scenarios == -1 else first + self.num_scenarios
        if not first < end <= count:
            raise ConfigError(
                f"{self.data_directory} has scenes 0 to {count - 1}, and start_scenario_index and "
                f"num_scenarios ask for {first} to {max(end - 1, first)}"
            )
        return range(first, end)

    @model_validator(mode="after")
    def _others_have_no_routes(self) -> Self:
        if self.vehicle_config.lidar.add_others_navi:
            raise ValueError("logged cars have no checkpoints for vehicle_config.lidar.add_others_navi")
        return self
