"""The figures across tasks, against rliable and against arithmetic."""

import numpy as np
import pytest

from simdeck.experiments.report.aggregates import aggregate
from tests.experiments.report.support import compared, experiment, on_maps


@pytest.mark.rliable
@pytest.mark.parametrize(("seeds", "tasks"), [(10, 7), (5, 3)])
def test_the_aggregates_and_their_intervals_are_rliables(seeds, tasks):
    from rliable import library, metrics

    random = np.random.default_rng(seeds)
    levels = random.uniform(20, 110, tasks)
    # Whole numbers, so that there are ties. Some lie above the bound, which the optimality gap clips.
    raw = {
        "a": random.normal(levels, 15, (seeds, tasks)).round(),
        "b": random.normal(levels - 8, 10, (seeds + 2, tasks)).round(),
    }
    ours = aggregate(on_maps(raw, bounds={f"map{number}": (10, 100) for number in range(tasks)}))
    scores = {method: (each - 10) / 90 for method, each in raw.items()}
    np.random.seed(0)  # rliable resamples with numpy's global generator.
    theirs = (
        metrics.aggregate_iqm,
        metrics.aggregate_median,
        metrics.aggregate_mean,
        metrics.aggregate_optimality_gap,
    )

    values, bounds = library.get_interval_estimates(
        scores, lambda x: np.array([each(x) for each in theirs]), reps=3000
    )
    for method, own in ours.estimates.items():
        assert [each.value for each in own.values()] == pytest.approx(values[method], abs=1e-12)
        for each, (low, high) in zip(own.values(), bounds[method].T, strict=True):
            assert each.interval == pytest.approx((low, high), abs=0.07 * (high - low))

    pair = {"a, b": (scores["a"], scores["b"])}
    values, bounds = library.get_interval_estimates(pair, metrics.probability_of_improvement, reps=1000)
    low, high = bounds["a, b"].ravel()
    assert ours.improvements["a", "b"].value == pytest.approx(values["a, b"], abs=1e-12)
    assert ours.improvements["a", "b"].interval == pytest.approx((low, high), abs=0.07 * (high - low))

    thresholds, profiles = ours.profiles()
    values, bounds = library.create_performance_profile(scores, thresholds, reps=1000)
    for method, (shares, own) in profiles.items():
        assert shares == pytest.approx(values[method], abs=1e-12)
        assert own == pytest.approx(bounds[method], abs=1.01 / scores[method].size)  # One score more or less.


def test_returns_are_scaled_from_the_worst_seed_to_the_best_and_shares_are_left_as_they_are():
    raw = {"a": [[0.2, 0.5], [0.4, 0.5]], "b": [[0.6, 0.5], [0.3, 0.5]]}
    by_return, by_wins = aggregate(on_maps(raw)), aggregate(on_maps(raw, "won"))
    assert np.array(by_return.scores["a"]) == pytest.approx(np.array([[0, 0.5], [1, 1]]))
    assert np.array(by_wins.scores["a"]) == pytest.approx(np.array([[0.2, 0.4], [0.5, 0.5]]))
    # On the first map b wins three of four pairs, and on the second all are ties.
    assert by_wins.improvements["b", "a"].value == (0.75 + 0.5) / 2


def test_under_minimise_the_lowest_score_is_the_best():
    experiments = [
        experiment([cost], {"train.algorithm": name}, {"env.map": task}, measure="cost")
        for name, cost in (("cheap", 1), ("dear", 5))
        for task in "ab"
    ]
    least = aggregate(compared(*experiments, measure="cost", minimise=True))
    assert [(each["IQM"].value, each["IQM"].interval) for each in least.estimates.values()] == [
        (1, None),
        (0, None),
    ]


def test_a_method_that_lacks_a_task_is_left_out():
    assert list(aggregate(on_maps({"both": [[1, 2]], "one": [[3]]})).scores) == ["both"]
