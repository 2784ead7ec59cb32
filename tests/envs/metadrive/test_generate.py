"""The native map generator against MetaDrive's, and the cache of maps."""

import hashlib

import numpy as np
import pytest

from benchmarks.agreement.metadrive_maps import default_spec, differences, real_generator, varied_spec
from simdeck import ConfigError
from simdeck.driving.cache import RecentCache
from simdeck.envs.metadrive.maps.budget import SearchBudget
from simdeck.envs.metadrive.maps.generate import generate_network
from simdeck.envs.metadrive.maps.layout import Layout
from simdeck.envs.metadrive.seeding import Draws, MapSpec


def assert_equal_to_metadrives(specs):
    with real_generator() as real:
        for spec in specs:
            assert differences(generate_network(spec), real(spec)) == [], spec


def test_every_kind_of_block_and_accident_is_laid_as_metadrive_lays_it():
    assert_equal_to_metadrives(
        [
            MapSpec(2**31 - 1, "CrRSXTO", 2, 3.3, 50, accident_prob=1),
            MapSpec(5, "TRrOCS", 1, 4.4, 55, accident_prob=1, mend_ramps=True),
        ]
    )


@pytest.mark.slow
def test_random_maps_equal_metadrives():
    assert_equal_to_metadrives([make(seed) for make in (default_spec, varied_spec) for seed in range(12)])


@pytest.mark.slow
def test_a_search_that_must_go_back_ends_where_metadrives_does(monkeypatch):
    spec, crosses, verdicts = MapSpec(1, "CCCCCCC", 3, 3.5, 50, 0), Layout.crosses, []
    monkeypatch.setattr(Layout, "crosses", lambda *args: verdicts.append(crosses(*args)) or verdicts[-1])
    assert_equal_to_metadrives([spec])
    assert "11111" in "".join(str(int(verdict)) for verdict in verdicts)


@pytest.mark.parametrize("seed", range(6))
def test_the_longest_maps_can_be_laid(seed):
    assert len(generate_network(MapSpec(seed, 100, 3, 3.5, 50, 0)).blocks) == 100


@pytest.mark.slow
def test_a_road_that_has_walled_itself_in_is_freed_alike_on_both_engines(monkeypatch):
    undone, blocks_to_undo = [], SearchBudget.blocks_to_undo
    monkeypatch.setattr("simdeck.envs.metadrive.maps.budget._SPARE_ATTEMPTS", -200)
    monkeypatch.setattr(
        SearchBudget, "blocks_to_undo", lambda *args: undone.append(blocks_to_undo(*args)) or undone[-1]
    )
    assert_equal_to_metadrives([MapSpec(119, 20, 3, 3.5, 50, 0.5)])
    assert max(undone) > 1


def test_blocks_that_cannot_fit_are_an_error_that_names_the_seed(monkeypatch):
    monkeypatch.setattr(Layout, "crosses", lambda layout, earlier: len(earlier) > 1)
    with pytest.raises(ConfigError, match="cannot lay out map CC with map_seed 7"):
        generate_network(MapSpec(7, "CC", 3, 3.5, 50, 0))


def test_draws_are_those_of_numpys_generator_under_metadrives_seeding():
    for seed in (0, 1, 2**31 - 1):
        digest = hashlib.sha512(str(seed).encode()).digest()
        ours, theirs = Draws(seed), np.random.RandomState(np.frombuffer(digest[:8], "<u4"))
        for count in (1, 2, 3, 5, 64, 65, 10_000):
            assert ours.below(count) == theirs.randint(0, count)
            assert ours.share() == theirs.rand()
            assert ours.weighted([0.2, 0.5, 0.3, 0]) == theirs.choice(4, p=[0.2, 0.5, 0.3, 0])
            ours.shuffle(items := list(range(count % 100)))
            assert items == theirs.permutation(count % 100).tolist()


def test_the_cache_drops_the_least_recently_used_maps_beyond_its_memory():
    built = []
    maps = RecentCache(lambda seed: built.append(seed) or np.zeros(100, np.uint8), max_bytes=250)
    for seed in (1, 2, 1, 3, 1, 2):
        maps(seed)
    assert (built, maps.nbytes) == ([1, 2, 3, 2], 200)
