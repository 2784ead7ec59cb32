"""What the registry knows of the driving task on any simulator."""

from typing import Any

from pydantic import Field, create_model

from simdeck.driving.task import rules
from simdeck.registry import EnvOptions, ImportPath, Measure, Options

STEP_S = 0.1
WAYPOINTS = 5
MEASURES = {key: Measure(key, share=True) for key in ("success", "crash")} | rules.MEASURES
POLICIES = {"scripted": "simdeck.driving.task.scripted:StateDriver"}


class TaskOptions(EnvOptions):
    """The options that the task has on every simulator."""

    max_steps: int | None = Field(None, ge=1)
    """The time limit. By default the leaderboard's: 0.8 s for each metre of the route, and 5 s."""
    blocked_s: float = Field(90.0, gt=0)
    """The episode ends when the car has stood this long."""
    neighbours: int = Field(0, ge=0, le=100)
    """How many of the nearest road users the observation lists too."""
    reward: ImportPath | None = None
    """Your own `reward(previous, current)`. It replaces the whole reward."""
    cost: ImportPath | None = None
    """Your own `cost(previous, current)`, for `info["cost"]`."""
    features: ImportPath | None = None
    """Your own `features(current)`, whose numbers are added to the observation."""

    def reward_name(self) -> str:
        return "driving"


def borrowed(model: type[Options], *names: str) -> Any:
    """A subclass of `TaskOptions` that has these options of a simulator's own env too."""
    fields: dict[str, Any] = {
        name: (model.model_fields[name].annotation, model.model_fields[name]) for name in names
    }
    return create_model("Borrowed", __base__=TaskOptions, **fields)
