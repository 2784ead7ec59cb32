"""The options of `md_macro`."""

import warnings
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from simdeck.driving.hazards.options import WithHazards
from simdeck.envs.metadrive.options import MAX_SEED, SPELLINGS, Amount, DrivingOptions
from simdeck.envs.metadrive.seeding import DEFAULT_LANE_NUM, DEFAULT_LANE_WIDTH_M, MapSpec, draw_lanes
from simdeck.registry import Options
from simdeck.registry.spellings import Spellings

TrafficSpeed = Annotated[float, Field(ge=5, le=70)]


class EgoOptions(Options):
    """The ego car."""

    spawn_lane: int = Field(2, ge=0, le=7)
    """Where it starts; 0 is leftmost. On a narrower road it starts in the rightmost lane."""
    max_engine_force: float | None = Field(None, gt=0, le=5000)
    """Newtons on each wheel. By default the map's seed draws it from 750-850."""
    max_brake_force: float | None = Field(None, gt=0, le=5000)
    """Bullet's brake impulse on each wheel. By default the map's seed draws it from 80-180."""


class MacroOptions(WithHazards, DrivingOptions):
    """The map, traffic, ego, observation and reward of `md_macro`. The defaults are DI-drive's task."""

    spellings: ClassVar[Spellings] = {
        **SPELLINGS,
        "map_config.exit_length": "exit_length",
        "num_scenarios": "environment_num",
        "use_lateral_reward": "use_lateral",
    }
    published_reward: ClassVar[str] = "DI-drive's"

    engine: Literal["metadrive", "native"] = "metadrive"
    """`metadrive` is the simulator itself. `native` is compiled, needs nothing installed, and is faster."""
    render_mode: Literal["rgb_array", "rgb_array_list"] | None = None  # type: ignore[assignment]
    """With `rgb_array`, `render()` returns a colour picture. With `rgb_array_list`, it returns the pictures
    since its last call, 15 to a step."""
    map: int | str = "SSSSSSSSSS"
    """A count of random blocks, or their letters: S straight, C curve, r on-ramp, R off-ramp,
    X intersection, T T-junction, O roundabout."""
    environment_num: int = Field(1, ge=1, le=MAX_SEED // 2)
    """How many maps, from `start_seed` on, a reset draws from."""
    random_lane_num: bool | None = None
    """Each map draws 4-6 lanes. On unless `lane_num` is given."""
    random_lane_width: bool | None = None
    """Each map draws a lane width of 3-4.5 m. On unless `lane_width` is given."""
    exit_length: float = Field(70.0, ge=20, le=500)
    """The length in metres of the straight on which the ego starts."""
    traffic_density: float = Field(0.3, ge=0, le=1)
    """The share of 10 m slots that hold a car."""
    traffic_mode: Literal["synch", "trigger", "respawn", "hybrid", "circulate"] = "synch"
    """`synch`: all cars move from the start. `trigger`: a block's cars wait until the ego nears it.
    `respawn`: cars enter at the map's entrances, again and again. `hybrid`: `trigger`, with re-entry.
    `circulate`: every block has moving cars from the start, with re-entry."""
    traffic_range_m: float = Field(250.0, ge=0)
    """In `synch` mode, the blocks that start within this distance have traffic."""
    traffic_model: Literal["di_drive", "yielding"] = "di_drive"
    """`di_drive`: cars drive at 15-21 km/h and never give way. `yielding`: they drive at
    `traffic_speed_kmh`, slow for bends, merge from ramps and give way at junctions and roundabouts."""
    traffic_speed_kmh: tuple[TrafficSpeed, TrafficSpeed] | None = None
    """The range from which each `yielding` car draws its speed; 30 to 50 if not given."""
    random_traffic: bool = True
    """Each reset draws new traffic. If false, a map always has the same."""
    vehicle_config: EgoOptions = EgoOptions()
    """The ego's starting lane and its forces."""
    ego_control: Literal["di_drive", "tactical"] = "di_drive"
    """`di_drive`: `IDLE` returns to 65 km/h, and the ego cannot stop. `tactical`: `IDLE` keeps both
    targets, the target speed runs from 0 to 60 km/h, and the steering follows bends."""
    observation: Literal["topdown", "state"] = "topdown"
    """`topdown` is a picture with five channels. `state` is a vector, and no picture is drawn."""
    rgb_clip: bool = True
    """`topdown` observations are float32 in [0, 1]. If false, uint8."""
    crash_vehicle_penalty: Amount = 1.0
    """Its negative replaces the step's reward on hitting a vehicle."""
    slow_penalty: Amount = 0.3
    """Taken from the reward of a step that ends below 60 km/h."""
    step_penalty: Amount = 0.0
    """Taken from the reward of every step."""
    use_lateral: bool = False
    """Scale the reward for distance from 1 at the lane's centre to 0 at its edge."""
    out_of_route_done: bool = True
    """Leaving the route counts as off the road, even on another road's lanes."""
    physics_world_step_size: float = Field(0.03, ge=0.005, le=0.05)
    """Seconds in a physics frame. A step is 30 frames."""
    max_steps: int | None = Field(300, ge=1)
    """The episode is truncated after this many steps; null for no limit."""

    def generated_maps(self) -> range:
        return range(self.start_seed, self.start_seed + self.environment_num)

    def with_maps(self, seeds: range) -> dict[str, Any]:
        return {"start_seed": seeds.start, "environment_num": len(seeds)}

    def idle_options(self) -> dict[str, str]:
        return {} if self.traffic_mode == "synch" else {"traffic_range_m": "without traffic_mode: synch"}

    @field_validator("engine", mode="before")
    @classmethod
    def _migrate_bullet(cls, engine: object) -> object:
        """A stored config can name it under `env`, in any list of overrides, or in a suite's matrix."""
        if engine != "bullet":
            return engine
        warnings.warn("md_macro has no bullet engine any more; this runs on engine: native", stacklevel=1)
        return "native"

    @model_validator(mode="after")
    def _no_option_is_ignored(self) -> Self:
        if self.traffic_speed_kmh and self.traffic_model != "yielding":
            raise ValueError("traffic_speed_kmh needs traffic_model: yielding; DI-drive's speeds are fixed")
        if self.traffic_speed_kmh and self.traffic_speed_kmh[0] > self.traffic_speed_kmh[1]:
            raise ValueError("traffic_speed_kmh should have the lower speed first")
        if self.observation == "state" and not self.rgb_clip:
            raise ValueError("rgb_clip: false needs observation: topdown; the state is always float32")
        return self


def map_spec(options: MacroOptions, seed: int) -> MapSpec:
    """The map that these options give for a map seed."""
    width_m, lane_num = draw_lanes(
        seed,
        options.lane_width or (DEFAULT_LANE_WIDTH_M if options.random_lane_width is False else None),
        options.lane_num or (DEFAULT_LANE_NUM if options.random_lane_num is False else None),
        random_counts=range(4, 7),
    )
    return MapSpec(
        seed, options.map, lane_num, width_m, options.exit_length, options.accident_prob, options.mend_ramps
    )
