"""MetaDrive's procedural maps under the macro task."""

import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.driving.roads.lanes import points_on
from simdeck.driving.world import PARKED
from tests.envs.metadrive import helpers
from tests.envs.metadrive.helpers import cars, drive, drive_scripted


@pytest.mark.parametrize(("blocks", "lane_num"), [("CrR", 3), ("XT", 2), ("O", None), (3, 1)])
def test_the_ego_follows_the_route_through_every_kind_of_block(fast, blocks, lane_num):
    env = fast(map=blocks, lane_num=lane_num, traffic_density=0)
    infos = drive_scripted(env, seed=1)
    distances_m = [info["distance_m"] for info in infos]
    assert infos[-1]["arrive_dest"]
    assert 0 < np.diff(distances_m).min() <= np.diff(distances_m).max() < 30


def test_lanes_and_route_are_those_of_metadrives_own_env(real, continuous):
    options = {"map": "CrXO", "lane_num": 3, "lane_width": 3.5, "traffic_density": 0}
    with real(**options, exit_length=50) as env:
        env.reset(options={"map_seed": 4})
        network = helpers.network(env)
    stock = continuous(**options)
    stock.reset(options={"map_seed": 4})
    nodes = stock.simulator.stock.agent.navigation.checkpoints
    graph = stock.simulator.stock.current_map.road_network.graph
    for road, start, end in zip(network.roads[network.route], nodes[:-1], nodes[1:], strict=True):
        for place, theirs in enumerate(graph[start][end]):
            ours = network.lanes[road["first_lane"] + place]
            for share in (0, 0.4, 1):
                point = points_on(ours, share * ours["length_m"])[:2]
                assert point == pytest.approx(theirs.position(share * theirs.length, 0), abs=1e-3)


def test_traffic_keeps_to_its_lanes_through_bends_and_a_roundabout(fast):
    env = fast(map="CO", lane_num=2, traffic_density=0.15, exit_length=150, traffic_range_m=1000)
    env.reset(seed=0)
    start = cars(env).copy()
    offsets_m = [np.abs(cars(env)["lateral_m"][1:]) for _ in range(20) if drive(env, "S")]
    assert len(start) > 8
    assert np.median(cars(env)["speed_kmh"][1:]) > 12
    assert np.quantile(np.concatenate(offsets_m), 0.8) < 1


@pytest.mark.parametrize("engine", ["native", "metadrive"])
def test_accidents_are_seen_and_hitting_one_costs_its_penalty(fast, engine):
    env = fast(engine=engine, map="SSS", lane_num=3, accident_prob=1, traffic_density=0, crash_object_cost=3)
    for seed in range(10):
        env.reset(options={"map_seed": seed})
        assert (cars(env)["role"][1:] == PARKED).all()
        *_, (observation, reward, _, _, info) = drive(env, "I" * 30)
        if info["crash_object"]:
            break
    assert (reward, info["cost"], info["crash"], info["crash_vehicle"]) == (-5, 3, True, False)
    assert observation[90:100, 95:105, 2].any()


def test_blocks_that_cannot_fit_are_an_error_and_not_a_hang(real, monkeypatch):
    env = real(map="CC", traffic_density=0)
    from metadrive.component.pgblock.curve import Curve

    lay = Curve._try_plug_into_previous_block
    with monkeypatch.context() as patched:
        patched.setattr(Curve, "_try_plug_into_previous_block", lambda block: lay(block) and False)
        with pytest.raises(ConfigError, match="cannot lay out map CC with map_seed 0"):
            env.reset(seed=0)
    assert env.reset(seed=0)[1]["lane"] == 2
