"""The `metadrive` env's task, on both engines."""

import copy
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.error import ResetNeeded

import simdeck
from simdeck.envs.metadrive import MetaDriveContinuousEnv
from simdeck.envs.metadrive.continuous import keys
from simdeck.envs.metadrive.continuous.options import ContinuousOptions, VehicleOptions
from simdeck.envs.metadrive.engines.guard import release_engine, start_engine
from simdeck.testing import check_env
from tests.envs.metadrive.helpers import progress

AHEAD = np.array([0, 1], np.float32)
ENGINES = ["native", "metadrive"]


@pytest.fixture(params=ENGINES)
def on_each(request, opened):
    return partial(opened, MetaDriveContinuousEnv, engine=request.param)


@pytest.fixture
def native(opened):
    return partial(opened, MetaDriveContinuousEnv, engine="native")


def play(env, action, steps=1000):
    results = []
    while len(results) < steps and not (results and any(results[-1][2:4])):
        results.append(env.step(action))
    return results


@pytest.mark.parametrize("engine", ["native", pytest.param("metadrive", marks=pytest.mark.slow)])
def test_it_keeps_every_promise(engine):
    overrides = [f"env.engine={engine}", "env.num_scenarios=5", "env.random_traffic=true", "env.map=2"]
    check_env("metadrive", overrides, steps=20)


@pytest.mark.parametrize(
    ("more", "action"),
    [
        ({"traffic_density": 0.2}, AHEAD),
        ({"use_lateral_reward": True, "on_broken_line_done": True, "out_of_road_done": False}, [1 / 64, 1]),
        pytest.param(
            {"on_continuous_line_done": False, "crash_sidewalk_penalty": 2},
            [-0.125, 1],
            marks=pytest.mark.slow,
        ),
        pytest.param({"out_of_route_done": True}, [0.125, 1], marks=pytest.mark.slow),
        pytest.param({"discrete_action": True, "discrete_steering_dim": 7}, 32, marks=pytest.mark.slow),
    ],
)
def test_it_gives_the_observations_rewards_costs_and_ends_of_metadrives_own_env(opened, more, action):
    options = {"map": "SC", "start_seed": 5, **more}
    stock = start_engine(play, options | {"force_destroy": False})
    try:
        stock.reset(seed=5)
        expected = play(stock, action, 50)
    finally:
        release_engine()
    env = opened(MetaDriveContinuousEnv, **options)
    env.reset(options={"map_seed": 9})
    play(env, action, 5)
    env.reset()
    for ours, theirs in zip(play(env, action, 50), expected, strict=True):
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-4)
        assert ours[1:4] == pytest.approx(theirs[1:4], abs=1e-4)
        assert all(ours[4][key] == theirs[4][key] for key in ("cost", "crash", "out_of_road"))


def test_every_key_of_metadrives_config_is_an_option_with_its_default_or_is_refused_with_a_reason():
    stock = start_engine(play, {})
    release_engine()
    defaults, ours = stock.default_config().get_dict(), ContinuousOptions().model_dump(exclude={"log_level"})
    assert set(defaults) - set(ContinuousOptions.model_fields) <= {
        *keys.REFUSED,
        *ContinuousOptions.spellings,
    }
    assert set(defaults["vehicle_config"]) - set(VehicleOptions.model_fields) <= set(keys.REFUSED_OF_VEHICLE)

    def same(mine, theirs):
        if not isinstance(mine, dict):
            return mine == theirs
        return all(same(value, theirs[key]) for key, value in mine.items() if key in theirs)

    assert same(ours, defaults)


def test_a_refused_key_says_why_and_a_harmless_value_of_it_is_taken():
    assert (
        ContinuousOptions.parse(use_render=False, vehicle_config={"show_lidar": False}) == ContinuousOptions()
    )
    for options, reason in [
        ({"use_render": True}, "use_render: .*no window is opened"),
        ({"vehicle_config": {"mass": 900}}, "vehicle_config.mass: .*those of its vehicle_model"),
        ({"vehicle_config": {"side_detector": {"dropout_prob": 0.1}}}, "never uses it"),
        ({"vehicle_config": {"lidar": {"num_lasers": 0, "num_others": 2}}}, "num_others needs the lidar"),
    ]:
        with pytest.raises(simdeck.ConfigError, match=reason):
            ContinuousOptions.parse(options)


def test_the_traffic_seed_changes_the_traffic_and_repeats_it(on_each):
    env = on_each(map="S", traffic_density=0.3, traffic_mode="respawn")
    views = [env.reset(options={"traffic_seed": seed})[0].tolist() for seed in (1, 2, 1)]
    assert views[0] == views[2] != views[1]


def test_positive_steering_leaves_the_road_on_the_left_with_its_penalty_and_cost(on_each):
    env = on_each(map="S", traffic_density=0, out_of_road_penalty=2, out_of_road_cost=3)
    env.reset(seed=0)
    _, reward, terminated, truncated, info = play(env, [0.3, 1])[-1]
    assert (reward, terminated, truncated) == (-2, True, False)
    assert (info["out_of_road"], info["total_cost"], info["lane"]) == (True, 3, 0)


def test_without_out_of_road_done_the_episode_goes_on_and_the_costs_add_up(native):
    env = native(map="S", traffic_density=0, out_of_road_done=False, max_steps=60)
    env.reset(seed=0)
    results = play(env, [0.1, 1])
    assert results[-1][2:4] == (False, True)
    assert results[-1][4]["total_cost"] == sum(result[4]["out_of_road"] for result in results) > 5


def test_a_users_reward_a_time_limit_and_a_picture(on_each):
    reward = f"{progress.__module__}:progress"
    env = on_each(map="r", accident_prob=1, reward=reward, max_steps=15, render_mode="rgb_array")
    _, start = env.reset(seed=0)
    _, rewards, terminated, truncated, infos = zip(*play(env, AHEAD), strict=True)
    assert (len(rewards), terminated[-1], truncated[-1]) == (15, False, True)
    assert sum(rewards) == pytest.approx(infos[-1]["distance_m"] - start["distance_m"])
    assert sum(rewards) > 1
    assert env.render()[256, 256].argmax() == 1


@pytest.mark.parametrize("engine", ["native", pytest.param("metadrive", marks=pytest.mark.slow)])
def test_a_step_lasts_decision_repeat_frames(opened, engine):
    ends = []
    for frames, steps in ((5, 20), (10, 10), (10, 20)):
        options = {"engine": engine, "map": "S", "traffic_density": 0, "decision_repeat": frames}
        with opened(MetaDriveContinuousEnv, **options) as env:
            env.reset(seed=0)
            ends.append(play(env, AHEAD, steps)[-1][4]["speed_kmh"])
            assert env.metadata["render_fps"] == 50 / frames
    assert ends[1] == pytest.approx(ends[0], rel=0.01)
    assert ends[2] > 1.8 * ends[0] > 10


def test_an_action_outside_the_space_is_named(native):
    for options, actions, wanted in [
        ({}, ([0, 1.5], [0], [np.nan, 0], "go", None), "steering and throttle, each from -1 to 1"),
        ({"discrete_action": True}, (25, -1, 1.0, [1, 1]), "a whole number from 0 to 24"),
        ({"discrete_action": True, "use_multi_discrete": True}, ([5, 0], [0, -1], 3), r"below \[5, 5\]"),
    ]:
        env = native(map="S", **options)
        env.reset(seed=0)
        for action in actions:
            with pytest.raises(ValueError, match=wanted):
                env.step(action)


def test_discrete_actions_are_points_of_a_grid(native):
    grid = {"discrete_action": True, "discrete_steering_dim": 5, "discrete_throttle_dim": 3}
    envs = native(), native(**grid), native(**grid, use_multi_discrete=True)
    assert [env.action_space for env in envs[1:]] == [spaces.Discrete(15), spaces.MultiDiscrete([5, 3])]
    seen = []
    for env, action in zip(envs, ([-0.5, 1], 11, [1, 2]), strict=True):
        env.reset(seed=0)
        seen.append(play(env, action, 8)[-1][0].tolist())
    assert seen[0] == seen[1] == seen[2]


def test_the_lidars_noise_has_its_size_and_follows_the_seed(on_each):
    lidar = {"num_lasers": 3000, "gaussian_noise": 0.1, "dropout_prob": 0.2}
    env = on_each(map="S", traffic_density=0, vehicle_config={"lidar": lidar})
    first, second, again = (env.reset(seed=seed)[0][19:] for seed in (0, 1, 0))
    assert first.tolist() == again.tolist() != second.tolist()
    assert np.mean(first == 0) == pytest.approx(0.2, abs=0.03)
    # Noise on a range of 1 is clipped above, which leaves a half-normal below.
    assert np.mean(1 - first[first > 0]) == pytest.approx(0.1 / np.sqrt(2 * np.pi), abs=0.005)


def test_after_close_step_raises_and_reset_starts_again(on_each):
    env = on_each(map="S")
    before, _ = env.reset(seed=0)
    env.close()
    with pytest.raises(ResetNeeded):
        env.step(AHEAD)
    assert env.reset(seed=0)[0].tolist() == before.tolist()


def test_the_real_engine_keeps_the_maps_that_it_used_last_and_cannot_be_copied(opened):
    env = opened(MetaDriveContinuousEnv, map="S", max_stored_maps=2)
    seen = []
    for seed in (1, 2, 1, 3, 1, 2):
        env.reset(options={"map_seed": seed})
        seen.append((env.simulator.stock.current_map, play(env, AHEAD, 3)[-1][0].tolist()))
    assert seen[0] == seen[2] == seen[4]
    assert seen[1][0] is not seen[5][0]
    assert seen[1][1] == seen[5][1]
    with pytest.raises(simdeck.SimulatorError, match=r"cannot be copied.*engine: native"):
        copy.deepcopy(env)
