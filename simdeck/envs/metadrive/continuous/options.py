"""The options of `metadrive`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from simdeck.driving.hazards.options import WithHazards
from simdeck.envs.metadrive.continuous import keys
from simdeck.envs.metadrive.options import MAX_SEED, SPELLINGS, Amount, DrivingOptions, RewardOptions
from simdeck.registry import Options
from simdeck.registry.spellings import Spellings

MAX_RAYS = 3600
RAY_SENSORS = ("lidar", "side_detector", "lane_line_detector")
_UPSTREAM_REGION_M, _ENDLESS_REGION_M = 1024, 2**24
_GRID_OPTIONS = ("use_multi_discrete", "discrete_steering_dim", "discrete_throttle_dim")
VehicleModel = Literal["default", "static_default", "s", "m", "l", "xl"]


class _RayOptions(Options):
    """The options that the lidar and the detectors share."""

    num_lasers: int = Field(0, ge=0, le=MAX_RAYS)
    """Rays, evenly around the car. With none, the observation has the ego's offsets instead."""
    distance: float = Field(50.0, ge=0, le=1000)
    """Their reach in metres."""

    @property
    def rays(self) -> int:
        return self.num_lasers if self.distance > 0 else 0


class SideDetectorOptions(_RayOptions):
    """Rays that meet solid lines."""

    refused: ClassVar[Mapping[str, str]] = keys.messages(keys.REFUSED_OF_DETECTOR)
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = keys.HARMLESS


class LaneLineDetectorOptions(SideDetectorOptions):
    """Rays that meet solid and broken lines."""

    distance: float = Field(20.0, ge=0, le=1000)
    """Their reach in metres."""


class LidarOptions(_RayOptions):
    """The lidar's rays and noise, and the nearby cars that it describes."""

    num_lasers: int = Field(240, ge=0, le=MAX_RAYS)
    """Rays, from straight ahead round to the left."""
    num_others: int = Field(0, ge=0, le=100)
    """Add the position and velocity of this many of the nearest cars."""
    add_others_navi: bool = False
    """Add those cars' next two checkpoints too."""
    gaussian_noise: float = Field(0.0, ge=0)
    """The standard deviation of noise on each range, as a share of `distance`."""
    dropout_prob: float = Field(0.0, ge=0, le=1)
    """The chance that a range reads 0."""

    @property
    def is_noisy(self) -> bool:
        return self.rays > 0 and (self.gaussian_noise > 0 or self.dropout_prob > 0)

    def idle_options(self) -> dict[str, str]:
        idle = {} if self.num_others else {"add_others_navi": "without num_others"}
        if not self.rays:
            idle |= dict.fromkeys(("gaussian_noise", "dropout_prob"), "on a lidar that has no rays")
        return idle

    @model_validator(mode="after")
    def _others_need_rays(self) -> Self:
        if self.num_others and not self.rays:
            raise ValueError("num_others needs the lidar, so num_lasers and distance must be above 0")
        return self


class VehicleOptions(Options):
    """The options under `vehicle_config`."""

    refused: ClassVar[Mapping[str, str]] = keys.messages(keys.REFUSED_OF_VEHICLE)
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = keys.HARMLESS

    lidar: LidarOptions = LidarOptions()
    """Rays that meet cars and obstacles."""
    side_detector: SideDetectorOptions = SideDetectorOptions()
    """Rays that meet solid lines. They replace the distances to the road's edges."""
    lane_line_detector: LaneLineDetectorOptions = LaneLineDetectorOptions()
    """Rays that meet any line. They replace the offset in the lane."""
    vehicle_model: VehicleModel = "default"
    """Which of MetaDrive's cars the ego is. `static_default` is `default` with fixed engine and brakes."""
    enable_reverse: bool = False
    """A negative throttle drives backwards, where it would brake."""


class CarOptions(RewardOptions):
    """The options of every env whose cars take steering and throttle, under MetaDrive's names."""

    engine: Literal["metadrive", "native"] = "metadrive"
    """`metadrive` is the simulator itself. `native` is simdeck's own model of it, and needs no install."""
    vehicle_config: VehicleOptions = VehicleOptions()
    """The ego car and its sensors."""
    discrete_action: bool = False
    """Actions are points of a grid of steering and throttle, numbered with steering changing fastest."""
    use_multi_discrete: bool = False
    """With `discrete_action`, an action is a pair of steps on that grid, where it would be one number."""
    discrete_steering_dim: int = Field(5, ge=2, le=1000)
    """The grid's steps from full right to full left."""
    discrete_throttle_dim: int = Field(5, ge=2, le=1000)
    """The grid's steps from full brake to full throttle."""
    crash_vehicle_penalty: Amount = 5.0
    """Its negative replaces the step's reward on hitting a vehicle."""
    crash_vehicle_done: bool = True
    """End the episode on hitting a vehicle."""
    crash_object_done: bool = True
    """End the episode on hitting an object."""
    max_steps: int | None = Field(1000, ge=1)
    """The episode is truncated after this many steps; null for no limit."""
    mend_reverse: bool = True
    """The engine cuts out at 80 km/h in reverse too. MetaDrive's has no limit there."""
    max_stored_maps: int = Field(32, ge=1)
    """The real engine keeps this many of the maps that it used last, at about 9 MB for three blocks."""
    log_level: int = Field(50, ge=0, le=50)
    """The level of the real engine's logger. 20 is MetaDrive's own default, and 50 is silent."""

    def idle_options(self) -> dict[str, str]:
        idle: dict[str, str] = {}
        if not self.discrete_action:
            idle |= dict.fromkeys(_GRID_OPTIONS, "without discrete_action: true")
        if self.engine == "native":
            idle |= dict.fromkeys(("max_stored_maps", "log_level"), "on the native engine")
        return idle


class SteeringOptions(CarOptions, DrivingOptions):
    """What `metadrive` and `metadrive_multi` share, under MetaDrive's names."""

    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = keys.HARMLESS
    spellings: ClassVar[Spellings] = {
        **SPELLINGS,
        "environment_num": "num_scenarios",
        "use_lateral": "use_lateral_reward",
    }

    map: int | str = 3
    """A count of random blocks, or their letters: S straight, C curve, r on-ramp, R off-ramp,
    X intersection, T T-junction, O roundabout."""
    num_scenarios: int = Field(1, ge=1, le=MAX_SEED // 2)
    """How many maps, from `start_seed` on, a reset draws from."""
    random_lane_num: bool = False
    """Each map draws 2-3 lanes."""
    random_lane_width: bool = False
    """Each map draws a lane width of 3-4.5 m."""
    traffic_density: float = Field(0.1, ge=0, le=1)
    """The share of 10 m slots that hold a car."""
    traffic_mode: Literal["trigger", "respawn", "hybrid"] = "trigger"
    """`trigger`: a block's cars wait until the ego nears it. `respawn`: cars enter at the map's entrances,
    again and again. `hybrid`: `trigger`, with re-entry."""
    observation: Literal["lidar", "route"] = "lidar"
    """`lidar` is MetaDrive's own. `route` is made for learning: the road and traffic along the car's path."""
    random_agent_model: bool = False
    """Each map draws the ego's model, and the observation starts with its length and width."""
    crash_sidewalk_penalty: Amount = 0.0
    """Its negative replaces the step's reward on a sidewalk, where that does not count as off the road."""
    use_lateral_reward: bool = False
    """Scale the reward for distance from 1 at the lane's centre to 0 at its edge."""
    out_of_road_done: bool = True
    """End the episode off the road. The next three options say what counts as that, besides the grass."""
    out_of_route_done: bool = False
    """Leaving the route counts as off the road, and touching a solid line then does not."""
    on_continuous_line_done: bool = True
    """Touching a solid line or a sidewalk counts as off the road."""
    on_broken_line_done: bool = False
    """Touching a broken line counts as off the road."""
    decision_repeat: int = Field(5, ge=1, le=100)
    """Physics frames in a step."""
    physics_world_step_size: float = Field(0.02, ge=0.005, le=0.05)
    """Seconds in a physics frame."""
    mend_lines: bool = True
    """Lines and sidewalks go as far as the road. MetaDrive's end at the edge of `map_region_size`."""
    map_region_size: Literal[16, 32, 64, 128, 256, 512, 1024, 2048] = 1024
    """Without `mend_lines`, the side in metres of the square around the start that has lines."""

    @property
    def map_seeds(self) -> range:
        return range(self.start_seed, self.start_seed + self.num_scenarios)

    def generated_maps(self) -> range:
        return self.map_seeds

    def with_maps(self, seeds: range) -> dict[str, Any]:
        return {"start_seed": seeds.start, "num_scenarios": len(seeds)}

    @property
    def region_m(self) -> int:
        """The side of the square that has lines and sidewalks."""
        return _ENDLESS_REGION_M if self.mend_lines else self.map_region_size

    @property
    def steps_per_second(self) -> float:
        rate = round(1 / (self.decision_repeat * self.physics_world_step_size), 6)
        return int(rate) if rate.is_integer() else rate

    @model_validator(mode="after")
    def _small_region_needs_an_edge(self) -> Self:
        """A larger region than MetaDrive's asks for more lines, which `mend_lines` gives."""
        if self.mend_lines and self.map_region_size < _UPSTREAM_REGION_M:
            raise ValueError("a smaller map_region_size would have no effect without mend_lines: false")
        return self

    def _default_vehicle(self) -> VehicleOptions:
        return VehicleOptions()

    @model_validator(mode="after")
    def _route_has_no_rays(self) -> Self:
        if self.observation != "route":
            return self
        for sensor in RAY_SENSORS:
            if getattr(self.vehicle_config, sensor) != getattr(self._default_vehicle(), sensor):
                raise ValueError(f"vehicle_config.{sensor} would have no effect without observation: lidar")
        return self

    @model_validator(mode="after")
    def _one_ego_model(self) -> Self:
        car = self.vehicle_config
        if self.random_agent_model and car.vehicle_model != type(car).model_fields["vehicle_model"].default:
            raise ValueError(
                "random_agent_model would replace vehicle_config.vehicle_model; drop one of the two"
            )
        return self


class ContinuousOptions(WithHazards, SteeringOptions):
    """The options of `metadrive`. Names and defaults are MetaDrive's, but for the time limit."""

    refused: ClassVar[Mapping[str, str]] = keys.messages(keys.REFUSED)

    random_traffic: bool = False
    """Each reset draws new traffic. If false, a map always has the same."""
    random_spawn_lane_index: bool = True
    """Each map draws the ego's starting lane. If false, it is the leftmost."""
