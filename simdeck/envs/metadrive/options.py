"""The options that the MetaDrive envs share."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from simdeck.registry import EnvOptions, ImportPath
from simdeck.registry.spellings import Spellings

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
_REFUSED = {
    "use_render": _NO_WINDOW,
    "on_screen": _NO_WINDOW,
    "map_config": "of its entries, only type, config, lane_num, lane_width and exit_length are taken",
    "traffic_vehicle_config": "it sets 3D markers and reversing, and traffic here has neither",
    "use_AI_protector": _NO_PROTECTOR,
    "save_level": _NO_PROTECTOR,
    "is_multi_agent": "there is one ego car; the env metadrive_multi has many",
    "target_vehicle_configs": "there is one ego car; md_macro takes its lane as vehicle_config.spawn_lane",
}

SPELLINGS: Spellings = {
    "horizon": "max_steps",
    "map_config.type": None,  # A count and letters tell themselves apart.
    "map_config.config": "map",
    "map_config.lane_num": "lane_num",
    "map_config.lane_width": "lane_width",
}
"""MetaDrive's keys that every env here has under another name."""
_WEIGHTS = ("_reward", "_penalty")

Amount = Annotated[float, Field(ge=0)]


class RewardOptions(EnvOptions):
    """The options of the reward and the cost that every MetaDrive env has, under MetaDrive's names."""

    published_reward: ClassVar[str] = "MetaDrive's"

    success_reward: float = 10.0
    """Replaces the step's reward within 5 m of the route's end."""
    out_of_road_penalty: Amount = 5.0
    """Its negative replaces the step's reward off the road."""
    crash_object_penalty: Amount = 5.0
    """Its negative replaces the step's reward on hitting a cone, sign or barrier."""
    driving_reward: float = 1.0
    """The weight of the distance gained."""
    crash_vehicle_cost: Amount = 1.0
    """`info["cost"]` on hitting a vehicle."""
    crash_object_cost: Amount = 1.0
    """`info["cost"]` on hitting an object."""
    out_of_road_cost: Amount = 1.0
    """`info["cost"]` off the road."""
    reward: ImportPath | None = None
    """Your own `reward(previous, current)` over two `Measurements`. It replaces the whole reward."""
    cost: ImportPath | None = None
    """Your own `cost(previous, current)`. It replaces `info["cost"]`."""
    features: ImportPath | None = None
    """Your own `features(current)`, whose numbers are added to the observation."""

    def reward_name(self) -> str:
        weights = [
            name for name in type(self).model_fields if name.endswith(_WEIGHTS) or name == "use_lateral"
        ]
        return self.reward or self.weighted(self.published_reward, *weights)

    def mends_off(self) -> list[str]:
        return list(self.changed(*(name for name in type(self).model_fields if name.startswith("mend_"))))


class DrivingOptions(RewardOptions):
    """What the envs on procedural maps can all be given."""

    refused: ClassVar[Mapping[str, str]] = {
        key: f"not an option here: {why}" for key, why in _REFUSED.items()
    }
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = dict.fromkeys(
        ("use_render", "on_screen", "use_AI_protector", "is_multi_agent"), (False,)
    )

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
    mend_ramps: bool = True
    """A ramp's taper follows the road. MetaDrive lays it eastwards, so its solid line may cross the road."""
    mend_spawns: bool = True
    """No car is put down on another, on an obstacle, or just ahead of a moving one. MetaDrive's may be."""
    speed_reward: float = 0.1
    """The reward for a step at 80 km/h, and in proportion at other speeds."""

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
