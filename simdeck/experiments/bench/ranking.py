"""Says in words which of a sweep's cells did best, and where the seeds are too few to tell."""

from collections.abc import Iterable

from simdeck.experiments.bench.results import CellResult, Measurement
from simdeck.experiments.statistics import differ

# From fewer values, a bootstrap interval is so narrow that it misses the true mean one time in five or more.
ENOUGH_SEEDS = 5
_MOST_NAMED = 8


def ranking_remarks(cells: Iterable[CellResult]) -> list[str]:
    """Sentences on the trained cells of one config. Only cells that played the same policies are ranked."""
    by_policy: dict[str, dict[str, Measurement]] = {}
    for cell in cells:
        if cell.measurement and cell.measurement.trainings:
            by_policy.setdefault(cell.policy, {})[matrix_text(cell.matrix)] = cell.measurement
    if not by_policy:
        return []
    remarks = [
        (f"With {policy}, " if len(by_policy) > 1 else "") + _ranking(group)
        for policy, group in by_policy.items()
        if len(group) > 1
    ]
    seeds = min(len(each.trainings) for group in by_policy.values() for each in group.values())
    if seeds < ENOUGH_SEEDS:
        flaw = "One seed is too few to give" if seeds == 1 else f"{seeds} seeds are too few to trust"
        remarks.append(
            f"{flaw} an interval. Add seeds, {ENOUGH_SEEDS} at the least, and run it into this folder again."
        )
    return remarks


def matrix_text(matrix: dict[str, str]) -> str:
    """A point of the matrix, with each key cut to its last part where that tells them apart."""
    names = [key.rpartition(".")[2] for key in matrix]
    keys = names if len(set(names)) == len(names) else list(matrix)
    return ", ".join(f"{key}={value}" for key, value in zip(keys, matrix.values(), strict=True))


def _ranking(group: dict[str, Measurement]) -> str:
    best, *others = sorted(group, key=lambda name: -group[name].mean_return.value)
    top = group[best].samples().returns
    behind = [name for name in others if differ(top, group[name].samples().returns, confidence=0.95)]
    level = [name for name in others if name not in behind]
    sentences = [f"{best} has the highest mean return."]
    if behind:
        sentences.append(f"It is ahead of {_listed(behind)}, by Welch's t-test over the seeds at 95%.")
    if level:
        sentences.append(f"There are too few seeds to tell it from {_listed(level)}.")
    return " ".join(sentences)


def _listed(names: list[str]) -> str:
    more = f"; and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + more
