import copy
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from simdeck import ConfigError, SimulatorError
from simdeck.driving.world import PARKED
from simdeck.envs.metadrive import Action
from simdeck.testing import check_env
from tests.envs.metadrive.helpers import EMPTY_ROAD, STAGED_MODEL, cars, drive, engine_of, progress, stage_car


@pytest.mark.parametrize("config", ["md_macro_fast", pytest.param("md_macro", marks=pytest.mark.slow)])
def test_it_keeps_every_promise(config):
    check_env(config, ["env.traffic_density=0.1", "env.environment_num=5"], steps=12)


def test_an_episode_does_not_depend_on_those_before_it(either):
    env = either(environment_num=100, traffic_density=0.15)
    choice = env.reset(seed=1)[1]["choice"]
    drive(env, "ILFFRFFF")
    first = cars(env).copy()
    env.reset(seed=2)
    drive(env, "F" * 20)
    env.reset(options=choice)
    drive(env, "ILFFRFFF")
    assert cars(env).tolist() == first.tolist()


def test_fast_envs_on_many_threads_leave_each_other_alone(fast):
    def last_state(env):
        env.reset(seed=0)
        drive(env, "LSRI")
        return cars(env).tolist()

    envs = [fast(traffic_density=0.1) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(last_state, envs)) == [last_state(envs[0])] * 3


def test_resets_draw_from_the_range_of_maps(fast):
    env = fast(start_seed=40, environment_num=3, traffic_density=0)
    assert {env.reset(seed=seed)[1]["choice"]["map_seed"] for seed in range(12)} == {40, 41, 42}


@pytest.mark.parametrize("random_traffic", [True, False])
def test_a_map_keeps_its_traffic_unless_that_is_random(fast, random_traffic):
    env, starts = fast(random_traffic=random_traffic, traffic_density=0.05), []
    for seed in (0, 1):
        env.reset(seed=seed)
        starts.append(cars(env)["x"].tolist())
    assert (starts[0] != starts[1]) == random_traffic


def test_a_crash_ends_the_step_at_once_with_its_penalty_and_cost(either):
    env = either(**EMPTY_ROAD, crash_vehicle_penalty=3, crash_vehicle_cost=7)
    env.reset(seed=0)
    stage_car(env, place=2, x=40, state=PARKED)
    *_, (_, reward, terminated, truncated, info) = drive(env, "IIII")
    assert (reward, terminated, truncated, info["cost"]) == (-3, True, False, 7)
    assert (info["crash"], info["crash_vehicle"], info["crash_object"]) == (True, True, False)
    assert info["distance_m"] == pytest.approx(40 - (4.515 + STAGED_MODEL.length_m) / 2, abs=0.7)
    with pytest.raises(ResetNeeded):
        env.step(Action.IDLE)


def test_touching_the_edge_line_is_off_the_road(fast):
    env = fast(**EMPTY_ROAD, out_of_road_penalty=2, out_of_road_cost=4)
    env.reset(seed=0)
    *_, (_, reward, terminated, _, info) = drive(env, "ILFLFFRLFFFRRI")
    assert (reward, terminated, info["cost"], info["out_of_road"], info["crash"]) == (
        -2,
        True,
        4,
        True,
        False,
    )


@pytest.mark.parametrize("out_of_route_done", [True, False])
def test_another_roads_lanes_are_off_the_road_only_with_out_of_route_done(fast, out_of_route_done):
    env = fast(lane_num=3, lane_width=6, traffic_density=0, out_of_route_done=out_of_route_done)
    env.reset(seed=0)
    env.simulator.episode.world.bodies["y"][0] = 27  # The other carriageway spans y = 15 to 33.
    assert env.step(Action.IDLE)[4]["out_of_road"] == out_of_route_done


def test_arriving_is_not_also_off_the_road(either):
    env = either(**EMPTY_ROAD, map="S", success_reward=25)
    env.reset(seed=0)
    *_, (_, reward, terminated, _, info) = drive(env, "F" * 20)
    assert (reward, terminated, info["arrive_dest"]) == (25, True, True)
    assert (info["out_of_road"], info["cost"]) == (False, 0)


def test_the_target_speed_stays_above_zero_and_time_runs_out(fast):
    env = fast(**EMPTY_ROAD, max_steps=12)
    env.reset(seed=0)
    results = drive(env, "S" * 20)
    *_, terminated, truncated, info = results[-1]
    assert (len(results), terminated, truncated) == (12, False, True)
    assert info["speed_kmh"] == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("use_lateral", [False, True])
def test_the_rewards_weights_apply(fast, use_lateral):
    env = fast(
        **EMPTY_ROAD,
        driving_reward=3,
        speed_reward=2,
        slow_penalty=0.5,
        step_penalty=0.25,
        use_lateral=use_lateral,
    )
    _, before = env.reset(seed=0)
    _, reward, _, _, info = env.step(Action.LANE_LEFT)
    centred = 1 - abs(info["lateral_m"]) / 1.75 if use_lateral else 1
    gained_m = info["distance_m"] - before["distance_m"]
    assert 0.5 < abs(info["lateral_m"]) < 1.75
    assert reward == info["step_reward"]
    assert reward == pytest.approx(3 * 0.02 * gained_m * centred + 2 * info["speed_kmh"] / 80 - 0.75)


def test_a_users_reward_replaces_the_whole_reward(fast):
    env = fast(**EMPTY_ROAD, map="S", reward=f"{progress.__module__}:progress")
    _, start = env.reset(seed=0)
    _, rewards, _, _, infos = zip(*drive(env, "F" * 20), strict=True)
    assert infos[-1]["arrive_dest"]
    assert sum(rewards) == pytest.approx(infos[-1]["distance_m"] - start["distance_m"])


def test_the_egos_lane_and_forces_can_be_pinned(fast):
    def gain_and_loss_kmh(**ego):
        env = fast(**EMPTY_ROAD, vehicle_config={"spawn_lane": 0, **ego})
        assert env.reset(seed=0)[1]["lane"] == 0
        speeds = [info["speed_kmh"] for *_, info in drive(env, "IISSSSSS")]
        return speeds[1] - speeds[0], speeds[-3] - speeds[-1]

    strong, weak = gain_and_loss_kmh(), gain_and_loss_kmh(max_engine_force=380, max_brake_force=5)
    assert 0.4 < weak[0] / strong[0] < 0.52
    assert weak[1] < strong[1] / 2


def test_a_narrow_road_starts_the_ego_in_its_rightmost_lane(either):
    assert either(lane_num=2, traffic_density=0).reset(seed=0)[1]["lane"] == 1


def test_a_step_lasts_30_frames_of_the_chosen_size(fast):
    env = fast(**EMPTY_ROAD, physics_world_step_size=0.02)
    env.reset(seed=0)
    *_, before, after = (info for *_, info in drive(env, "I" * 14))
    assert after["distance_m"] - before["distance_m"] == pytest.approx(65 / 3.6 * 0.6, rel=0.01)
    assert env.metadata["render_fps"] == pytest.approx(1 / 0.6)


@pytest.mark.parametrize("action", [5, -1, 1.0, True, "1", None, [1], np.array([1, 2])])
def test_an_action_outside_the_space_is_named(fast, action):
    env = fast(**EMPTY_ROAD)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="whole number from 0 to 4"):
        env.step(action)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map_sed": 1}, "did you mean map_seed"),
        ({"map_seed": -1}, "map_seed should be a whole number"),
        ({"traffic_seed": 1.5}, "traffic_seed should be a whole number"),
    ],
)
def test_a_bad_reset_option_is_named_and_the_episode_goes_on(fast, options, message):
    env = fast(**EMPTY_ROAD)
    env.reset(seed=0)
    with pytest.raises(ConfigError, match=message):
        env.reset(options=options)
    assert env.step(Action.IDLE)[4]["speed_kmh"] == pytest.approx(41.2, abs=0.1)


def test_a_step_needs_a_reset_before_it_and_after_close(either):
    env = either(**EMPTY_ROAD, render_mode="rgb_array")
    for _ in range(2):
        for call in (lambda: env.step(Action.IDLE), env.render):
            with pytest.raises(ResetNeeded):
                call()
        env.reset(seed=0)
        assert env.step(Action.IDLE)[4]["speed_kmh"] == pytest.approx(41.2, abs=0.1)
        env.close()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_native_env_goes_on_alone_as_the_original_would(fast, duplicate):
    env = fast(traffic_mode="hybrid", environment_num=50, reward=f"{progress.__module__}:progress")
    env.reset(seed=0)
    drive(env, "SS")
    twin = duplicate(env)
    theirs, ours = ([*drive(each, "LSSR"), each.reset()] for each in (twin, env))
    np.testing.assert_equal(ours, theirs)


def test_a_running_env_on_metadrive_says_why_it_cannot_be_copied(real):
    env = real(**EMPTY_ROAD)
    assert copy.deepcopy(env).options == env.options
    env.reset(seed=0)
    with pytest.raises(SimulatorError, match=r"cannot be copied.*use engine: native"):
        copy.deepcopy(env)


def crowding(previous, current):
    return 100 * current.action + 10 * previous.action + (current.traffic[:, 0] < 1000).sum()


def test_a_users_reward_sees_the_action_and_the_nearest_cars(fast):
    env = fast(**EMPTY_ROAD, reward=f"{__name__}:crowding")
    env.reset(seed=0)
    stage_car(env, place=0, x=60, state=PARKED)
    assert [result[1] for result in drive(env, "SF")] == [411, 341]


def test_resets_on_new_maps_leave_no_poses_or_bodies_behind(real):
    env, counts = real(lane_num=3, map="SS"), []
    from panda3d.core import TransformState

    for seed in range(6):
        env.reset(seed=seed, options={"map_seed": seed})
        assert engine_of(env).physics.get_num_vehicles() == len(cars(env))
        gc.collect()
        counts.append(TransformState.get_num_states())
    assert counts[-1] < counts[0] + 200
