"""How experiments become tasks, methods, verdicts and lines."""

import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.experiments.report.curves import learning_curve, lines_along, numeric_settings, smoothed
from simdeck.experiments.report.figures import curve_plots
from simdeck.experiments.report.plots import paper_style
from simdeck.experiments.report.ranking import ranking_remarks
from tests.experiments.report.support import compared, experiment, on_maps

RATE = "train.hyperparameters.learning_rate"


def layout(*experiments, **options):
    return {task.name: list(task.experiments) for task in compared(*experiments, **options).tasks}


def at_rate(rate, returns, curves=None, kind="train"):
    return experiment(returns, {RATE: rate}, curves=curves, kind=kind)


def remarks(*experiments, **options):
    (task,) = compared(*experiments, **options).tasks
    return ranking_remarks(task)


def ablation(measure):
    return [
        experiment([0, 1], {"config": name}, {"env.crash_penalty": penalty}, measure=measure, policy=policy)
        for name, penalty in (("full", "40"), ("lenient", "0"))
        for policy in ("trained", "scripted")
    ]


def test_configs_that_differ_in_their_reward_are_methods_on_one_task_with_one_baseline():
    assert layout(*ablation("won")) == {"toy": ["full", "scripted", "lenient"]}
    assert compared(*ablation("won")).tasks[0].measures == ["won"]


def test_where_only_returns_can_be_compared_another_reward_is_another_task():
    assert layout(*ablation("return")) == {name: ["trained", "scripted"] for name in ("full", "lenient")}


def test_a_setting_that_follows_the_task_is_no_part_of_the_method():
    experiments = [
        experiment(
            [1], {"train.steps": steps, "train.algorithm": name, "train.gamma": gamma}, {"env.map": task}
        )
        for task, steps in (("3m", "100"), ("MMM", "900"))
        for name, gamma in (("mappo", "0.9"), ("qmix", "0.99"))
    ]
    assert layout(*experiments) == {"3m": ["mappo", "qmix"], "MMM": ["mappo", "qmix"]}
    by_algorithm = {name: ["steps=100", "steps=900"] for name in ("mappo", "qmix")}
    assert layout(*experiments, tasks_by=["train.algorithm"]) == by_algorithm


def test_tasks_that_the_user_merges_stay_apart_as_methods():
    experiments = [
        experiment([score], env={"env.engine": name}) for name, score in (("native", 1), ("real", 2))
    ]
    assert layout(*experiments, tasks_by=["env.type"]) == {"toy": ["native", "real"]}


def test_names_are_whole_where_short_ones_would_be_equal():
    files = [experiment([1], {"env.features": f"/{each}/mine.py:f"}) for each in "ab"]
    assert layout(*files)["c"] == [f"policy=trained, env.features=/{each}/mine.py:f" for each in "ab"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "wonn"}, "--measure: these folders have no wonn.*won"),
        ({"tasks_by": ["env.mapp"]}, "did you mean env.map"),
        ({"names": {"c": "x"}}, "--name: these folders have no c"),
        ({"names": {"a": "b"}}, "two methods of map0"),
        ({"names": {"map0": "map1"}}, "two tasks"),
        ({"bounds": {"map7": (0, 1)}}, "--bounds: these folders have no map7"),
    ],
)
def test_an_option_that_names_nothing_is_refused(options, message):
    experiments = [
        each
        for task in on_maps({"a": [[0, 1]], "b": [[1, 1]]}, "won").tasks
        for each in task.experiments.values()
    ]
    with pytest.raises(ConfigError, match=message):
        compared(*experiments, **options)


def test_the_report_says_which_methods_the_seeds_can_tell_apart():
    # Standard errors are 1/sqrt(3) each. With 4 degrees of freedom and three pairs, t is 3.96: a gap of 3.23.
    rates = [at_rate("1", [5.7, 6.7, 7.7]), at_rate("2", [9, 10, 11]), at_rate("3", [5.8, 6.8, 7.8])]
    (ranking,) = remarks(*rates)
    assert ranking.startswith("learning_rate=2 has the highest mean. It is ahead of learning_rate=1,")
    assert ranking.endswith("too few seeds to tell it from learning_rate=3.")
    assert remarks(*rates, measure="return", minimise=True)[0].startswith("learning_rate=1 has the lowest")
    assert remarks(at_rate("1", [1, 2, 3, 4, 5])) == []
    assert remarks(at_rate("1", [1]))[0].startswith("One seed is too few")


def test_a_baseline_that_beats_every_agent_is_named_first():
    (ranking,) = remarks(at_rate("1", [8, 9, 10]), experiment([23, 24, 25], policy="random"))
    assert ranking.startswith("random has the highest mean. It is ahead of trained,")


def test_the_winner_is_chosen_by_the_evaluations_and_given_with_its_measured_return():
    lucky = at_rate("1", [8, 10], [[(0, 9), (9, 1)]] * 2, "eval")
    (ranking,) = remarks(lucky, at_rate("2", [5, 7], [[(0, 0), (9, 6)]] * 2, "eval"))
    assert "evaluations choose learning_rate=2, which scores 6.00 [5.00, 7.00]" in ranking


def test_a_curves_band_spans_the_seeds_where_all_have_points():
    line = learning_curve(
        at_rate("1", [0, 0], [[(0, 0), (100, 10)], [(50, 15), (200, 30)]]), "train", "return", 0
    )
    expected = [(x, y, y - 63.531, y + 63.531) for x, y in ((50, 10), (100, 15))]
    assert np.transpose(line) == pytest.approx(np.array(expected), abs=1e-3)


def test_smoothing_spreads_a_spike_and_leaves_a_slope_and_its_ends():
    x = np.arange(11.0)
    assert smoothed(x, 3.0 * (x == 5), 0.2).tolist() == [0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0]
    assert smoothed(x, 2 * x, 0.6) == pytest.approx(2 * x)


def test_a_curve_is_drawn_in_per_cent_with_the_baselines_level():
    trained = experiment([0.5, 0.5], measure="won", curves=[[(0, 0.0), (10, 0.5)]] * 2)
    with paper_style():
        (plot,) = curve_plots(
            compared(trained, experiment([0, 0, 0, 1], measure="won", policy="_mine")), main=True
        )
    curve, level = plot.figure.axes[0].lines
    assert (plot.name, list(curve.get_ydata()), list(level.get_ydata())) == (
        "training-won",
        [0, 50],
        [25, 25],
    )
    assert [text.get_text() for text in plot.figure.legends[0].texts] == ["trained", "_mine"]


def test_a_numeric_setting_is_plotted_in_order_and_in_logarithms_if_it_spans_decades():
    rates = compared(at_rate("100", [5, 7]), at_rate("1", [1, 3]), at_rate("10", [2, 4]))
    ((key, experiments),) = numeric_settings(rates)
    line = lines_along(key, experiments, "return")["c"]["trained"]
    assert np.transpose(line).tolist() == [[1, 2, 1, 3], [10, 3, 2, 4], [100, 6, 5, 7]]
    assert next(curve_plots(rates, main=True)).figure.axes[0].get_xscale() == "log"
    assert not list(numeric_settings(compared(at_rate("fast", [1]), at_rate("slow", [2]))))
