import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.driving.world import PARKED
from tests.envs.metadrive import helpers
from tests.envs.metadrive.helpers import cars, drive, places, stage_car

STOP = "SSSSSS"


def test_free_cars_settle_at_their_lanes_speed(fast):
    env = fast(lane_num=4, traffic_density=0, exit_length=200)
    env.reset(seed=0)
    for place in range(4):
        stage_car(env, place, x=100)
    drive(env, STOP * 2)
    assert places(env)[1:].tolist() == [0, 1, 2, 3]
    assert cars(env)["speed_kmh"][1:] == pytest.approx([18, 15, 21, 15], abs=0.3)


@pytest.mark.parametrize(("lane_num", "passes"), [(2, True), (1, False)])
def test_a_car_passes_a_parked_one_if_it_can_and_otherwise_waits(fast, lane_num, passes):
    env = fast(lane_num=lane_num, lane_width=3.5, traffic_density=0, exit_length=300)
    env.reset(seed=0)
    stage_car(env, lane_num - 1, x=130)
    stage_car(env, lane_num - 1, x=155, state=PARKED)
    drive(env, STOP + "SS")
    assert places(env)[1] == lane_num - 1  # 300 frames have not passed.
    drive(env, STOP * 3)
    _, driver, parked = cars(env)
    assert parked["x"] == pytest.approx(155, abs=0.5)
    assert places(env)[1] == 0
    assert driver["x"] > 165 if passes else 140 < driver["x"] < 147


def test_the_density_is_a_share_of_the_slots_within_range(fast):
    env = fast(lane_num=4, traffic_density=0.5, traffic_range_m=71)
    env.reset(seed=0)
    network = helpers.network(env)
    first_block_m = network.lanes["length_m"][network.lanes_of(network.blocks[0].spawn_roads)[0]]
    assert len(cars(env)) - 1 == int(4 * first_block_m / 10) // 2


def test_oncoming_traffic_drives_on_the_other_side(fast):
    env = fast(lane_num=2, lane_width=3.5, map="SS", need_inverse_traffic=True)
    env.reset(seed=0)
    oncoming = np.cos(cars(env)["heading"]) < 0
    assert 2 < oncoming.sum() < len(oncoming) - 2
    assert ((cars(env)["y"] > 5.25) == oncoming).all()


def test_triggered_cars_wait_until_the_ego_nears_their_block(fast):
    env = fast(lane_num=3, map="SSSS", traffic_mode="trigger", traffic_density=0.15)
    env.reset(seed=0)
    drive(env, "SSS")
    network, traffic = helpers.network(env), cars(env)[1:]
    later = traffic["x"] > network.blocks[1].distance_m + 20
    assert later.any()
    assert (traffic["speed_kmh"][later] < 0.5).all()
    assert traffic["speed_kmh"][~later].max() > 10


@pytest.mark.parametrize(
    ("mode", "come_back"), [("synch", False), ("trigger", False), ("respawn", True), ("hybrid", True)]
)
def test_cars_that_leave_the_map_come_back_in_two_modes(fast, mode, come_back):
    env = fast(lane_num=3, map="S", exit_length=150, traffic_mode=mode, traffic_density=0.15)
    env.reset(seed=0)
    count, leader_x, left = len(cars(env)), 0, 0
    for _ in range(45):
        assert not any(env.step(4)[2:4])
        left += cars(env)["x"].max() < leader_x
        leader_x = cars(env)["x"].max()
    assert left
    assert (len(cars(env)) == count) == come_back


def test_too_many_cars_are_refused(fast):
    env = fast(lane_num=8, traffic_density=1, map="S" * 100, traffic_mode="trigger")
    with pytest.raises(ConfigError, match="the limit is 4000; lower traffic_density"):
        env.reset(seed=0)
