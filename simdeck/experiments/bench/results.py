"""What a suite's results hold. These classes are the format of `results.json`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from simdeck.stored import read_json

FORMAT = 1
RESULTS = "results.json"


class Stored(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Estimate(Stored):
    value: float
    interval: tuple[float, float] | None
    """95%, by the bootstrap over episodes."""


class Episodes(Stored):
    """A value for each episode, seed by seed."""

    returns: list[float]
    lengths: list[int]
    steps_per_second: list[float]
    """Over the time spent in the episode's reset and steps."""
    measures: dict[str, list[float]]


class Measurement(Stored):
    env: str
    engine: str
    seeds: list[int]
    mean_return: Estimate
    iqm_return: Estimate
    mean_length: float
    measures: dict[str, float]
    steps_per_second: float
    reset_ms: float
    """The median."""
    step_ms: dict[str, float]
    """By percentile: `p50`, `p95` and `p99`."""
    peak_memory_mb: float = 0.0
    digest: str
    versions: dict[str, str]
    episodes: Episodes


class CellResult(Stored):
    name: str
    config: str
    policy: str
    matrix: dict[str, str]
    fingerprint: str
    status: Literal["ok", "failed", "unavailable", "pending"]
    cause: str | None = None
    measurement: Measurement | None = None


class Results(Stored):
    format: int = FORMAT
    suite: str
    started: str
    machine: str
    cells: list[CellResult]


def read_results(source: Path) -> Results:
    """From a `results.json`, or from the folder that holds it."""
    path = source / RESULTS if source.is_dir() else source
    return read_json(path, FORMAT, "the results.json of a suite", Results.model_validate)
