import copy
import logging

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck import ConfigError, SimulatorError, make
from simdeck.envs.sc2 import SmacEnv
from simdeck.envs.sc2.options import ServerOptions
from simdeck.envs.sc2.replays.viewer import ReplayViewer
from simdeck.envs.sc2.smac.engines import game as smac_game
from simdeck.envs.sc2.smac.engines.messages import read_ground
from simdeck.envs.sc2.smac.options import SmacOptions
from simdeck.errors import BadResultError
from simdeck.testing import check_env
from tests.envs.sc2.rigs import make_install

STOP, NORTH, EAST, WEST = 1, 2, 4, 5
# The sizes of an observation and of the state, as papers list them.
SIZES = {
    "3m": (30, 48),
    "2s3z": (80, 120),
    "MMM2": (176, 322),
    "corridor": (156, 282),
    "27m_vs_30m": (285, 1170),
}


@pytest.fixture
def smac_with(game, closer):
    return lambda **options: closer(
        SmacEnv({"engine": "attach", "ports": [game.port], "map": "3m", **options})
    )


def fight(env, seed=None, action=None):
    """The steps of an episode in which all take that action, or else the scripted one."""
    _, infos = env.reset(seed=seed)
    steps = []
    while env.agents:
        steps.append(env.step({agent: action or info["scripted_action"] for agent, info in infos.items()}))
        infos = steps[-1][4]
    return steps


def test_an_attached_env_keeps_every_promise(game):
    check_env({"env": {"type": "smac", "engine": "attach", "ports": [game.port], "map": "3m"}}, steps=12)


@pytest.mark.parametrize("preset", ["smac_3m", pytest.param("smacv2_terran", marks=pytest.mark.slow)])
def test_the_preset_keeps_every_promise(preset):
    check_env(preset)


@pytest.mark.parametrize("name", SIZES)
def test_the_spaces_have_smacs_sizes(smac_with, name):
    env = smac_with(map=name)
    assert (*env.observation_space("agent_0")["observation"].shape, *env.state_space.shape) == SIZES[name]


def test_a_win_returns_twenty_and_infos_are_numbers_under_fixed_keys(smac_with):
    env = smac_with()
    steps = next(steps for seed in range(20) if (steps := fight(env, seed))[-1][4]["agent_0"]["won"])
    assert sum(step[1]["agent_2"] for step in steps) == pytest.approx(20)
    first = env.reset()[1]["agent_0"]
    assert {name: type(value) for name, value in first.items()} == {
        name: type(value) for name, value in steps[-1][4]["agent_0"].items()
    }
    assert {type(value) for value in first.values()} == {bool, int}


@pytest.mark.parametrize("continuing", [False, True])
def test_the_time_limit_is_truncated(smac_with, continuing):
    steps = fight(smac_with(max_steps=3, continuing_episode=continuing), seed=0, action=NORTH)
    endings = [
        (step[2]["agent_1"], step[3]["agent_1"], step[4]["agent_1"]["episode_limit"]) for step in steps
    ]
    assert endings == [(False, False, False)] * 2 + [(False, True, continuing)]


def test_an_action_that_the_mask_forbids_stops_the_unit_and_is_reported(game, smac_with):
    env = smac_with()
    env.reset(seed=0)
    infos = env.step({"agent_0": 0, "agent_1": np.int64(8), "agent_2": np.array(EAST)})[4]
    assert [info["action_allowed"] for info in infos.values()] == [False, False, True]
    assert [each.action_raw.unit_command.ability_id for each in game.sent("action")[0].actions] == [4, 4, 16]
    assert env.state()[21:].reshape(3, 9).argmax(axis=1).tolist() == [STOP, STOP, EAST]


@pytest.mark.parametrize("change", [{"agent_0": 9}, {"agent_1": 1.0}, {"agent_2": None}, {"agent_3": 1}])
def test_a_bad_action_names_its_agent_and_changes_nothing(game, smac_with, change):
    env = smac_with()
    env.reset(seed=0)
    with pytest.raises(ValueError, match=next(iter(change))):
        env.step(dict.fromkeys(env.agents, STOP) | change)
    assert not game.sent("step")


def test_a_reset_without_a_seed_respawns_the_armies_until_the_games_clock_would_run_out(
    game, smac_with, monkeypatch
):
    monkeypatch.setattr(smac_game, "LAST_SAFE_LOOP", 1000)
    env, loads = smac_with(), []
    for seed in (0, None, None, None, None):
        fight(env, seed)
        loads.append(len(game.sent("create_game")))
    assert loads[:2] == [1, 1]
    assert loads[-1] == 2
    assert len(game.sent("debug")) == 3
    assert env.reset()[1]["agent_0"]["dead_allies"] == 0


def test_a_game_that_fails_in_a_step_is_an_error_and_reset_loads_the_map_again(game, smac_with):
    env = smac_with()
    env.reset(seed=0)
    game.tamper = lambda request, response: setattr(response, "id", 999)
    with pytest.raises(SimulatorError):
        env.step(dict.fromkeys(env.agents, STOP))
    with pytest.raises(ResetNeeded):
        env.step({})
    game.tamper = None
    assert fight(env)


def test_a_number_from_the_game_that_is_not_finite_is_an_error(game, smac_with):
    def spoil(request, response):
        if request.HasField("observation"):
            response.observation.observation.raw_data.units[0].health = float("nan")

    game.tamper = spoil
    with pytest.raises(BadResultError, match="not finite"):
        smac_with().reset()


def test_a_map_with_other_armies_than_its_scenario_is_refused(smac_with):
    entry = {"n_agents": 4, "n_enemies": 3, "limit": 60, "a_race": "T", "b_race": "T"}
    with pytest.raises(ConfigError, match="gives the agents 3 units and the bot 3, not 4 and 3"):
        smac_with(scenario=entry | {"unit_type_bits": 0, "map_type": "marines"}).reset()


def test_a_missing_map_says_where_to_get_it(tmp_path):
    with pytest.raises(ConfigError, match=r"no map '3m' .*github.com/oxwhirl/smac#smac-maps"):
        SmacEnv(game_dir=make_install(tmp_path), map="3m")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "native", "timeout_s": 5}, "no effect with engine native"),
        ({"engine": "standin", "difficulty": 3}, "only SMAC's default level"),
        ({"map": "2s3zz"}, "did you mean 2s3z"),
        ({"heuristic_rest": True}, "without heuristic_ai"),
        ({"replay_dir": "replays"}, "save_replay"),
        ({"max_steps": 100_000}, "limit of 524000 loops"),
    ],
)
def test_options_that_cannot_take_effect_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        SmacOptions.parse(options)


def test_a_block_of_pymarls_env_args_is_taken_as_it_is():
    block = {"map_name": "MMM2", "difficulty": "A", "game_version": None, "seed": None, "heuristic_ai": False}
    options = SmacOptions.parse(block, replay_dir="", replay_prefix="", debug=False, continuing_episode=False)
    assert (options.map, options.difficulty, options.version) == ("MMM2", "cheat_insane", "latest")
    assert SmacOptions.parse(options.model_dump(mode="json")) == options


def test_the_pathing_grid_of_an_old_build_is_a_byte_for_each_blocked_cell_from_the_top():
    def image(data):
        return {"bits_per_pixel": 8, "data": bytes(data)}

    grids = {
        "pathing_grid": image([0, 255, 255, 255, 255, 255]),
        "terrain_height": image([255, 0, 0, 0, 0, 0]),
    }
    ground = read_ground(sc_pb.ResponseGameInfo(start_raw={"map_size": {"x": 3, "y": 2}, **grids}))
    assert np.argwhere(ground.walkable).tolist() == np.argwhere(ground.height).tolist() == [[0, 1]]


def test_a_saved_replay_plays_the_same_battles(tmp_path, game, smac_with):
    with smac_with() as env:
        fight(env, seed=0), fight(env)
        replay, health = env.save_replay(tmp_path), env.state()[[0, 4, 8, 12, 15, 18]] * 45
    with ReplayViewer(ServerOptions(engine="attach", ports=[game.port]), replay) as viewer:
        viewer.start(1, minimap=False)
        units = sc_pb.ResponseObservation.FromString(viewer.step(10_000).data).observation.raw_data.units
    assert sorted(unit.health for unit in units) == pytest.approx(sorted(health[health > 0]))


def test_the_picture_has_each_army_in_its_colour_and_place(smac_with):
    env = smac_with(render_mode="rgb_array")
    env.reset(seed=0)
    red, _, blue = env.render().astype(int).transpose(2, 0, 1)
    columns = [
        np.nonzero(one - other > 150)[1].mean() / red.shape[1] for one, other in ((blue, red), (red, blue))
    ]
    assert columns == pytest.approx([0.28, 0.73], abs=0.02)


@pytest.mark.train
def test_torchrl_plays_the_env_within_its_masks(closer):
    from torchrl.envs import PettingZooWrapper, check_env_specs

    env = PettingZooWrapper(
        closer(make("smac_3m")), use_mask=True, return_state=True, categorical_actions=True
    )
    check_env_specs(env)
    rollout = env.rollout(80)
    assert rollout["agent", "action_mask"].gather(-1, rollout["agent", "action"][..., None]).all()
    assert rollout["next", "done"][-1]
    assert rollout["state"].shape[1:] == (48,)


@pytest.mark.rllib
def test_rllibs_checks_take_the_env_with_its_masks(closer):
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    env = closer(ParallelPettingZooEnv(make("smac_3m")))
    check_multiagent_environments(env)
    assert env.reset(seed=0)[0]["agent_0"]["action_mask"].tolist() == [0, 1, 1, 1, 1, 1, 0, 0, 0]


def test_a_step_logs_nothing_under_pymarls_root_logger_and_a_running_env_is_not_copied(caplog):
    caplog.set_level(logging.DEBUG)
    with make("smac_3m", ["env.engine=standin"]) as env:
        env.reset(seed=0)
        caplog.clear()
        env.step(dict.fromkeys(env.agents, STOP))
        assert not caplog.records
        with pytest.raises(SimulatorError, match=r"cannot be copied .* make a second env"):
            copy.deepcopy(env)


def test_pymarls_seed_fixes_the_games_of_resets_that_are_given_none():
    def battle(seed):
        with SmacEnv(engine="standin", map_name="3m", seed=seed, game_version=None) as env:
            infos = env.reset()[1]
            while env.agents:
                infos = env.step({agent: infos[agent]["scripted_action"] for agent in env.agents})[4]
            return env.state().tolist()

    assert battle(1) == battle(1) != battle(2)
