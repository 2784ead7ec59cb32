"""SMAC's own `StarCraft2Env` as the oracle: both envs play the same games with the same actions."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest

from simdeck.envs.sc2 import SmacEnv
from simdeck.envs.sc2.smac.scenarios import scenarios
from tests.envs.sc2.smac.reference import install_with_smac_maps, smac_class

pytestmark = pytest.mark.pysc2

EVERYTHING = {
    **dict.fromkeys(
        ("obs_last_action", "obs_pathing_grid", "obs_terrain_height", "obs_timestep_number"), True
    ),
    "state_timestep_number": True,
    "reward_only_positive": False,
    "reward_defeat": -30,
    "move_amount": 3,
}
LEAST = {"obs_all_health": False, "obs_own_health": False, "state_last_action": False, "reward_sparse": True}
OTHER = {"obs_all_health": False, "obs_instead_of_state": True, "reward_scale": False, "step_mul": 5}


def assert_same_view(ours, observations, theirs):
    rows = list(observations.values())
    np.testing.assert_array_equal([row["observation"] for row in rows], np.float32(theirs.get_obs()))
    np.testing.assert_array_equal([row["action_mask"] for row in rows], theirs.get_avail_actions())
    np.testing.assert_array_equal(ours.state(), theirs.get_state())
    assert rows[0] in ours.observation_space("agent_0")
    assert ours.state() in ours.state_space


def play_both(ours, theirs, randomness):
    """An episode for each share of random actions. Returns how each ended."""
    rng, endings = np.random.default_rng(0), []
    for share in randomness:
        theirs.reset()
        observations, infos = ours.reset(seed=None if endings else 7)
        assert_same_view(ours, observations, theirs)
        while ours.agents:
            actions = {
                agent: rng.choice(np.flatnonzero(seen["action_mask"]))
                if rng.random() < share
                else infos[agent]["scripted_action"]
                for agent, seen in observations.items()
            }
            reward, over, info = theirs.step(list(actions.values()))
            observations, rewards, terminations, truncations, infos = ours.step(actions)
            assert_same_view(ours, observations, theirs)
            assert rewards == dict.fromkeys(actions, pytest.approx(reward, abs=1e-9))
            assert over == (terminations["agent_0"] or truncations["agent_0"])
            assert info.items() <= infos["agent_0"].items()
        endings.append("won" if info["battle_won"] else "lost" if terminations["agent_0"] else "limit")
    return endings


@pytest.mark.parametrize(
    ("map_name", "options"),
    [
        ("3m", {}),
        ("2s3z", {}),
        ("5m_vs_6m", EVERYTHING),
        ("3s5z", EVERYTHING),
        ("2s3z", EVERYTHING),
        ("3m", LEAST),
        ("2s3z", OTHER),
    ],
)
def test_smac_gives_the_same_on_the_stand_in(smac_copy, tmp_path, monkeypatch, closer, map_name, options):
    monkeypatch.setenv("SC2PATH", str(install_with_smac_maps(tmp_path)))
    theirs = closer(smac_class(smac_copy)(map_name=map_name, seed=7, **options))
    endings = play_both(closer(SmacEnv(map=map_name, **options)), theirs, randomness=(0, 1, 0.2, 0, 0))
    assert "lost" in endings
    assert "won" in endings or map_name in ("5m_vs_6m", "3s5z")  # The script is too weak for these.


def test_our_scenarios_are_smacs(smac_copy):
    smac_class(smac_copy)
    from smac.env.starcraft2.maps.smac_maps import map_param_registry

    assert {name: scenario.model_dump() for name, scenario in scenarios().items()} == map_param_registry


@pytest.mark.parametrize(
    ("map_name", "played_on", "own_types", "enemy_types", "shields"),
    [
        ("MMM", "10m_vs_11m", [0, 0, 1, 1, 1, 1, 1, 1, 1, 2], [54, 51, 51, *[48] * 7], {}),
        (
            "1c3s5z",
            "10m_vs_11m",
            [0, 1, 1, 1, 2, 2, 2, 2, 2],
            [4, 74, 74, 74, *[73] * 5],
            {4: 150, 74: 80, 73: 50, 1970: 150, 1971: 80, 1972: 50},
        ),
        ("bane_vs_bane", "25m", [0] * 4 + [1] * 20, [9] * 4 + [105] * 20, {}),
    ],
)
def test_smac_gives_the_same_for_types_that_the_stand_in_lacks(
    smac_copy, tmp_path, monkeypatch, new_game, closer, map_name, played_on, own_types, enemy_types, shields
):
    """The stand-in's marines are disguised as the map's units, and SMAC's launch is replaced."""
    from pysc2.lib.remote_controller import RemoteController
    from pysc2.run_configs.platforms import Linux

    def disguised():
        game, types = new_game(), {}

        def disguise(request, response):
            if request.HasField("available_maps"):
                response.available_maps.local_map_paths.append(f"{map_name}.SC2Map")
            if not request.HasField("observation"):
                return
            units = response.observation.observation.raw_data.units
            if not types:
                for owner, ids in ((1, [1970 + each for each in own_types]), (2, enemy_types)):
                    types.update(zip([unit.tag for unit in units if unit.owner == owner], ids, strict=False))
            kept = [copy.copy(unit) for unit in units if unit.tag in types]
            del units[:]
            for unit in kept:
                unit.unit_type, unit.energy = types[unit.tag], unit.health
                unit.shield_max = shields.get(unit.unit_type, 0)
                unit.shield = min(unit.health / 2, unit.shield_max)
                units.append(unit)

        game.tamper, game.map_path = disguise, played_on
        return game

    first, second = disguised(), disguised()
    monkeypatch.setenv("SC2PATH", str(install_with_smac_maps(tmp_path)))
    theirs = closer(smac_class(smac_copy)(map_name=map_name, seed=7, obs_last_action=True))
    controller = RemoteController("127.0.0.1", second.port)
    process = SimpleNamespace(controller=controller, close=controller.close)
    monkeypatch.setattr(Linux, "start", lambda self, **ignored: process)
    ours = closer(SmacEnv(engine="attach", ports=[first.port], map=map_name, obs_last_action=True))
    assert play_both(ours, theirs, randomness=[0.3]) != ["limit"]
    assert [each.actions for each in first.sent("action")] == [each.actions for each in second.sent("action")]
