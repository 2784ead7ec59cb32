"""A report's tables, each as people read it and as rows for a CSV file."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from simdeck.experiments.bench.tables import with_bounds
from simdeck.experiments.report.aggregates import AGGREGATES, Aggregates, normalised
from simdeck.experiments.report.comparison import Comparison, Task
from simdeck.experiments.report.experiment import RETURN, Experiment
from simdeck.experiments.scores import Estimate, alike_agents, number

_MOST_COLUMNS = 3
"""Of figures with intervals, in one column of a paper."""


class Value(NamedTuple):
    """A number in a table, as text."""

    text: str
    interval: str = ""
    best: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".rstrip()


Rows = list[list[str | Value]]


@dataclass(frozen=True)
class Table:
    """`rows[0]` holds the headings. Names are strings, and numbers `Value`s."""

    name: str
    caption: str
    rows: Rows
    records: list[dict[str, Any]]
    """The rows of the CSV file, which are not rounded."""

    @property
    def numeric_columns(self) -> set[int]:
        return {index for row in self.rows for index, cell in enumerate(row) if isinstance(cell, Value)}

    @property
    def full_caption(self) -> str:
        """For a form that has bold type."""
        has_best = any(isinstance(cell, Value) and cell.best for row in self.rows for cell in row)
        return f"{self.caption} The best mean is bold." if has_best else self.caption

    def narrowed(self, corner: str) -> Self:
        """With rows and columns swapped, if it is too wide and that helps. `corner` then heads the rows."""
        if len(self.rows[0]) <= max(1 + _MOST_COLUMNS, len(self.rows)):
            return self
        swapped = [list(column) for column in zip(*self.rows, strict=True)]
        swapped[0][0] = corner
        return replace(self, rows=swapped)


def main_table(comparison: Comparison, aggregates: Aggregates | None) -> Table:
    """Methods by tasks, on each task's main measure."""
    tasks, methods = comparison.tasks, comparison.methods
    headings = [comparison.heading(task.measure, [task]) for task in tasks]
    is_common = len(set(headings)) == 1
    names = [
        task.name if is_common else f"{task.name}: {each}" for task, each in zip(tasks, headings, strict=True)
    ]
    by_task = [_column(task, task.measure, methods) for task in tasks]
    records = []
    for task in tasks:
        for method, each in task.scored().items():
            for seed in each.seeds:
                score = seed.scores.get(task.measure)
                record = {"task": task.name, "method": method, "seed": seed.number}
                record |= {"measure": task.measure, "score": score}
                if aggregates and score is not None:
                    record["normalised"] = normalised([score], aggregates.bounds[task.name]).item()
                records.append(record | with_bounds({"mean": each.estimates[task.measure]}))
    subject = headings[0] if is_common else "Each task's main measure"
    if len(tasks) == 1:
        subject, names = tasks[0].name, headings
    caption = f"{subject}: means with 95% intervals, {_sizes(tasks)}."
    rows = _rows(methods, dict(zip(names, by_task, strict=True)))
    return Table("main", caption, rows, records).narrowed("task")


def aggregate_tables(aggregates: Aggregates) -> Iterator[Table]:
    """The aggregates of the normalised scores, and the probabilities of improvement."""
    estimates, method = aggregates.estimates, "with 95% intervals from a stratified bootstrap over seeds"
    yield Table(
        "aggregates",
        f"Normalised scores across {len(aggregates.bounds)} tasks, {method}.",
        _rows(estimates, {name: [_of_unit(own[name]) for own in estimates.values()] for name in AGGREGATES}),
        [{"method": name, **with_bounds(own)} for name, own in estimates.items()],
    ).narrowed("")
    if pairs := aggregates.improvements:
        rows: Rows = [[x, y, _of_unit(each)] for (x, y), each in pairs.items()]
        yield Table(
            "improvement",
            f"The probability that a seed of X beats a seed of Y on a random task, {method}.",
            [["X", "Y", "P(X > Y)"], *rows],
            [{"x": x, "y": y, **with_bounds({"probability": each})} for (x, y), each in pairs.items()],
        )


def task_tables(comparison: Comparison, task: Task) -> Iterator[Table]:
    """All of a task's measures; and each agent's, where they do not all share them."""
    experiments = task.scored()
    if not experiments:
        return
    measures = [
        name for name in task.measures if any(name in each.estimates for each in experiments.values())
    ]
    headings = [comparison.heading(name, [task]) for name in measures]
    by_measure = [_column(task, name, experiments) for name in measures]
    caption = f"{task.name}: means with 95% intervals, {_sizes([task])}."
    if task.rewards_differ and task.measure != RETURN:
        caption += " The methods have different rewards, so the returns are only in the CSV file."
    agents = {method: alike_agents(each.agents) for method, each in experiments.items()}
    if all(len(each) == 1 for each in agents.values()):
        caption += " All agents share these figures."
    yield Table(
        f"measures-{task.name}",
        caption,
        _rows(experiments, dict(zip(headings, by_measure, strict=True))),
        [
            {"method": name, "seed": seed.number, **seed.scores}
            for name, each in experiments.items()
            for seed in each.seeds
        ],
    ).narrowed("measure")
    if any(len(each) > 1 for each in agents.values()):
        rows: Rows = [["method", "agent", "policy", *headings]]
        records = []
        for method, alike in agents.items():
            for names, score in alike.items():
                own = {RETURN: score.mean_return, **score.measures}
                values = [rounded_values([own.get(name)], task.is_share(name))[0] for name in measures]
                label = names if score.scored else f"{names} (not scored)"
                rows.append([method, label, score.policy, *values])
                records.append({"method": method, "agent": names, "policy": score.policy, **with_bounds(own)})
        yield Table(f"agents-{task.name}", f"{task.name}, by agent.", rows, records)


def speed_table(comparison: Comparison) -> Table:
    """What each experiment cost."""
    records: list[dict[str, Any]] = [
        {"task": task.name, "method": method, "engine": each.env.get("env.engine", ""), **each.costs}
        for task in comparison.tasks
        for method, each in task.experiments.items()
    ]
    headings = list(dict.fromkeys(name for record in records for name in record))
    cells = [[record.get(name, "") for name in headings] for record in records]
    rows = [[each if isinstance(each, str) else Value(number(each)) for each in row] for row in cells]
    caption = (
        "Steps/s count resets and the policy. The other times are the env's own; p50 is the median step."
    )
    return Table("speed", caption, [list(headings), *rows], records)


def _rows(methods: Iterable[str], columns: Mapping[str, Sequence[str | Value]]) -> Rows:
    return [["method", *columns], *map(list, zip(methods, *columns.values(), strict=True))]


def _column(task: Task, measure: str, methods: Iterable[str]) -> list[str | Value]:
    experiments = map(task.experiments.get, methods)
    estimates = [each.estimates.get(measure) if each else None for each in experiments]
    scores = [task.sign * each.value for each in estimates if each]
    best = task.sign * max(scores) if measure == task.measure and len(set(scores)) > 1 else None
    return rounded_values(estimates, task.is_share(measure), best)


def rounded_values(
    estimates: Sequence[Estimate | None], is_share: bool, best: float | None = None
) -> list[str | Value]:
    """All with the same decimals, which give the largest three digits. A share is in per cent."""
    largest = max((abs(each.value) for each in estimates if each and math.isfinite(each.value)), default=0)
    decimals = max(0, 2 - math.floor(math.log10(largest))) if largest else 0
    values: list[str | Value] = []
    for each in estimates:
        if each is None:
            values.append("")
        elif is_share:  # The bounds are rounded outwards.
            low, high = (round(100 * bound, 6) for bound in each.interval or (0, 0))
            interval = f"[{math.floor(low)}, {math.ceil(high)}]" if each.interval else ""
            values.append(Value(f"{100 * each.value:.1f}", interval, each.value == best))
        else:
            values.append(_rounded(each, decimals)._replace(best=each.value == best))
    return values


def _of_unit(estimate: Estimate) -> Value:
    return _rounded(estimate, 2)


def _rounded(estimate: Estimate, decimals: int) -> Value:
    value, *bounds = (f"{each:z.{decimals}f}" for each in (estimate.value, *(estimate.interval or ())))
    return Value(value, f"[{', '.join(bounds)}]" if bounds else "")


def _sizes(tasks: Iterable[Task]) -> str:
    """What the intervals are over, as in `over 3 seeds`."""
    experiments: list[Experiment] = [each for task in tasks for each in task.scored().values()]
    seeds = _span([len(each.samples[RETURN]) for each in experiments if each.over_seeds])
    episodes = _span([len(each.samples[RETURN]) for each in experiments if not each.over_seeds])
    if seeds and episodes:
        return f"over {seeds} seeds for trained agents and over {episodes} episodes for a single policy"
    return f"over {seeds} seeds" if seeds else f"over {episodes or 0} episodes"


def _span(counts: list[int]) -> str:
    return " to ".join(map(str, sorted({min(counts), max(counts)}))) if counts else ""
