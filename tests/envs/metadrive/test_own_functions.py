"""A user's reward, cost and features in the MetaDrive envs."""

import dataclasses

import numpy as np
import pytest

from simdeck.envs.metadrive import Action, MetaDriveContinuousEnv, MetaDriveMacroEnv, MetaDriveMultiEnv
from simdeck.envs.metadrive.continuous.expert import ExpertPolicy
from simdeck.envs.metadrive.continuous.scripted import LanePolicy
from simdeck.errors import BadResultError
from tests.envs.metadrive import own
from tests.envs.metadrive.helpers import ENGINES

SPY = f"{own.__name__}:spy"
TASKS = {
    "metadrive": (MetaDriveContinuousEnv, {"map": "SS", "traffic_density": 0.3}, [0.01, 0.8], 30),
    "multi": (
        MetaDriveMultiEnv,
        {"num_agents": 1, "scene": "procedural", "traffic_density": 0.3},
        [0.01, 0.8],
        30,
    ),
    "macro": (MetaDriveMacroEnv, {"observation": "state", "random_traffic": False}, Action.SLOWER, 4),
}


def one_car(env, result):
    return tuple(part["agent_0"] for part in result) if isinstance(env, MetaDriveMultiEnv) else result


def play(opened, task, engine="native", **functions):
    env_class, options, action, steps = TASKS[task]
    env = opened(env_class, engine=engine, **options, **functions)
    own.SEEN.clear()
    results = [env.reset(seed=0)]
    results += [env.step({"agent_0": action} if task == "multi" else action) for _ in range(steps)]
    env.close()
    return [one_car(env, result) for result in results]


@pytest.mark.parametrize("task", TASKS)
def test_both_engines_show_the_same_car_and_the_same_traffic(opened, task):
    seen = []
    for engine in ("native", "metadrive"):
        play(opened, task, engine, reward=SPY)
        seen.append(dataclasses.asdict(own.SEEN[-1][1]))
    ours, real = seen
    assert ours.keys() == real.keys()
    assert np.isfinite(real["cars_distance_m"][0])
    # The multi-agent scenes draw their starts in different ways, so that only the action is the same.
    for name in ("steering", "throttle") if task == "multi" else real.keys() - {"traffic"}:
        assert ours[name] == pytest.approx(real[name], abs=0.35, rel=0.02), name


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("task", TASKS)
def test_the_fields_agree_with_the_info_the_action_and_the_motion(opened, task, engine):
    info = play(opened, task, engine, reward=SPY)[-1][-1]
    (start, _), (_, earlier), (previous, current) = own.SEEN[0], *own.SEEN[-2:]
    assert previous == earlier
    for name in {field.name for field in dataclasses.fields(current)} & info.keys():
        np.testing.assert_equal(getattr(current, name), info[name])
    assert 3.6 * np.hypot(current.velocity_x, current.velocity_y) == pytest.approx(info["speed_kmh"])
    assert start.route_completion < current.route_completion < 1
    if task == "macro":
        assert (start.action, current.action) == (Action.IDLE, Action.SLOWER)
        assert type(current.action) is Action
        return
    assert (start.throttle, current.steering, current.throttle) == pytest.approx((0, 0.01, 0.8))
    assert current.heading > start.heading  # It steers to the left.
    assert (current.x - previous.x) / 0.1 == pytest.approx(current.velocity_x, rel=0.05)
    closing_m_s = (current.cars_ahead_m[0] - previous.cars_ahead_m[0]) / 0.1
    assert closing_m_s == pytest.approx(current.cars_ahead_m_s[0], abs=0.6)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("task", TASKS)
def test_batched_functions_give_the_reward_the_cost_and_the_end_of_the_observation(opened, task, engine):
    bare, pairs = play(opened, task, engine, reward=SPY), list(own.SEEN)
    first, *steps = play(opened, task, engine, **own.paths("batched_"))
    assert first[0].tolist() == pytest.approx([*bare[0][0], *map(float, own.features(pairs[0][0]))])
    total = 0
    for (observation, reward, *_, info), (plain, *_), pair in zip(steps, bare[1:], pairs, strict=True):
        total += own.cost(*pair)
        assert observation.tolist() == pytest.approx([*plain, *map(float, own.features(pair[1]))])
        assert (reward, info["cost"], info["total_cost"]) == (own.reward(*pair), own.cost(*pair), total)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("delay_done", [0, 4])
def test_a_seats_functions_never_mix_one_trip_with_the_next(opened, engine, delay_done):
    functions = own.paths() | {"reward": SPY}
    env = opened(MetaDriveMultiEnv, engine=engine, num_agents=2, delay_done=delay_done, **functions)
    env.reset(seed=0)
    own.SEEN.clear()
    trips, cost = [], 0
    while len(trips) < 3:
        observation, *_, info = one_car(env, env.step({"agent_0": [1, 1], "agent_1": [0, -1]}))
        cost += info["cost"]
        assert observation[-3:].any() != info["seat_waiting"]
        if info["trip_ended"]:
            assert (own.SEEN[-2][1].out_of_road, info["total_cost"]) == (True, pytest.approx(cost))
            assert observation[-3] < 0.1 * info["route_completion"] + 0.05  # A new car's, if there is one.
            trips, cost = [*trips, cost], 0
    assert info["cost_per_trip"] == pytest.approx(np.mean(trips))
    assert max(np.hypot(now.x - before.x, now.y - before.y) for before, now in own.SEEN) < 2


def test_features_stand_beside_a_picture(fast):
    env = fast(features=own.paths()["features"])
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    assert observation["features"].shape == (3,)
    assert (observation["observation"] == fast().reset(seed=0)[0]).all()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("option", "name", "error", "message"),
    [
        (
            "reward",
            "one_number",
            BadResultError,
            r"reward that .*one_number returned is 1.0, .* shape \(1,\)",
        ),
        ("cost", "not_a_number", BadResultError, r"cost that .*not_a_number returned has nan"),
        ("reward", "raising", AttributeError, r"'speed'[\s\S]*from the reward .*raising"),
    ],
)
def test_a_bad_function_is_named(opened, task, option, name, error, message):
    with pytest.raises(error, match=message):
        play(opened, task, **{option: f"{own.__name__}:{name}"})


@pytest.mark.parametrize("engine", ENGINES)
def test_a_trip_that_times_out_keeps_its_last_observation_with_its_features(opened, engine):
    last = []
    for max_steps in (5, 50):
        env = opened(MetaDriveMultiEnv, engine=engine, num_agents=1, max_steps=max_steps, **own.paths())
        env.reset(seed=0)
        last.append([one_car(env, env.step({"agent_0": [0, 1]})) for _ in range(5)][-1])
        env.close()
    assert [info["timed_out"] for *_, info in last] == [True, False]
    assert last[0][0].tolist() == last[1][0].tolist()


@pytest.mark.parametrize("policy_class", [LanePolicy, ExpertPolicy])
def test_the_baselines_drive_as_they_do_without_features(continuous, policy_class):
    actions = []
    for functions in ({}, own.paths()):
        env = continuous(engine="native", vehicle_config={"lidar": {"num_others": 4}}, **functions)
        policy = policy_class(env.observation_space, env.action_space, env.options.model_dump())
        observation, info = env.reset(seed=0)
        for _ in range(100):
            actions.append(policy.act(observation, info).tolist())
            observation, *_, info = env.step(actions[-1])
    assert actions[:100] == actions[100:]
