"""The observation `route`: its entries mean what they are called, and both engines give the same."""

from contextlib import closing

import numpy as np
import pytest

from simdeck import ConfigError, make
from simdeck.backend import entries_of


def opened(env_type="metadrive", engine="native", **options):
    return closing(make({"env": {"type": env_type, "engine": engine, "observation": "route", **options}}))


def named(space, observation):
    return dict(zip((entry.name for entry in entries_of(space)), observation, strict=True))


def following(space, observation):
    seen = named(space, observation)
    return np.float32([0.9 * seen["path_6m_bearing"], 0.5 if seen["speed"] < 0.4 else 0])


def test_on_an_empty_straight_road_only_the_cars_own_entries_are_set():
    with opened(map="S", traffic_density=0, random_spawn_lane_index=False) as env:
        env.reset(seed=0)
        for _ in range(20):
            observation, *_, info = env.step(np.float32([0, 1]))
        seen = named(env.observation_space, observation)
        assert {name for name, value in seen.items() if abs(value) > 0.01} == {
            *("speed", "room_left", "room_right", "edge_left", "edge_right")
        }
        assert seen["speed"] * 20 * 3.6 == pytest.approx(info["speed_kmh"], abs=0.1)
        for _ in range(3):
            observation, *_ = env.step(np.float32([0.3, 0]))
        seen = named(env.observation_space, observation)
    assert min(seen["yaw_rate"], seen["heading"]) > 0 > seen["path_10m_bearing"]


def test_a_car_ahead_is_near_and_closing_before_it_is_hit():
    with opened(map="SS", traffic_density=0.6, lane_num=1) as env:
        history, over = [env.reset(seed=0)[0]], False
        while not over:
            observation, _, over, _, info = env.step(np.float32([0, 1]))
            history.append(observation)
        seen = named(env.observation_space, history[-3])
    assert info["crash_vehicle"]
    assert min(seen["own_ahead_near"], seen["risk_holding_soon"], seen["threat0_level"]) > 0.7
    assert min(seen["own_ahead_closing"], seen["threat0_x"], seen["ray0"]) > 0 == seen["ray8"]


def test_a_junction_comes_nearer_and_is_then_left():
    with opened(map="XS", traffic_density=0) as env:
        observation, over, inside = env.reset(seed=0)[0], False, []
        while not over:
            observation, _, over, _, info = env.step(following(env.observation_space, observation))
            inside.append(named(env.observation_space, observation)["junction_inside"])
    assert info["arrive_dest"]
    assert np.count_nonzero(np.diff(inside)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"map": "XO"}, {"accident_prob": 1, "map": "SC"}])
def test_both_engines_give_the_same(options):
    with opened(**options) as native, opened(engine="metadrive", **options) as real:
        ours, theirs, gaps = native.reset(seed=1)[0], real.reset(seed=1)[0], []
        for _ in range(100):
            gaps.append(np.abs(ours - theirs).mean())
            action = following(native.observation_space, ours)
            ours, theirs = native.step(action)[0], real.step(action)[0]
    assert np.mean(gaps) < 1e-3


@pytest.mark.slow
def test_both_engines_give_each_seat_the_same():
    with opened("metadrive_multi") as native, opened("metadrive_multi", "metadrive") as real:
        ours, space = native.reset(seed=0)[0], native.observation_space("agent_0")
        real.reset(seed=0)
        for _ in range(25):
            actions = {agent: following(space, each) for agent, each in ours.items()}
            ours, theirs = native.step(actions)[0], real.step(actions)[0]
    assert np.mean([np.abs(ours[agent] - theirs[agent]) for agent in ours]) < 1e-3


def test_sensors_that_it_would_ignore_are_refused():
    with pytest.raises(ConfigError, match="lidar would have no effect"):
        opened(vehicle_config={"lidar": {"num_lasers": 8}})


@pytest.mark.parametrize("source", ["metadrive_fast", "metadrive_driver", "md_tactical", "drive_metadrive"])
def test_each_entry_has_a_name_of_its_own_also_under_a_stack(source):
    with closing(make(source, ["wrappers=[{frame_stack: {size: 2}}]"])) as env:
        names = {entry.name for entry in entries_of(env.observation_space)}
        assert (len(names),) == env.observation_space.shape
    assert {"speed[-1]", "speed[0]"} <= names
