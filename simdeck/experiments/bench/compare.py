"""What changed between two sets of results, beyond noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from simdeck.config.named_files import changed_files
from simdeck.errors import ConfigError
from simdeck.experiments.bench.results import CellResult, Measurement, Results
from simdeck.experiments.bench.suite import Suite
from simdeck.experiments.scores import number
from simdeck.experiments.statistics import differ

DEFAULT_TOLERANCE = 0.25
_OF_THE_TASK = ("imports", "env", "wrappers", "vector", "train.eval")

Verdict = Literal["better", "worse", "changed"]


@dataclass(frozen=True)
class Change:
    """One figure of one cell that has moved, with its two values as text."""

    cell: str
    figure: str
    old: str
    new: str
    verdict: Verdict


def require_same_tasks(old: Results, suite: Suite) -> None:
    """Refuse to compare returns across an edit to the files of an env, a wrapper or a reward."""
    before = {cell.name: cell for cell in old.cells if cell.checked_status == "ok"}
    for cell in suite.cells:
        if (was := before.get(cell.name)) is None:
            continue
        files = {key: each for key, each in (was.files or {}).items() if key.startswith(_OF_THE_TASK)}
        if changes := changed_files(files, cell.files):
            raise ConfigError(
                f"--compare: since the cell {cell.name} was measured, {'; '.join(changes)}. The figures "
                "would be of two tasks; to set those side by side, make them two cells of one suite"
            )


def compare(old: Results, new: Results, tolerance: float = DEFAULT_TOLERANCE) -> list[Change]:
    """The changes from `old` to `new`, with cells matched by name.

    Speed and memory must move by more than the share `tolerance`, since machines drift between runs.
    """
    before, after = ({cell.name: cell for cell in each.cells} for each in (old, new))
    return [
        change
        for name in after | before
        for change in _cell(name, before.get(name), after.get(name), tolerance)
    ]


def _cell(name: str, old: CellResult | None, new: CellResult | None, tolerance: float) -> Iterator[Change]:
    before, after = (cell.checked_status if cell else "absent" for cell in (old, new))
    if before != after:
        verdict: Verdict = "changed"
        if before == "ok":
            verdict = "worse"
        elif after == "ok" and old:
            verdict = "better"
        yield Change(name, "status", before, after, verdict)
    elif after == "ok" and old and new and old.measurement and new.measurement:
        for key, digest in (new.files or {}).items():
            if (earlier := (old.files or {}).get(key, digest)) != digest:
                yield Change(name, f"the file of {key}", earlier[:8], digest[:8], "changed")
        for figure, was, now, sign in _moved(old.measurement, new.measurement, tolerance):
            verdict = "better" if sign * (now - was) > 0 else "worse"
            yield Change(name, figure, number(was), number(now), verdict if sign else "changed")
        if old.task and new.task and old.task != new.task:
            yield Change(name, "the config's env or wrappers", old.task[:8], new.task[:8], "changed")


def _moved(old: Measurement, new: Measurement, tolerance: float) -> Iterator[tuple[str, float, float, int]]:
    """Each figure with its two values, and 1 if more is better, -1 if less is, or 0 if that is not known."""

    def drifted(was: float, now: float) -> bool:
        return max(was, now) > (1 + tolerance) * min(was, now)

    before, after = old.samples(), new.samples()
    if differ(before.returns, after.returns):
        yield "mean return", old.mean_return.value, new.mean_return.value, 1
    for agent, values in after.agent_returns.items():
        if differ(before.agent_returns.get(agent, []), values):
            was, now = old.agents[agent].mean_return, new.agents[agent].mean_return
            yield f"{agent} return", was.value, now.value, 0
    if differ(before.lengths, after.lengths):
        yield "length", old.mean_length, new.mean_length, 0
    for name, values in after.measures.items():
        if differ(before.measures.get(name, []), values):
            yield name, old.measures[name], new.measures[name], 0
    speeds = old.episodes.steps_per_second, new.episodes.steps_per_second
    if drifted(old.steps_per_second, new.steps_per_second) and differ(*speeds):
        yield "steps/s", old.steps_per_second, new.steps_per_second, 1
    if drifted(old.peak_memory_mb, new.peak_memory_mb):
        yield "peak MB", old.peak_memory_mb, new.peak_memory_mb, -1
