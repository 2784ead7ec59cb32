"""What is kept of a finished episode."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from simdeck.experiments.journal import Journal
from simdeck.stored import MIB, Format

EPISODES = "episodes.jsonl"
EPISODE_FORMAT = Format("an episode of a run", max_bytes=1024 * MIB)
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


def to_line(result: EpisodeResult) -> dict[str, Any]:
    """What a line of `episodes.jsonl` holds."""
    named = {("return" if name == "raw_return" else name): value for name, value in vars(result).items()}
    given = {name: value for name, value in named.items() if value is not None}
    return {"format": EPISODE_FORMAT.number, **given}


def from_line(line: dict[str, Any]) -> EpisodeResult:
    known = {each.name: line[each.name] for each in fields(EpisodeResult) if each.name in line}
    # Older releases wrote null for a return that was not finite.
    raw_return = float("nan") if line["return"] is None else float(line["return"])
    known |= {"agent_returns": known.get("agent_returns"), "raw_return": raw_return}
    return EpisodeResult(**known)


def read_episodes(run_folder: Path) -> list[EpisodeResult]:
    """The episodes that a run has finished."""
    return Journal(run_folder / EPISODES, EPISODE_FORMAT).read(from_line)


def video_path(run_folder: Path, episode: int) -> Path:
    return run_folder / VIDEOS / f"episode-{episode:04}.mp4"
