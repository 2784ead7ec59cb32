import pytest

from simdeck.envs.metadrive.macro.scripted import OvertakingPolicy
from simdeck.envs.metadrive.traffic.tracking import PARKED
from tests.envs.metadrive.helpers import EMPTY_ROAD, drive_scripted, stage_car


def test_it_swerves_round_two_blocked_lanes(fast):
    env = fast(**EMPTY_ROAD, map="S", exit_length=150)
    observation, info = env.reset(seed=0)
    for place in (1, 2):
        stage_car(env, place, x=110, state=PARKED)
    policy, lanes, ends = OvertakingPolicy(), set(), []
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
