"""Says in words which method did best on a task, and where the seeds are too few to tell."""

import math
from statistics import fmean

from simdeck.experiments.report.comparison import Task
from simdeck.experiments.report.experiment import CONFIG, Experiment
from simdeck.experiments.report.tables import rounded_values
from simdeck.experiments.statistics import CONFIDENCE, differ

_MOST_NAMED = 8


def ranking_remarks(task: Task) -> list[str]:
    """Sentences on a task that has trained agents. They are ranked together with the baselines."""
    trained = {name: each for name, each in task.scored().items() if each.over_seeds}
    remarks = [_ranking(task) + _choice(task, trained)] if trained and len(task.scored()) > 1 else []
    if any(len(each.seeds) == 1 for each in trained.values()):
        remarks.append("One seed is too few to give an interval. Train with more seeds.")
    return remarks


def _ranking(task: Task) -> str:
    samples = {name: each.samples[task.measure] for name, each in task.scored().items()}
    best, *others = sorted(samples, key=lambda name: -task.sign * fmean(samples[name]))
    # Any method might have come first by luck, so the test allows for every pair (Bonferroni).
    confidence = 1 - (1 - CONFIDENCE) / math.comb(len(samples), 2)
    behind = [name for name in others if differ(samples[best], samples[name], confidence)]
    level = [name for name in others if name not in behind]
    sentences = [f"{best} has the {'highest' if task.sign > 0 else 'lowest'} mean."]
    if behind:
        sentences.append(f"It is ahead of {_listed(behind)}, by Welch's t-test at 95% over all pairs.")
    if level:
        sentences.append(f"There are too few seeds to tell it from {_listed(level)}.")
    return " ".join(sentences)


def _choice(task: Task, trained: dict[str, Experiment]) -> str:
    """The best of many means flatters its method. One chosen on other episodes has a figure to publish."""
    evaluated = {name: _last_evaluations(each, task.measure) for name, each in trained.items()}
    measured_afresh = all(CONFIG in each.settings for each in trained.values())  # Only a suite does that.
    if len(trained) < 2 or not all(evaluated.values()) or not measured_afresh:
        return ""
    chosen = max(evaluated, key=lambda name: task.sign * fmean(evaluated[name]))
    (score,) = rounded_values([trained[chosen].estimates[task.measure]], task.is_share(task.measure))
    return (
        f" The trainings' own evaluations choose {chosen}, which scores {score} on episodes that had no part "
        "in that choice."
    )


def _last_evaluations(experiment: Experiment, measure: str) -> list[float]:
    curves = ([each.scores for each in seed.curve if each.kind == "eval"] for seed in experiment.seeds)
    return [curve[-1][measure] for curve in curves if curve and measure in curve[-1]]


def _listed(names: list[str]) -> str:
    more = f"; and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + more
