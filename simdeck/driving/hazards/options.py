"""Hazards as a config describes them, and those that are shipped."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from simdeck.errors import did_you_mean
from simdeck.registry import Options

Actor = Literal["car", "truck", "pedestrian", "cyclist", "ego"]
Side = Literal["own_lane", "left_lane", "right_lane", "next_lane", "left_kerb", "right_kerb"]
Behaviour = Literal["cross", "cut_in", "brake", "skid", "drive"]
ACTORS, SIDES, BEHAVIOURS = get_args(Actor), get_args(Side), get_args(Behaviour)
MAX_HAZARDS = 100

_CROSSING = {"behaviour": "cross", "trigger": {"collision_course": True}}
SHIPPED: dict[str, dict[str, Any]] = {
    "crossing_pedestrian": {
        "actor": "pedestrian",
        "side": "right_kerb",
        "right_m": 3,
        "speed_kmh": 7,
        "duration_s": 20,
        **_CROSSING,
    },
    "cyclist_after_turn": {
        "actor": "cyclist",
        "near": "turn",
        "at_m": 8,
        "side": "right_kerb",
        "right_m": 4,
        "speed_kmh": 12,
        "duration_s": 12,
        **_CROSSING,
    },
    "cut_in": {
        "actor": "car",
        "side": "next_lane",
        "speed_kmh": 14,
        "behaviour": "cut_in",
        "duration_s": 1.5,
        "trigger": {"time_s": 3},
    },
    "hard_brake": {
        "actor": "car",
        "speed_kmh": 25,
        "behaviour": "brake",
        "duration_s": 5,
        "trigger": {"distance_m": 20, "time_s": 4},
    },
    "red_light_runner": {
        "actor": "car",
        "near": "junction",
        "at_m": 12,
        "side": "left_kerb",
        "right_m": -22,
        "speed_kmh": 30,
        "duration_s": 9,
        **_CROSSING,
    },
    "loss_of_control": {
        "actor": "ego",
        "behaviour": "skid",
        "steering": 0.12,
        "duration_s": 1,
        "trigger": {"distance_m": 0},
    },
}


class TriggerOptions(Options):
    """When an actor misbehaves. The first condition that holds sets it off."""

    distance_m: float | None = Field(None, ge=0, le=200)
    """The ego's bumper is this near, along the route."""
    time_s: float | None = Field(None, gt=0, le=20)
    """The ego would reach the actor in this time."""
    collision_course: bool = False
    """For `cross`: the actor would meet an ego that held its speed."""

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if self.distance_m is None and self.time_s is None and not self.collision_course:
            raise ValueError("give distance_m, time_s or collision_course: true")
        return self


class HazardOptions(Options):
    """One hazard: an actor with a place, a speed, a behaviour and a trigger."""

    kind: str | None = None
    """The name of a shipped hazard, whose values the other keys then change."""
    actor: Actor
    """Who misbehaves. With `ego`, the controlled car itself skids."""
    near: Literal["start", "turn", "junction"] = "start"
    """What `at_m` counts from: the ego's start, the end of a turn, or the entry of a crossroads."""
    at_m: float | None = Field(None, ge=0, le=100_000)
    """Metres along the route. From the start, it is drawn if not given."""
    side: Side = "own_lane"
    """Where across the road, from the ego's lane. `next_lane` takes a side that has a lane."""
    right_m: float = Field(0.0, ge=-100, le=100)
    """Metres further to the right of that."""
    speed_kmh: float = Field(0.0, ge=0, le=150)
    """At which it crosses, or drives along the route."""
    behaviour: Behaviour
    """`cross` the road, `cut_in` to the ego's lane, `brake` to a stand, `skid`, or just `drive` along."""
    duration_s: float = Field(3.0, gt=0, le=600)
    """How long it crosses, changes lane, stands, skids or drives."""
    steering: float = Field(0.0, ge=0, le=1)
    """For `skid`: the share of full lock that is added to the ego's steering, to a side that is drawn."""
    trigger: TriggerOptions
    """When it misbehaves."""

    @model_validator(mode="before")
    @classmethod
    def _start_from_kind(cls, values: Any) -> Any:
        values = {"kind": values} if isinstance(values, str) else values
        if not isinstance(values, Mapping) or (kind := values.get("kind")) is None:
            return values
        if not isinstance(kind, str) or kind not in SHIPPED:
            hint = did_you_mean(str(kind), SHIPPED) or f"; they are {', '.join(SHIPPED)}"
            raise ValueError(f"no hazard {kind!r} is shipped{hint}")
        return SHIPPED[kind] | dict(values)

    def idle_options(self) -> dict[str, str]:
        if self.actor == "ego":
            return dict.fromkeys(("side", "right_m", "speed_kmh"), "on a skid")
        return {"steering": "without behaviour: skid"}

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if (self.actor == "ego") != (self.behaviour == "skid"):
            raise ValueError("actor: ego and behaviour: skid go together")
        if self.behaviour == "skid" and not self.steering:
            raise ValueError("a skid needs steering above 0")
        if self.behaviour in ("cross", "cut_in") and not self.speed_kmh:
            raise ValueError(f"behaviour: {self.behaviour} needs speed_kmh above 0")
        if self.behaviour in ("cross", "cut_in") and self.side == "own_lane" and not self.right_m:
            raise ValueError(
                f"behaviour: {self.behaviour} starts beside the ego's lane; give side or right_m"
            )
        if self.trigger.collision_course and self.behaviour != "cross":
            raise ValueError("trigger.collision_course is for behaviour: cross; give time_s or distance_m")
        return self


def as_list(value: Any) -> Any:
    """`none` is no hazard, and one hazard needs no list around it."""
    if value is None or value == "none":
        return ()
    return [value] if isinstance(value, Mapping | str) and value != "random" else value


HazardList = Literal["random"] | Annotated[tuple[HazardOptions, ...], Field(max_length=MAX_HAZARDS)]
Hazards = Annotated[HazardList, BeforeValidator(as_list)]


class WithHazards(Options):
    """The option of the envs whose native engine plays hazards."""

    hazards: Hazards = ()
    """`none`, `random` for the shipped ones along the route, or a list of their names and of your own."""

    @model_validator(mode="after")
    def _only_on_native(self) -> Self:
        if self.hazards and dict(self)["engine"] != "native":
            raise ValueError("hazards need engine: native; MetaDrive itself has no such actors")
        return self
