import numpy as np
import pytest

from simdeck.experiments.bench.statistics import bootstrap_interval, differ, interquartile_mean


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
