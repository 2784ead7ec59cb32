"""What a report compares: one method on one task, with all its seeds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from simdeck.experiments.scores import AgentScore, Estimate

RETURN = "return"
"""The mean return, where it stands among the measures."""
CONFIG, POLICY, FOLDER = "config", "policy", "folder"
"""The settings that are no keys of a config."""

Settings = dict[str, str]
Kind = Literal["train", "eval"]


class Point(NamedTuple):
    """A point of a learning curve, with the return and the measures at `x` steps or seconds."""

    kind: Kind
    x: float
    scores: dict[str, float]


class Seed(NamedTuple):
    """The mean return and measures of one seed's episodes, and the curve of its training."""

    number: int
    scores: dict[str, float]
    curve: list[Point]


@dataclass(eq=False)
class Experiment:
    """A suite's cell; or the runs, or the trainings, that differ only in their seeds."""

    settings: Settings
    """All that may tell it from another, by dotted key, with the most telling first."""
    env: Settings
    """The env that it was measured on."""
    seeds: list[Seed]
    estimates: dict[str, Estimate]
    samples: dict[str, list[float]]
    """The independent values that each estimate is the mean of."""
    over_seeds: bool
    """Whether those are one for each trained agent, or else one for each episode."""
    shares: set[str]
    """The measures that lie from 0 to 1."""
    agents: dict[str, AgentScore]
    costs: dict[str, float]
    """Speed and memory, by heading."""
    frame: Path | None = None
    task: Settings = field(default_factory=dict)
    """The settings that name its task in a comparison."""
    method: Settings = field(default_factory=dict)
    """Those that name its method."""

    @property
    def measures(self) -> list[str]:
        """The names of all that it has a figure or a curve of."""
        points = (point for seed in self.seeds for point in seed.curve)
        return list(dict.fromkeys([*self.estimates, *(name for point in points for name in point.scores)]))

    def seed_scores(self, measure: str) -> list[float]:
        return [seed.scores[measure] for seed in self.seeds if measure in seed.scores]
