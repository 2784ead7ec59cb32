import pytest

from simdeck import ConfigError
from simdeck.driving.world import PARKED
from simdeck.envs.metadrive.continuous.scripted import LanePolicy
from simdeck.envs.metadrive.macro.scripted import OvertakingPolicy
from simdeck.experiments.run import run
from tests.envs.metadrive.helpers import EMPTY_ROAD, drive_scripted, stage_car


def test_it_swerves_round_two_blocked_lanes(fast):
    env = fast(**EMPTY_ROAD, map="S", exit_length=150)
    observation, info = env.reset(seed=0)
    for place in (1, 2):
        stage_car(env, place, x=110, state=PARKED)
    policy, lanes, ends = OvertakingPolicy(None, None, {"ego_control": "di_drive"}), set(), []
    while not any(ends):
        observation, _, *ends, info = env.step(policy.act(observation, info))
        lanes.add(info["lane"])
    assert (info["arrive_dest"], lanes) == (True, {0, 1, 2})


@pytest.mark.slow
def test_it_overtakes_and_arrives_in_most_episodes(fast):
    env = fast(rgb_clip=False)
    episodes = [drive_scripted(env, seed) for seed in range(10)]
    arrived = [infos for infos in episodes if infos[-1]["arrive_dest"]]
    assert len(arrived) >= 7
    mean_kmh = 3.6 * sum(infos[-1]["distance_m"] for infos in arrived) / (0.9 * sum(map(len, arrived)))
    assert mean_kmh > 30  # No other car passes 21.


def test_the_lane_keeper_reads_the_lidar_that_the_env_has(continuous):
    throttles = []
    for rays, reach_m in ((240, 50), (30, 20)):
        env = continuous(engine="native", vehicle_config={"lidar": {"num_lasers": rays, "distance": reach_m}})
        observation, info = env.reset(seed=0)
        observation[-rays] = 15.5 / reach_m
        driver = LanePolicy(env.observation_space, env.action_space, env.options.model_dump())
        throttles.append(driver.act(observation, info | {"speed_kmh": 3.6 * 7})[1])
    # It leaves a gap of 5.5 m, and brakes at 2.5 m/s² over the other 10.
    assert throttles == pytest.approx([0.5 * (50**0.5 - 7)] * 2, abs=0.01)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            ["env.vehicle_config.side_detector.num_lasers=2"],
            "cannot drive with env.vehicle_config.side_detector",
        ),
        (["wrappers=[{rescale_action: {low: -2, high: 2}}]"], "a wrapper that changes the actions"),
        (
            ["run.policy=expert", "env.vehicle_config.lidar={distance: 20, num_others: 4}"],
            "set env.vehicle_config.lidar.distance: 50",
        ),
        (
            ["vector.num_envs=2", "vector.overrides=[[], [env.vehicle_config.lidar.distance=20]]"],
            "goes by env.vehicle_config, which vector.overrides makes differ",
        ),
    ],
)
def test_a_driver_refuses_what_it_would_misread(overrides, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=message):
        run("metadrive_fast", ["run.policy=scripted", *overrides])
