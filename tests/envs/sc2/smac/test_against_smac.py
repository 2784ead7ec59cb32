"""SMAC's and SMACv2's own envs as the oracle. They play the stand-in, and ours the native engine."""

import random
from collections import Counter

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.stats import chi2_contingency, ks_2samp

from simdeck.envs.sc2 import StarCraft2Env, StarCraftCapabilityEnvWrapper
from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.smac.battles.maps import map_names
from simdeck.envs.sc2.smac.options import SmacOptions
from simdeck.envs.sc2.smac.roster import Scenario
from tests.envs.sc2.smac.reference import install_with_smac_maps, module_of, smac_class

pytestmark = pytest.mark.pysc2

EVERYTHING = {
    **dict.fromkeys(
        ("obs_last_action", "obs_pathing_grid", "obs_terrain_height", "obs_timestep_number"), True
    ),
    "state_timestep_number": True,
    "reward_only_positive": False,
    "reward_defeat": -30,
    "move_amount": 3,
    "continuing_episode": True,
}
LEAST = {"obs_all_health": False, "obs_own_health": False, "state_last_action": False, "reward_sparse": True}
OTHER = {"obs_all_health": False, "obs_instead_of_state": True, "reward_scale": False, "step_mul": 5}
SIZES = ("obs", "state", "obs_move_feats", "obs_enemy_feats", "obs_ally_feats", "obs_own_feats")
CONFIGS = [f"sc2_gen_{race}{epo}" for race in ("protoss", "terran", "zerg") for epo in ("", "_epo")]


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("SC2PATH", str(install_with_smac_maps(tmp_path)))


def assert_same_view(ours, theirs):
    theirs.get_obs()  # In SMACv2, the first call tells only some agents what the others have spotted.
    for name in ("get_obs", "get_avail_actions", "get_state", "get_visibility_matrix"):
        np.testing.assert_array_equal(getattr(ours, name)(), np.float32(getattr(theirs, name)()), name)


def play_both(ours, theirs, reset_theirs, randomness=(0, 1, 0.2)):
    """An episode for each share of random actions."""
    rng = np.random.default_rng(0)
    for share in randomness:
        ours.reset()
        reset_theirs()
        over = False
        while not over:
            assert_same_view(ours, theirs)
            choices = zip(ours.get_avail_actions(), ours.env.batch.infos["scripted_action"], strict=True)
            actions = [
                rng.choice(np.flatnonzero(mask)) if rng.random() < share else good for mask, good in choices
            ]
            reward, over, info = ours.step(actions)
            assert theirs.step(actions) == (pytest.approx(reward, abs=1e-9), over, info)
        assert_same_view(ours, theirs)
        if info["dead_allies"] + info["dead_enemies"] == ours.n_agents + ours.n_enemies:
            break  # The map has started the next battle by itself, and SMAC would join it late.
    assert ours.get_stats() == theirs.get_stats()
    if ours.env.layout.timestep == 2:
        return  # SMAC then reports a size that is one less than its observation's.
    assert ours.get_env_info() == theirs.get_env_info()
    assert [getattr(ours, f"get_{name}_size")() for name in SIZES] == [
        getattr(theirs, f"get_{name}_size")() for name in SIZES
    ]


@pytest.mark.parametrize(
    ("map_name", "options"),
    [
        *((name, {}) for name in map_names()),
        *((name, EVERYTHING) for name in ("2s3z", "MMM", "2c_vs_64zg")),
        ("3m", LEAST),
        ("2s3z", OTHER),
        ("MMM", {"heuristic_ai": True}),
        ("2s3z", {"heuristic_ai": True, "heuristic_rest": True}),
    ],
)
def test_smac_gives_the_same(smac_copy, closer, map_name, options):
    theirs = closer(smac_class(smac_copy)(map_name=map_name, seed=7, **options))
    ours = StarCraft2Env(map_name=map_name, **options)
    ours.seed(7)
    play_both(ours, theirs, theirs.reset)


def test_our_maps_have_the_entries_of_smacs_registry(smac_copy):
    registry = module_of(smac_copy, "smac.env.starcraft2.maps.smac_maps").map_param_registry
    theirs = {name: Scenario.parse(entry).roster for name, entry in registry.items()}
    assert {name: SmacOptions(map=name).roster for name in map_names()} == theirs


def arguments_of(test_data, name, **sizes):
    arguments = YAML(typ="safe").load(test_data / "sc2" / "smacv2" / f"{name}.yaml")["env_args"]
    arguments["capability_config"] |= sizes
    return arguments


def episode_config(ours):
    """Our env's last draw, as SMACv2's distributions would give it."""
    lineup, count = ours.env.batch.lineups[0], ours.n_agents
    names = [list(KINDS)[kind] for kind in lineup["kind"]]
    points = np.stack([lineup["point"].real, lineup["point"].imag], axis=1)
    return {
        "team_gen": {"ally_team": names[:count], "enemy_team": names[count:]},
        "ally_start_positions": {"item": points[:count]},
        "enemy_start_positions": {"item": points[count:]},
    }


@pytest.mark.parametrize(
    ("name", "sizes", "options"),
    [
        *((name, {}, {}) for name in CONFIGS),
        ("sc2_gen_terran", {"n_units": 8, "n_enemies": 6}, EVERYTHING),
        ("sc2_gen_zerg", {"n_units": 10, "n_enemies": 11}, {"use_unit_ranges": False, "obs_own_pos": False}),
    ],
)
def test_smacv2_gives_the_same(smacv2_copy, test_data, monkeypatch, closer, name, sizes, options):
    ours = StarCraftCapabilityEnvWrapper(**arguments_of(test_data, name, **sizes) | options)
    ours.seed(7)
    wrapper = module_of(smacv2_copy, "smacv2.env.starcraft2.wrapper").StarCraftCapabilityEnvWrapper
    theirs = closer(wrapper(seed=7, **arguments_of(test_data, name, **sizes) | options))

    def look_in_our_order(agents):
        agents[:] = ours.env.batch.tables.agents["looker"][0].tolist()

    monkeypatch.setattr(random, "shuffle", look_in_our_order)
    play_both(ours, theirs, lambda: theirs.env.reset(episode_config(ours)), (0, 1, 0.2, 0, 0.5))
    np.testing.assert_array_equal(ours.get_capabilities(), theirs.get_capabilities())


def test_teams_and_starts_are_drawn_as_smacv2_draws_them(smacv2_copy, test_data):
    sizes = {"n_units": 2, "n_enemies": 4}
    ours = StarCraftCapabilityEnvWrapper(seed=0, **arguments_of(test_data, "sc2_gen_terran", **sizes))
    wrapper = module_of(smacv2_copy, "smacv2.env.starcraft2.wrapper").StarCraftCapabilityEnvWrapper
    teams, starts = wrapper(
        **arguments_of(test_data, "sc2_gen_terran", **sizes)
    ).env_key_to_distribution_map.values()
    both = [ours.reset() and episode_config(ours) for _ in range(4000)]
    both = both, [teams.generate() | starts.generate() for _ in range(4000)]
    counts = [Counter(tuple(each["team_gen"]["enemy_team"]) for each in side) for side in both]
    common = [team for team, count in counts[1].items() if count > 20]
    assert chi2_contingency([[each[team] for team in common] for each in counts]).pvalue > 1e-6
    for key in ("ally_start_positions", "enemy_start_positions"):
        ours, theirs = (np.float32([each[key]["item"] for each in side]) for side in both)
        for figure in (lambda at: at[:, 0, 0], lambda at: at[:, -1, 1], lambda at: at.std(1).sum(1).round(3)):
            assert ks_2samp(figure(ours), figure(theirs)).pvalue > 1e-6
