import numpy as np
import pytest

from simdeck.experiments.statistics import (
    bootstrap_interval,
    differ,
    interquartile_mean,
    mean_interval,
    measure_interval,
    t_coverage,
)


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert interquartile_mean(np.array([1000.0, 1, 2, 3, 4, 5, 6, -1000])) == 3.5
    assert interquartile_mean(np.array([7.0])) == 7


def test_the_interval_of_a_mean_is_about_two_standard_errors_each_way():
    values = np.random.default_rng(1).normal(5, 2, 400)
    low, high = bootstrap_interval(values, np.mean)
    assert (low + high) / 2 == pytest.approx(values.mean(), abs=0.02)
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.1)


def test_one_episode_has_no_interval():
    assert bootstrap_interval(np.array([1.0]), np.mean) is None


def test_samples_differ_where_the_t_table_says():
    # Both have a standard error of 1/sqrt(2), so t is the shift, with 8 degrees of freedom: 3.355 at 99%.
    sample = np.array([-2.0, -1, 0, 1, 2])
    assert not differ(sample, sample + 3.3)
    assert differ(sample, sample + 3.4)


def test_samples_without_spread_differ_unless_they_are_equal():
    assert differ([1, 1], [2, 2])
    assert not differ([1, 1], [1, 1])
    assert not differ([1], [100])


@pytest.mark.parametrize(
    ("freedom", "t", "coverage"),
    [(1, 63.6567, 0.99), (2, 4.30265, 0.95), (8, 3.35539, 0.99), (30, 2.04227, 0.95), (1e7, 2.57583, 0.99)],
)
def test_the_t_distribution_agrees_with_the_printed_table(freedom, t, coverage):
    assert t_coverage(t, freedom) == pytest.approx(coverage, abs=1e-6)
    assert t_coverage(1e9, freedom) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(("wins", "games", "interval"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611))])
def test_a_rate_has_wilsons_interval(wins, games, interval):
    # The examples are Newcombe's, in Statistics in Medicine 17 (1998).
    assert measure_interval((np.arange(games) < wins).astype(float)) == pytest.approx(interval, abs=1e-4)


def test_a_large_samples_interval_is_the_bootstraps():
    values = np.random.default_rng(1).exponential(2, 10_000)
    assert mean_interval(values) == pytest.approx(bootstrap_interval(values, np.mean), abs=0.003)
