"""A batch of native MetaDrive envs against the same envs, reset and stepped one by one."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector.utils import create_empty_array

import simdeck
from simdeck.core.batch import BatchResults
from simdeck.envs.metadrive import MetaDriveContinuousEnv, MetaDriveMacroEnv, MetaDriveMultiEnv
from tests.envs.metadrive import own
from tests.envs.metadrive.helpers import outlines

COUNT = 3
NOISY = {"vehicle_config": {"lidar": {"dropout_prob": 0.1}}}
BUSY = {"map": 2, "lane_num": 2, "environment_num": 9, "traffic_mode": "hybrid", "max_steps": 7}
TACTICAL = {"observation": "state", "ego_control": "tactical", "traffic_model": "yielding"}
KINDS = {
    "metadrive": (MetaDriveContinuousEnv, {"num_scenarios": 9, "max_steps": 25, **NOISY}, 90),
    "multi": (MetaDriveMultiEnv, {"num_agents": 4, "max_steps": 45, "delay_done": 0, **NOISY}, 170),
    "topdown": (MetaDriveMacroEnv, BUSY, 20),
    "tactical": (MetaDriveMacroEnv, BUSY | TACTICAL, 20),
}


def make(kind, **more):
    env_class, options, _ = KINDS[kind]
    return env_class(engine="native", **options, **more)


def agents_of(env):
    return getattr(env, "possible_agents", None)


def draw_actions(env, rng, count):
    if isinstance(env, MetaDriveMacroEnv):
        return rng.integers(5, size=count)
    return rng.uniform([-0.1, 0.5], [0.5, 1], (count * len(agents_of(env) or "1"), 2)).astype(np.float32)


def step(env, actions):
    return env.step(dict(zip(agents, actions, strict=True)) if (agents := agents_of(env)) else actions[0])


def by_row(env, result):
    """What a reset or a step of one env gave each of its agents."""
    return list(zip(*(part.values() for part in result), strict=True)) if agents_of(env) else [result]


def row_of(columns, row):
    return (
        {key: row_of(each, row) for key, each in columns.items()} if type(columns) is dict else columns[row]
    )


def blank_results(env):
    agents = agents_of(env)
    space, rows = (
        (env.observation_space(agents[0]), COUNT * len(agents)) if agents else (env.observation_space, COUNT)
    )
    return BatchResults(create_empty_array(space, rows), np.zeros(rows), *np.zeros((2, rows), bool))


@pytest.mark.parametrize("functions", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_gives_what_its_envs_give_one_by_one(kind, functions):
    together = [make(kind, **own.paths("batched_") if functions else {}) for _ in range(COUNT)]
    alone = [make(kind, **own.paths() if functions else {}) for _ in range(COUNT)]
    first, results, rng = together[0], blank_results(together[0]), np.random.default_rng(0)
    batch, width = first.batch_type(together), len(results.rewards) // COUNT
    columns = results.observations, results.rewards, results.terminated, results.truncated

    def check(active, found, before, play):
        for env in range(COUNT):
            rows = range(env * width, (env + 1) * width)
            if active[env]:
                expected = by_row(first, play(env))
                np.testing.assert_equal(
                    [tuple(row_of(each, row) for each in found) for row in rows], expected
                )
            else:
                for row in rows:
                    np.testing.assert_equal(*([row_of(each, row) for each in at] for at in (columns, before)))

    def reset(active, seeds, options):
        before, infos = copy.deepcopy(columns), batch.reset(active, seeds, options, results)
        found = results.observations, infos
        check(
            active, found, before, lambda env: alone[env].reset(seed=seeds.get(env), options=options.get(env))
        )

    reset(np.array([False, True, False]), {1: 5}, {})
    reset(np.array([True, False, True]), {0: 7, 2: 8}, {2: {"traffic_seed": 3}})
    endings = 0
    for number in range(KINDS[kind][2]):
        if number == 11:  # The episodes go on in another batch.
            batch = first.batch_type(together)
        actions, active = draw_actions(first, rng, COUNT), rng.random(COUNT) < 0.8
        before, infos = copy.deepcopy(columns), batch.step(actions, active, results)
        check(
            active,
            (*columns, infos),
            before,
            lambda env, all=actions: step(alone[env], np.split(all, COUNT)[env]),
        )
        ended = active & (results.terminated | results.truncated)[::width]
        endings += ended.sum()
        reset(ended, {}, {})
    assert endings >= COUNT


@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_action_is_refused_before_any_env_steps(kind):
    envs = [make(kind) for _ in range(COUNT)]
    batch, results, everyone = envs[0].batch_type(envs), blank_results(envs[0]), np.ones(COUNT, bool)
    before = copy.deepcopy(batch.reset(everyone, {}, {}, results))
    actions = draw_actions(envs[0], np.random.default_rng(0), COUNT)
    actions[-1] = 5 if actions.ndim == 1 else np.nan
    with pytest.raises(ValueError, match="the action should be"):
        batch.step(actions, everyone, results)
    infos = batch.step(actions, ~everyone, results)
    np.testing.assert_equal(infos["speed_kmh"], before["speed_kmh"])


@pytest.mark.parametrize("kind", KINDS)
def test_an_env_of_a_batch_can_be_stepped_copied_and_closed_on_its_own(kind):
    envs = [make(kind, **own.paths("batched_")) for _ in range(COUNT)]
    batch, alone = envs[0].batch_type(envs), make(kind, **own.paths())
    actions = draw_actions(alone, np.random.default_rng(0), 1)
    np.testing.assert_equal(envs[1].reset(seed=0), alone.reset(seed=0))
    np.testing.assert_equal(step(envs[1], actions), step(alone, actions))
    twins = copy.deepcopy(envs[1]), pickle.loads(pickle.dumps(envs[1]))
    envs[0].close()
    expected = [step(alone, actions), alone.reset()]
    for env in (*twins, envs[1]):
        np.testing.assert_equal([step(env, actions), env.reset()], expected)
    assert batch.has_scene.tolist() == [False, True, False]
    with pytest.raises(ResetNeeded):
        step(envs[2], actions)


@pytest.mark.parametrize("engine", ["native", "metadrive"])
def test_the_state_has_each_seats_car_and_tells_wrecks_from_cars_that_drive(opened, engine):
    env = opened(MetaDriveMultiEnv, engine=engine, num_agents=3, delay_done=5, allow_respawn=False)
    with pytest.raises(ResetNeeded):
        env.state()
    env.reset(seed=0)
    phases = []
    while env.agents and (0, 0) not in phases:
        info = env.step({"agent_0": [1, 1], "agent_1": [0, -1], "agent_2": [0, -1]})[4]["agent_0"]
        assert env.state() in env.state_space
        drives, is_wreck, *rest = seat = env.state()[:9]
        phases.append((drives, is_wreck))
        if drives:
            outline = outlines(env)[0]
            pose = outline.x / 100, outline.y / 100, np.cos(outline.heading), np.sin(outline.heading)
            assert seat[2:6] == pytest.approx(pose, abs=1e-5)
            assert 80 * np.hypot(*seat[6:8]) == pytest.approx(info["speed_kmh"], abs=1e-3)
            assert seat[8] == pytest.approx(info["route_completion"])
    assert phases[-7:] == [(1, 0), *[(0, 1)] * 5, (0, 0)]
    assert not any(rest)


def test_a_batchs_state_has_a_row_for_each_env():
    envs, alone = [make("multi") for _ in range(COUNT)], make("multi")
    batch = envs[0].batch_type(envs)
    batch.reset(np.array([False, True, True]), {1: 1, 2: 2}, {}, blank_results(alone))
    alone.reset(seed=2)
    assert not batch.state()[0].any()
    assert batch.state()[2].tolist() == alone.state().tolist() != batch.state()[1].tolist()


@pytest.mark.parametrize("preset", ["md_macro_fast", "metadrive_fast"])
def test_a_vector_env_keeps_its_batch_with_a_users_functions(preset):
    overrides = ["vector={executor: serial, num_envs: 2}", *(f"env.{k}={v}" for k, v in own.paths().items())]
    with simdeck.make_vec(preset, overrides=overrides) as envs:
        envs.reset(seed=0)
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space
        assert envs.batched


@pytest.mark.parametrize("executor", ["serial", "process"])
def test_a_vector_env_gives_the_state_of_each_scene(executor):
    config = {"env": {"type": "metadrive_multi", "engine": "native", "num_agents": 4}}
    with simdeck.make_vec(config, {"vector": {"executor": executor, "num_envs": 2}}) as envs:
        envs.reset(seed=[3, 4])
        envs.step(np.ones((8, 2), np.float32))
        states = envs.state()
    with simdeck.make(config) as env:
        env.reset(seed=4)
        env.step(dict.fromkeys(env.agents, (1, 1)))
        assert states[1].tolist() == env.state().tolist() != states[0].tolist()


def test_under_frame_skip_a_users_cost_and_the_step_reward_add_up():
    config = {"extends": "metadrive_fast", "env": {"cost": own.paths("batched_")["cost"]}}
    with simdeck.make(config) as env, simdeck.make_vec(config | {"wrappers": ["frame_skip"]}) as skipping:
        env.reset(seed=0)
        skipping.reset(seed=[0])
        infos, summed = [env.step([0, 1])[4] for _ in range(4)], skipping.step(np.float32([[0, 1]]))[4]
    for key in ("cost", "step_reward"):
        assert summed[key][0] == pytest.approx(sum(info[key] for info in infos)) != infos[-1][key]
