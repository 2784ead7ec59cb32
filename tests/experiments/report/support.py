"""Experiments with chosen scores, for tests that need no folder."""

from statistics import fmean

from simdeck.experiments.report import ReportOptions
from simdeck.experiments.report.comparison import compare
from simdeck.experiments.report.experiment import Experiment, Point, Seed
from simdeck.experiments.scores import Estimate


def experiment(
    scores, settings=None, env=None, *, measure="return", curves=None, kind="train", policy="trained"
):
    """One score for each seed; or for each episode, if the policy is not `trained`."""
    points = [[Point(kind, x, {measure: y}) for x, y in curve] for curve in curves or [()] * len(scores)]
    estimate = Estimate(value=fmean(scores), interval=(min(scores), max(scores)))
    return Experiment(
        settings={"policy": policy, "config": "c", **(settings or {})},
        env={"env.type": "toy", **(env or {})},
        seeds=[Seed(number, {measure: score}, points[number]) for number, score in enumerate(scores)],
        estimates={"return": estimate, measure: estimate},
        samples={"return": list(scores), measure: list(scores)},
        over_seeds=policy == "trained",
        shares={"won"},
        agents={},
        costs={},
    )


def compared(*experiments, **options):
    return compare(experiments, ReportOptions(**options))


def on_maps(scores_by_method, measure="return", **options):
    """Each method's scores have a row for each seed and a column for each map, as rliable takes them."""
    experiments = [
        experiment(column, {"train.algorithm": method}, {"env.map": f"map{number}"}, measure=measure)
        for method, scores in scores_by_method.items()
        for number, column in enumerate(zip(*scores, strict=True))
    ]
    return compared(*experiments, **options)
