"""Says in words which of a sweep's cells did best, and where the seeds are too few to tell."""

import math
from collections.abc import Iterable
from statistics import fmean

from simdeck.experiments.bench.results import CellResult, Measurement
from simdeck.experiments.scores import estimate_text
from simdeck.experiments.statistics import CONFIDENCE, differ

_MOST_NAMED = 8


def ranking_remarks(cells: Iterable[CellResult]) -> list[str]:
    """Sentences on one config. Trained cells with the same policies are ranked, with the baselines."""
    by_policy: dict[str, dict[str, Measurement]] = {}
    baselines: dict[str, Measurement] = {}
    for cell in cells:
        point = matrix_text(cell.matrix)
        if cell.measurement and cell.measurement.trainings:
            by_policy.setdefault(cell.policy, {})[point or cell.policy] = cell.measurement
        elif cell.measurement:
            baselines[f"{cell.policy} at {point}" if point else cell.policy] = cell.measurement
    remarks = [
        (f"With {policy}, " if len(by_policy) > 1 else "") + _ranking(group | baselines) + _choice(group)
        for policy, group in by_policy.items()
        if len(group | baselines) > 1
    ]
    if any(len(each.trainings) == 1 for group in by_policy.values() for each in group.values()):
        remarks.append(
            "One seed is too few to give an interval. Add seeds, and run it into this folder again."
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
    # Any cell might have come first by luck, so the test allows for every pair (Bonferroni).
    confidence = 1 - (1 - CONFIDENCE) / math.comb(len(group), 2)
    behind = [name for name in others if differ(top, group[name].samples().returns, confidence)]
    level = [name for name in others if name not in behind]
    sentences = [f"{best} has the highest mean return."]
    if behind:
        sentences.append(f"It is ahead of {_listed(behind)}, by Welch's t-test at 95% over all pairs.")
    if level:
        sentences.append(f"There are too few seeds to tell it from {_listed(level)}.")
    return " ".join(sentences)


def _choice(trained: dict[str, Measurement]) -> str:
    """The highest of many means flatters its cell. One chosen on other episodes has a figure to publish."""
    evaluated = {name: _last_evaluations(each) for name, each in trained.items()}
    if len(trained) < 2 or not all(evaluated.values()):
        return ""
    chosen = max(evaluated, key=lambda name: fmean(evaluated[name]))
    return (
        f" The trainings' own evaluations choose {chosen}, which earns "
        f"{estimate_text(trained[chosen].mean_return)} on episodes that had no part in that choice."
    )


def _last_evaluations(measurement: Measurement) -> list[float]:
    curves = ([point for point in each.curve if point.kind == "eval"] for each in measurement.trainings)
    return [curve[-1].mean_return for curve in curves if curve]


def _listed(names: list[str]) -> str:
    more = f"; and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + more
