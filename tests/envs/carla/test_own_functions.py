"""A user's reward, cost and features in `carla_multi`."""

import pickle

import numpy as np
import pytest

from simdeck.envs.carla import CarlaMultiEnv, Measurements
from simdeck.errors import BadResultError, ConfigError
from tests.driving import own
from tests.envs.carla.helpers import EASTWARDS, WESTWARDS, repeat, scene

SPY = f"{own.__name__}:spy"
ONCOMING = scene(car=EASTWARDS, other=WESTWARDS | {"start": [-30, -1.75, 0]} | {"end": [-70, -1.75, 0]})


def test_they_get_the_measurements_of_the_info_and_the_oncoming_car(make_env):
    env = make_env(scenarios=ONCOMING, camera="none", actors={"car": {"reward": SPY}})
    env.reset(seed=0)
    infos = repeat(env, {"car": 3, "other": 3}, 30)[4]
    car, other, current = infos["car"], infos["other"], own.SEEN[-1][1]
    assert isinstance(current, Measurements)
    assert (current._asdict(), current.collisions) == (car, 0)
    assert (current.heading, current.velocity_x) == pytest.approx((0, car["forward_speed"]), abs=0.02)
    assert current.cars_ahead_m[0] == pytest.approx(other["x"] - car["x"], abs=0.1)
    assert current.cars_right_m[0] == pytest.approx(-3.5, abs=0.3)
    assert -current.cars_ahead_m_s[0] == pytest.approx(car["forward_speed"] + other["forward_speed"], abs=0.1)
    assert current.cars_ahead_m_s[0] < -1
    assert np.isinf(current.cars_distance_m[1:]).all()
    assert pickle.loads(pickle.dumps(current)).cars_ahead_m[0] == current.cars_ahead_m[0]


@pytest.mark.parametrize("prefix", ["", "batched_"])
def test_each_agent_has_its_own_reward_cost_and_features(make_env, prefix):
    env = make_env(scenarios=ONCOMING, width=8, height=8, actors={"car": own.paths(prefix)})
    before = env.reset(seed=0)[1]["car"]
    assert before["total_cost"] == 0
    total = 0
    for _ in range(20):
        observations, rewards, *_, infos = env.step({"car": 3})
        now, other = infos["car"], infos["other"]
        gap_m = np.hypot(now["x"] - other["x"], now["y"] - other["y"])
        total += 1 / (1 + gap_m) + before["throttle"]
        assert rewards["car"] == pytest.approx(100 * (now["route_completion"] - before["route_completion"]))
        before = now
    assert (now["total_cost"], "cost" in other) == (pytest.approx(total), False)
    assert all(observations[name] in env.observation_space(name) for name in env.agents)
    assert observations["car"]["features"] == pytest.approx([0, now["forward_speed"]], abs=0.02)
    assert observations["car"]["observation"].shape == observations["other"].shape == (8, 8, 3)


def test_a_bad_result_names_the_function(make_env):
    env = make_env(camera="none", cost="tests.envs.carla.helpers:nan_reward")
    env.reset()
    with pytest.raises(BadResultError, match=r"the cost that .*nan_reward returned has nan"):
        env.step({})


def test_features_do_not_replace_a_sensor_of_that_name(own_server):
    with pytest.raises(ConfigError, match="features adds a part of that name"):
        CarlaMultiEnv(own_server, sensors={"features": {"type": "gnss"}}, features=own.paths()["features"])


def test_a_traffic_light_sees_the_cars_before_it(make_env):
    actors = {"light": {"type": "traffic_light", "reward": SPY}}
    scenario = scene(light={"start": [-13, 4.3, 0]}, car={"start": [-30, 1.75, 0], "end": [20, 1.75, 0]})
    env = make_env(scenarios=scenario, camera="none", actors=actors)
    env.reset()
    infos = env.step({})[4]
    light, car, current = infos["light"], infos["car"], own.SEEN[-1][1]
    assert current._asdict() == light
    assert current.cars_distance_m[0] == pytest.approx(np.hypot(light["x"] - car["x"], light["y"] - car["y"]))
