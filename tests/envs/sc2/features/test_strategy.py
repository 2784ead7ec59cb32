import json
import random

import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.envs.sc2 import Features
from simdeck.envs.sc2.features.strategy import load_strategies
from simdeck.envs.sc2.features.tables import ACTION_TYPES, BEGINNING_ORDER_ACTIONS, CUMULATIVE_STAT_ACTIONS
from tests.envs.sc2.features.samples import COMMAND_CENTER, frame, game_info, unit

HOME, AWAY = 21 * 160 + 20, 131 * 160 + 140
POOL, SPINE, ZERGLING = "Build_SpawningPool_pt", "Build_SpineCrawler_pt", "Train_Zergling_quick"


def features(info=None, **options):
    return Features(info or game_info(), frame(unit(COMMAND_CENTER)), {"feature": options})


def steps(*actions):
    return [
        {"action_info": {"action_type": ACTION_TYPES[name], "target_location": at}} for name, at in actions
    ]


def build_order(z):
    return [BEGINNING_ORDER_ACTIONS[index] for index in z.beginning_order if index]


def test_z_holds_builds_in_order_and_no_workers_moves_or_no_ops():
    game = steps(("no_op", 0), ("Train_Drone_quick", 0), (POOL, 500), ("Move_pt", 9), (ZERGLING, 0))
    z = features().get_z(game)
    assert build_order(z) == [ACTION_TYPES[POOL], ACTION_TYPES[ZERGLING]]
    assert [CUMULATIVE_STAT_ACTIONS[index] for index in np.flatnonzero(z.cumulative_stat)] == build_order(z)
    assert (z.bo_len, z.bo_location[:2].tolist()) == (2, [500, 0])


@pytest.mark.parametrize(
    ("options", "count"), [({}, 8), ({"bo_zergling_num": 3}, 3), ({"zergling_num": 2}, 2)]
)
def test_only_the_first_zerglings_count(options, count):
    assert features(**options).get_z(steps(*[(ZERGLING, 0)] * 12)).bo_len == count


@pytest.mark.parametrize(("filter_spine", "kept"), [(True, [AWAY, 0]), (False, [HOME, AWAY])])
def test_defensive_spines_are_left_out(filter_spine, kept):
    z = features(filter_spine=filter_spine).get_z(steps((SPINE, HOME), (SPINE, AWAY)))
    assert z.bo_location[:2].tolist() == kept


@pytest.mark.parametrize("filler", [0, 1.0])
def test_a_hidden_z_keeps_its_dtypes(filler):
    game = steps((POOL, 500))
    shown = features().get_z(game)
    hidden = features(beginning_order_prob=0, cumulative_stat_prob=0, zero_z_value=filler).get_z(game)
    assert [np.asarray(part).dtype for part in hidden] == [np.asarray(part).dtype for part in shown]
    assert (hidden.beginning_order.any(), hidden.bo_location.any()) == (False, False)
    assert set(hidden.cumulative_stat.tolist()) == {filler}


def test_the_draws_follow_the_seed_and_leave_global_generators_alone():
    def shown():
        games = (features(beginning_order_prob=0.8, seed=seed) for seed in range(200))
        return [bool(game.get_z(steps((POOL, 500))).beginning_order.any()) for game in games]

    before = random.getstate(), np.random.get_state()[1].tolist()
    assert shown() == shown()
    assert 140 < sum(shown()) < 180
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


@pytest.fixture
def di_star_file(tmp_path):
    zerg_start = {
        str(HOME): [[[38, 173], [34, 166], [3 * 160 + 7, 0], 6558, 0]],
        str(AWAY): [[[1], [1], [1], 9]],
    }
    path = tmp_path / "z.json"
    path.write_text(json.dumps({"KingsCove": {"terranzerg": zerg_start}}), encoding="utf-8-sig")
    return path


@pytest.mark.parametrize("width", [160, 200])
def test_di_stars_z_files_serve_the_game_that_they_are_for_on_any_grid(di_star_file, width):
    game = features(game_info(name="King's Cove LE"), spatial_size=(152, width))
    z = game.choose_z(load_strategies(di_star_file), np.random.default_rng(0))
    assert z.beginning_order.tolist() == [38, 173] + [0] * 18
    assert (np.flatnonzero(z.cumulative_stat).tolist(), z.bo_location[0]) == ([34, 166], 3 * width + 7)


def test_a_file_with_no_z_for_the_game_says_what_it_has(di_star_file):
    game = features(game_info(name="King's Cove LE", races=(2, 2)))
    with pytest.raises(ConfigError, match=r"no z is for the matchup zerg .* those given are for terranzerg"):
        game.choose_z(load_strategies(di_star_file), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "cannot read z"),
        ("[]", "not a z file"),
        ('{"Map": {"zerg": {"5": [[[999], [], [], 1]]}}}', "at Map/zerg/5/0"),
        ('{"format": 1}', "not a z file"),
        ('{"format": 2, "strategies": []}', "has format 2, and this simdeck reads 1"),
    ],
)
def test_a_bad_z_file_is_refused(tmp_path, content, message):
    (tmp_path / "z.json").write_text(content)
    with pytest.raises(ConfigError, match=message):
        load_strategies(tmp_path / "z.json")


@pytest.mark.parametrize(("z_type", "shown"), [(None, (1, 1)), (1, (0, 1)), (2, (1, 0)), (3, (0, 0))])
def test_the_fifth_number_of_a_di_star_z_hides_its_parts(tmp_path, z_type, shown):
    (tmp_path / "z.json").write_text(
        json.dumps({"Flats": {"terranzerg": {HOME: [[[38], [34], [7], 9, z_type]]}}})
    )
    z = features(zero_z_value=0).choose_z(load_strategies(tmp_path / "z.json"), np.random.default_rng(0))
    assert (z.beginning_order.any(), z.cumulative_stat.any()) == shown


@pytest.mark.parametrize(
    "file", ["KingsCoveLE.SC2Map", "Ladder\\(2)KingsCoveLE.SC2Map", "KingsCoveAIE_v2.SC2Map"]
)
def test_z_is_found_by_the_maps_file_when_its_title_is_in_another_language(di_star_file, file):
    info = game_info(name="Königsbucht LE")
    info.local_map_path = file
    assert features(info).choose_z(load_strategies(di_star_file), np.random.default_rng(0)).bo_len == 2
