"""The options of `md_macro` and `metadrive`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_core import InitErrorDetails

from simdeck.registry import EnvOptions, ImportPath, Options

BLOCKS = {
    "S": "straight",
    "C": "curve",
    "r": "on-ramp",
    "R": "off-ramp",
    "X": "intersection",
    "T": "T-junction",
    "O": "roundabout",
}
MAX_BLOCKS = 100
MAX_SEED = 2**31 - 1

_NO_WINDOW = "no window is opened; set render_mode: rgb_array and call render()"
_NO_PROTECTOR = "the AI protector would override the policy's steering and throttle, and is left out"
# Keys of DI-drive's and MetaDrive's configs that users will bring along.
REFUSED_KEYS = {
    "use_render": _NO_WINDOW,
    "on_screen": _NO_WINDOW,
    "horizon": "it is called max_steps",
    "num_scenarios": "md_macro calls it environment_num, as DI-drive does",
    "environment_num": "the metadrive env calls it num_scenarios, as MetaDrive does",
    "map_config": "its entries are plain options, such as map, lane_num and lane_width",
    "traffic_vehicle_config": "it sets 3D markers and reversing, and traffic here has neither",
    "use_AI_protector": _NO_PROTECTOR,
    "save_level": _NO_PROTECTOR,
    "is_multi_agent": "there is one ego car; run several envs with vector.num_envs",
    "target_vehicle_configs": "there is one ego car; md_macro takes its lane as vehicle_config.spawn_lane",
}

Amount = Annotated[float, Field(ge=0)]


class DrivingOptions(EnvOptions):
    """What both envs share, under MetaDrive's names."""

    start_seed: int = Field(0, ge=0, le=MAX_SEED // 2)
    """The seed of the first map."""
    lane_num: int | None = Field(None, ge=1, le=8)
    """Lanes in each direction. 3 if neither given nor random."""
    lane_width: float | None = Field(None, ge=2.5, le=6)
    """In metres. 3.5 if neither given nor random."""
    need_inverse_traffic: bool = False
    """Add oncoming traffic on straights, curves and ramps."""
    accident_prob: float = Field(0.0, ge=0, le=1)
    """The chance that a straight, curve or ramp has cones, a barrier or a broken-down car."""
    success_reward: float = 10.0
    """Replaces the step's reward within 5 m of the route's end."""
    out_of_road_penalty: Amount = 5.0
    """Its negative replaces the step's reward off the road."""
    crash_object_penalty: Amount = 5.0
    """Its negative replaces the step's reward on hitting a cone, sign or barrier."""
    driving_reward: float = 1.0
    """The weight of the distance gained."""
    speed_reward: float = 0.1
    """The reward for a step at 80 km/h, and in proportion at other speeds."""
    crash_vehicle_cost: Amount = 1.0
    """`info["cost"]` on hitting a vehicle."""
    crash_object_cost: Amount = 1.0
    """`info["cost"]` on hitting an object."""
    out_of_road_cost: Amount = 1.0
    """`info["cost"]` off the road."""
    reward: ImportPath | None = None
    """Your own `reward(previous, current)` over two `Measurements`. It replaces the whole reward."""

    @model_validator(mode="wrap")
    @classmethod
    def _explain_refused_keys(cls, values: Any, validate: Any) -> Any:
        try:
            return validate(values)
        except ValidationError as error:
            problems = [_with_reason(problem) for problem in error.errors()]
        raise ValidationError.from_exception_data(cls.__name__, problems)

    @field_validator("map", mode="before", check_fields=False)
    @classmethod
    def _known_blocks(cls, blocks: Any) -> Any:
        if isinstance(blocks, bool) or not isinstance(blocks, int | str):
            raise ValueError("should be a count of blocks or a string of them, such as SCXO")
        count = blocks if isinstance(blocks, int) else len(blocks)
        if not 1 <= count <= MAX_BLOCKS:
            raise ValueError(f"should have 1 to {MAX_BLOCKS} blocks, not {count}")
        if isinstance(blocks, str) and (unknown := sorted(set(blocks) - set(BLOCKS))):
            legend = ", ".join(f"{letter} ({name})" for letter, name in BLOCKS.items())
            raise ValueError(f"there is no block {unknown[0]!r}; the blocks are {legend}")
        return blocks

    @field_validator("random_lane_num", "random_lane_width", check_fields=False)
    @classmethod
    def _not_both_random_and_given(cls, random: bool | None, field: Any) -> bool | None:
        fixed = field.field_name.removeprefix("random_")
        if random and field.data.get(fixed) is not None:
            raise ValueError(f"cannot be true when {fixed} is given; drop one of the two")
        return random


class EgoOptions(Options):
    """The ego car."""

    spawn_lane: int = Field(2, ge=0, le=7)
    """Where it starts; 0 is leftmost. On a narrower road it starts in the rightmost lane."""
    max_engine_force: float | None = Field(None, gt=0, le=5000)
    """Newtons on each wheel. By default the map's seed draws it from 750-850."""
    max_brake_force: float | None = Field(None, gt=0, le=5000)
    """Bullet's brake impulse on each wheel. By default the map's seed draws it from 80-180."""


class MacroOptions(DrivingOptions):
    """The options of `md_macro`."""

    engine: Literal["metadrive", "bullet"] = "metadrive"
    """`metadrive` is the simulator itself. `bullet` has its vehicles on straight highways, without it."""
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
    traffic_mode: Literal["synch", "trigger", "respawn", "hybrid"] = "synch"
    """`synch`: all cars move from the start. `trigger`: a block's cars wait until the ego nears it.
    `respawn`: cars enter at the map's entrances, again and again. `hybrid`: `trigger`, with re-entry."""
    traffic_range_m: float = Field(250.0, ge=0)
    """In `synch` mode, the blocks that start within this distance have traffic."""
    random_traffic: bool = True
    """Each reset draws new traffic. If false, a map always has the same."""
    vehicle_config: EgoOptions = EgoOptions()
    """The ego's starting lane and its forces."""
    rgb_clip: bool = True
    """Observations are float32 in [0, 1]. If false, uint8."""
    crash_vehicle_penalty: Amount = 1.0
    """Its negative replaces the step's reward on hitting a vehicle."""
    use_lateral: bool = False
    """Scale the reward for distance from 1 at the lane's centre to 0 at its edge."""
    out_of_route_done: bool = True
    """Leaving the route counts as off the road, even on another road's lanes."""
    physics_world_step_size: float = Field(0.03, ge=0.005, le=0.05)
    """Seconds in a physics frame. A step is 30 frames."""
    max_steps: int | None = Field(300, ge=1)
    """The episode is truncated after this many steps; null for no limit."""

    @model_validator(mode="after")
    def _engine_can_serve(self) -> Self:
        if self.engine == "bullet" and (isinstance(self.map, int) or set(self.map) != {"S"}):
            raise ValueError(
                f"the bullet engine has straight roads only (map: SSSS), not map: {self.map}; "
                "use engine: metadrive"
            )
        if self.engine == "bullet" and self.accident_prob > 0:
            raise ValueError("the bullet engine has no accidents; for accident_prob use engine: metadrive")
        return self


def _with_reason(problem: Mapping[str, Any]) -> InitErrorDetails:
    key = problem["loc"]
    if problem["type"] == "extra_forbidden" and len(key) == 1 and key[0] in REFUSED_KEYS:
        reason = ValueError(f"not an option here: {REFUSED_KEYS[key[0]]}")
        problem = {**problem, "type": "value_error", "ctx": {"error": reason}}
    return InitErrorDetails(type=problem["type"], loc=key, input=problem["input"], ctx=problem.get("ctx", {}))


class ContinuousOptions(DrivingOptions):
    """The options of `metadrive`. Names and defaults are MetaDrive's, but for the time limit."""

    engine: Literal["metadrive"] = "metadrive"
    """The simulator itself."""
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
    random_traffic: bool = False
    """Each reset draws new traffic. If false, a map always has the same."""
    crash_vehicle_penalty: Amount = 5.0
    """Its negative replaces the step's reward on hitting a vehicle."""
    use_lateral_reward: bool = False
    """Scale the reward for distance from 1 at the lane's centre to 0 at its edge."""
    out_of_route_done: bool = False
    """End the episode on leaving the route, rather than on touching a solid line."""
    crash_vehicle_done: bool = True
    """End the episode on hitting a vehicle."""
    crash_object_done: bool = True
    """End the episode on hitting an object."""
    decision_repeat: int = Field(5, ge=1, le=100)
    """Physics frames in a step."""
    physics_world_step_size: float = Field(0.02, ge=0.005, le=0.05)
    """Seconds in a physics frame."""
    max_steps: int | None = Field(1000, ge=1)
    """The episode is truncated after this many steps; null for no limit."""
