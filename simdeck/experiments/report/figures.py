"""Which figures a report has, and what each shows."""

from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.figure import Figure

from simdeck.experiments.report.aggregates import AGGREGATES, MOST_METHODS, Aggregates
from simdeck.experiments.report.comparison import Comparison, Task, grouped
from simdeck.experiments.report.curves import Line, Panels, learning_curve, lines_along, numeric_settings
from simdeck.experiments.report.experiment import Kind
from simdeck.experiments.report.plots import Dots, dot_plot, line_plot

MOST_TASKS = 30
_CURVES: dict[Kind, tuple[str, str]] = {
    "eval": ("evaluation", "in evaluations during training"),
    "train": ("training", "in the training's own episodes"),
}


class Plot(NamedTuple):
    """A figure, with its file's name and its caption."""

    name: str
    caption: str
    figure: Figure


def can_be_drawn(comparison: Comparison) -> bool:
    return len(comparison.methods) <= MOST_METHODS and len(comparison.tasks) <= MOST_TASKS


def score_plots(comparison: Comparison) -> Iterator[Plot]:
    """The main table as a figure."""
    tasks = [task for task in comparison.tasks if task.scored()]
    headings = {task.name: comparison.heading(task.measure, [task]) for task in tasks}
    is_common = len(set(headings.values())) == 1
    titles = {name: name if is_common else f"{name}: {heading}" for name, heading in headings.items()}
    panels = {
        titles[task.name]: {
            method: Dots(
                each.estimates[task.measure], each.seed_scores(task.measure) if each.over_seeds else ()
            )
            for method, each in task.scored().items()
        }
        for task in tasks
    }
    if panels:
        shares = [titles[task.name] for task in tasks if task.is_share(task.measure)]
        x_label = headings[tasks[0].name] if is_common else ""
        caption = "Means with their 95% intervals. A dot is the agent that one seed trained."
        yield Plot("scores", caption, dot_plot(panels, comparison.methods, x_label, shares=shares))


def aggregate_plots(comparison: Comparison, aggregates: Aggregates) -> Iterator[Plot]:
    """The aggregates, the probabilities of improvement and the performance profiles."""
    methods, estimates = comparison.methods, aggregates.estimates
    panels = {name: {method: Dots(own[name]) for method, own in estimates.items()} for name in AGGREGATES}
    caption = "Aggregates across tasks, with 95% intervals. A lower optimality gap is better."
    yield Plot("aggregates", caption, dot_plot(panels, methods, "normalised score"))
    if pairs := {f"{x} > {y}": Dots(each) for (x, y), each in aggregates.improvements.items()}:
        x_label = "probability of improvement (%)"
        caption = "The probability that one method's seed beats another's on a random task."
        figure = dot_plot({"": pairs}, list(pairs), x_label, shares=[""], reference=50)
        yield Plot("improvement", caption, figure)
    thresholds, profiles = aggregates.profiles()
    lines = {
        method: Line(thresholds, shares, *((shares, shares) if bounds is None else bounds))
        for method, (shares, bounds) in profiles.items()
    }
    figure = line_plot(
        {"": lines}, methods, "normalised score τ", "seeds with a score > τ (%)", is_share=True
    )
    yield Plot("profiles", "Performance profiles over all tasks and seeds, with 95% bands.", figure)


def curve_plots(comparison: Comparison, *, main: bool) -> Iterator[Plot]:
    """Learning curves and scores along numeric settings: of the tasks' main measures, or of their others."""
    wanted = [
        (name, task) for task in comparison.tasks for name in task.measures if (name == task.measure) is main
    ]
    for pairs in grouped(wanted, lambda pair: pair[0]):
        measure, tasks = pairs[0][0], [task for _, task in pairs]
        for kind in _CURVES:
            yield from _learning_curves(comparison, tasks, kind, measure)
        own = {each for task in tasks for each in task.experiments.values()}
        for key, experiments in numeric_settings(comparison):
            if panels := lines_along(key, [each for each in experiments if each in own], measure):
                yield from _along(comparison, tasks, key, measure, panels)


def _learning_curves(comparison: Comparison, tasks: list[Task], kind: Kind, measure: str) -> Iterator[Plot]:
    options, panels, baselines = comparison.options, Panels(), {}
    for task in tasks:
        curves = {
            name: learning_curve(each, kind, measure, options.smooth)
            for name, each in task.experiments.items()
        }
        if lines := {name: line for name, line in curves.items() if line}:
            panels[task.name] = lines
            levels = {
                name: each.estimates.get(measure)
                for name, each in task.experiments.items()
                if name not in lines
            }
            baselines[task.name] = {name: each.value for name, each in levels.items() if each}
    if panels:
        name, where = _CURVES[kind]
        heading, is_share = comparison.heading(measure, tasks), all(task.is_share(measure) for task in tasks)
        x_label = "steps" if options.over == "steps" else "seconds of training"
        figure = line_plot(
            panels, comparison.methods, x_label, heading, is_share=is_share, baselines=baselines
        )
        caption = f"{heading} {where}: the mean over seeds with its 95% band"
        caption += f", averaged over {options.smooth:.0%} of the axis." if options.smooth else "."
        if any(baselines.values()):
            caption += " A dashed level is a baseline, as it was measured."
        yield Plot(f"{name}-{measure}", caption, figure)


def _along(
    comparison: Comparison, tasks: list[Task], key: str, measure: str, panels: Panels
) -> Iterator[Plot]:
    lines = list(dict.fromkeys(name for own in panels.values() for name in own))
    if len(lines) <= MOST_METHODS and len(panels) <= MOST_TASKS:
        heading, short = comparison.heading(measure, tasks), key.rpartition(".")[2]
        is_share = all(task.is_share(measure) for task in tasks)
        figure = line_plot(panels, lines, short, heading, is_share=is_share)
        yield Plot(f"{measure}-by-{short}", f"{heading} against {key}, with 95% bands.", figure)
