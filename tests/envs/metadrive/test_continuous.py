import numpy as np
import pytest

from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.envs.metadrive.engines.guard import release_engine, start_engine
from simdeck.testing import check_env
from tests.envs.metadrive.helpers import progress

AHEAD = np.array([0, 1], np.float32)


def play(env, action, steps=1000):
    results = []
    while len(results) < steps and not (results and any(results[-1][2:4])):
        results.append(env.step(action))
    return results


@pytest.mark.slow
def test_it_keeps_every_promise():
    check_env("metadrive", ["env.num_scenarios=5", "env.random_traffic=true", "env.map=2"], steps=20)


def test_it_gives_the_observations_and_rewards_of_metadrives_own_env(continuous):
    options = {"map": "SC", "traffic_density": 0.2, "start_seed": 5}
    stock = start_engine(play, options)
    try:
        stock.reset(seed=5)
        expected, defaults = play(stock, AHEAD, 50), stock.default_config()
    finally:
        release_engine()
    env = continuous(**options)
    env.reset(options={"map_seed": 9})
    play(env, AHEAD, 5)
    env.reset()
    for ours, theirs in zip(play(env, AHEAD, 50), expected, strict=True):
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-4)
        assert ours[1:4] == pytest.approx(theirs[1:4], abs=1e-4)
    assert expected[-1][0][-240:].min() < 1  # The lidar saw traffic.
    shared = {key: value for key, value in ContinuousOptions().model_dump().items() if key in defaults}
    assert shared == {key: defaults[key] for key in shared}


def test_the_traffic_seed_changes_the_traffic_and_repeats_it(continuous):
    env = continuous(map="S", traffic_density=0.3, traffic_mode="respawn")
    views = [env.reset(options={"traffic_seed": seed})[0].tolist() for seed in (1, 2, 1)]
    assert views[0] == views[2] != views[1]


def test_leaving_the_road_ends_the_episode_with_its_penalty_and_cost(continuous):
    env = continuous(map="S", traffic_density=0, out_of_road_penalty=2, out_of_road_cost=3)
    env.reset(seed=0)
    _, reward, terminated, truncated, info = play(env, [1, 1])[-1]
    assert (reward, terminated, truncated, info["out_of_road"], info["total_cost"]) == (
        -2,
        True,
        False,
        True,
        3,
    )


def test_a_users_reward_a_time_limit_and_a_picture(continuous):
    reward = f"{progress.__module__}:progress"
    env = continuous(map="r", accident_prob=1, reward=reward, max_steps=15, render_mode="rgb_array")
    _, start = env.reset(seed=0)
    _, rewards, terminated, truncated, infos = zip(*play(env, AHEAD), strict=True)
    assert (len(rewards), terminated[-1], truncated[-1]) == (15, False, True)
    assert sum(rewards) == pytest.approx(infos[-1]["distance_m"] - start["distance_m"])
    assert sum(rewards) > 1
    assert env.render()[256, 256].argmax() == 1


def test_an_action_outside_the_space_is_named(continuous):
    env = continuous(map="S", traffic_density=0)
    env.reset(seed=0)
    for action in ([0, 1.5], [0], [np.nan, 0], "go", None):
        with pytest.raises(ValueError, match="steering and throttle"):
            env.step(action)
