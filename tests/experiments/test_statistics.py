import numpy as np
import pytest
from scipy import stats

from simdeck.experiments.statistics import (
    differ,
    interquartile_interval,
    interquartile_mean,
    mean_interval,
    share_interval,
)

SIZES = (3, 4, 5, 8, 10, 20, 50, 100)
# Each kind: its interval, what draws values of a shape, and the true figure.
KINDS = {
    "mean": (mean_interval, lambda random, shape: random.normal(size=shape), 0),
    "interquartile mean": (interquartile_interval, lambda random, shape: random.normal(size=shape), 0),
    "route completed or cut short": (
        share_interval,
        lambda random, shape: np.where(random.random(shape) < 0.8, 1, random.random(shape)),
        0.9,
    ),
    "share of many trips": (share_interval, lambda random, shape: random.beta(8, 2, shape), 0.8),
    "wins of unlike agents": (
        lambda values: share_interval(values, trials=20 * len(values)),
        lambda random, shape: random.binomial(20, random.beta(2, 1, shape)) / 20,
        2 / 3,
    ),
    "wins of good agents": (
        lambda values: share_interval(values, trials=10 * len(values)),
        lambda random, shape: random.binomial(10, random.beta(19, 1, shape)) / 10,
        0.95,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_cover_the_true_figure(kind):
    interval, draw, truth = KINDS[kind]
    random = np.random.default_rng(0)
    covered = [
        np.mean([low <= truth <= high for low, high in map(interval, draw(random, (4000, size)))])
        for size in SIZES
    ]
    assert min(covered) >= 0.93, covered


@pytest.mark.parametrize("games", SIZES)
def test_a_win_rates_interval_covers_every_true_rate(games):
    wins, rates = np.arange(games + 1), np.linspace(0, 1, 501)[:, None]
    low, high = np.transpose([share_interval(1.0 * (np.arange(games) < each), games) for each in wins])
    assert (stats.binom.pmf(wins, games, rates) * ((low <= rates) & (rates <= high))).sum(1).min() >= 0.95


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert interquartile_mean(np.array([1000.0, 1, 2, 3, 4, 5, 6, -1000])) == 3.5
    assert interquartile_mean(np.array([7.0])) == 7


def test_the_interval_of_a_mean_is_as_the_t_table_says():
    assert mean_interval(np.array([-2.0, -1, 0, 1, 2])) == pytest.approx((-1.963, 1.963), abs=1e-3)


@pytest.mark.parametrize("interval", [mean_interval, share_interval, interquartile_interval])
def test_one_episode_has_no_interval(interval):
    assert interval(np.array([1.0])) is None


def test_samples_differ_where_the_t_table_says():
    # Both have a standard error of 1/sqrt(2), so t is the shift, with 8 degrees of freedom: 3.355 at 99%.
    sample = np.array([-2.0, -1, 0, 1, 2])
    assert not differ(sample, sample + 3.3)
    assert differ(sample, sample + 3.4)


def test_samples_without_spread_differ_unless_they_are_equal():
    assert differ([1, 1], [2, 2])
    assert not differ([1, 1], [1, 1])
    assert not differ([1], [100])


@pytest.mark.parametrize(("wins", "games", "interval"), [(81, 263, (0.2527, 0.3676)), (0, 20, (0, 0.1684))])
def test_a_rate_has_clopper_and_pearsons_interval(wins, games, interval):
    # The examples are Newcombe's, in Statistics in Medicine 17 (1998).
    assert share_interval(1.0 * (np.arange(games) < wins), games) == pytest.approx(interval, abs=1e-4)
