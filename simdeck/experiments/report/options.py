"""What a user may choose about a report."""

from typing import Literal, Self

from pydantic import Field, model_validator

from simdeck.registry import Options


class ReportOptions(Options):
    """How a report scores, groups, names and draws its experiments."""

    measure: str | None = None
    """What methods are compared on. By default `success`, `won` or `win`, or else `return`."""
    minimise: bool = False
    """Less of `measure` is better."""
    tasks_by: tuple[str, ...] = ()
    """The keys whose values make a task, such as `config` or `env.map`. By default, the env's options."""
    bounds: dict[str, tuple[float, float]] = {}
    """By task, the scores that are normalised to 0 and to 1."""
    over: Literal["steps", "time"] = "steps"
    """The curves' horizontal axis."""
    smooth: float = Field(0.1, ge=0, le=1)
    """The width of the curves' moving average, as a share of their length."""
    names: dict[str, str] = {}
    """Other names for methods, tasks and measures."""

    def idle_options(self) -> dict[str, str]:
        return {} if self.measure else {"minimise": "without a measure"}

    @model_validator(mode="after")
    def _bounds_differ(self) -> Self:
        for task, (low, high) in self.bounds.items():
            if low == high:
                raise ValueError(f"the bounds of {task} are both {low:g}")
        return self
