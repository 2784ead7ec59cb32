"""What is kept of a finished episode."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

VIDEOS = "videos"


@dataclass(frozen=True)
class Timing:
    """The seconds that the env took, where it runs. Envs that are stepped together share a step's equally."""

    reset_s: float
    steps_s: "array[float]"


@dataclass(frozen=True)
class EpisodeResult:
    """What is kept of a finished episode. The fields by agent are None for a single-agent env."""

    episode: int
    seed: int
    steps: int
    raw_return: float
    """The mean over the scored agents."""
    agent_returns: dict[str, float] | None
    truncated: bool
    choice: dict[str, Any]
    measures: dict[str, float]
    """Each is the mean over the scored agents that report it."""
    digest: str
    timing: Timing | None = field(default=None, compare=False)
    agent_measures: dict[str, dict[str, float]] | None = None
    scored_agents: list[str] | None = None


def columns(rows: Iterable[dict[str, float]]) -> dict[str, list[float]]:
    """For each name, its values in the rows that have it."""
    found: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            found.setdefault(name, []).append(value)
    return found
