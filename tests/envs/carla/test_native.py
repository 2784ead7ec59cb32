"""`engine: native`: against the stand-in through the official client, and as a batch."""

import copy
import pickle

import numpy as np
import pytest

import simdeck
from simdeck import ConfigError
from simdeck.driving.road_users import CAR
from simdeck.envs.carla import CarlaMultiEnv, CarlaOptions
from simdeck.envs.carla.driving import road_graph
from simdeck.envs.carla.record import RECORDS
from simdeck.envs.carla.towns import cache
from simdeck.testing import check_env
from tests.driving import own
from tests.envs.carla.helpers import EASTWARDS, WESTWARDS, drive_scripted, scene, simulation_of, standin_only

BUSY = {
    "scenarios": CarlaOptions.model_fields["scenarios"].default,
    "routes": "random",
    "route_length_m": [150, 170],
    "num_vehicles": 15,
    "num_pedestrians": 5,
    "hazards": "random",
    "sensors": {name: {"type": name} for name in ("state", "birds_eye")}
    | {"imu": {"type": "imu", "yaw": 30}, "gnss": {"type": "gnss", "x": 1, "y": 2}},
    "discrete_actions": False,
    "fixed_delta_seconds": 0.1,
    "reward": "driving",
}
STYLES = {
    "good": lambda info: [info["autopilot_throttle"], info["autopilot_steer"]],
    "never brakes": lambda info: [0.45, info["autopilot_steer"]],
    "weaves": lambda info: [0.5, np.clip(info["autopilot_steer"] + 0.5 * np.sin(info["step"] / 12), -1, 1)],
    "runs off": lambda info: [0.6, 0.06],
}


@standin_only
@pytest.mark.parametrize(("seed", "style"), list(enumerate(STYLES)))
def test_it_gives_what_the_stand_in_gives_under_the_same_actions(make_env, seed, style):
    options = BUSY | {"end_on_collision": False, "max_steps": 250}
    envs = CarlaMultiEnv(options, engine="native"), make_env(**options)
    (seen, info), (_, its_info) = ([part["ego"] for part in env.reset(seed=seed)] for env in envs)
    assert np.array_equal(info["end"], its_info["end"])
    while envs[0].agents:
        action = {"ego": STYLES[style](info)}
        (seen, reward, *ends, info), theirs = ([part["ego"] for part in env.step(action)] for env in envs)
        assert (ends, reward) == (theirs[2:4], pytest.approx(theirs[1], abs=0.01))
        assert info == pytest.approx(theirs[4], abs=0.02)
        assert seen["state"][:10] == pytest.approx(theirs[0]["state"][:10], abs=0.05)
        assert seen["gnss"] == pytest.approx(theirs[0]["gnss"], abs=1e-7)
        assert seen["imu"] == pytest.approx(theirs[0]["imu"], abs=0.05)
        assert (seen["birds_eye"] != theirs[0]["birds_eye"]).mean() < 0.003
    assert info["collided"] == (style != "good")


@standin_only
def test_a_bike_a_pedestrian_and_a_light_are_agents_as_on_the_stand_in(make_env):
    places = {"walker": {"start": [30, 86, 0], "end": [30, 76, 0]}, "light": {"start": [-13, 4.3, 0]}}
    kinds = {"walker": "pedestrian", "light": "traffic_light", "bike": "vehicle_2W"}
    actors = {name: {"type": kind} for name, kind in kinds.items()} | {"car": {"blueprint": "vehicle.audi.*"}}
    options = {"scenarios": scene(400, car=EASTWARDS, bike=WESTWARDS, **places), "actors": actors}
    ours = drive_scripted(CarlaMultiEnv(options, engine="native", camera="none"))
    for name, infos in drive_scripted(make_env(**options, camera="none")).items():
        assert ours[name][-1] == pytest.approx(infos[-1], abs=0.02), name


@pytest.mark.parametrize(
    "options",
    [
        {"type": "carla_multi", **BUSY, "send_measurements": True, **own.paths("batched_")},
        {"type": "carla_multi", "routes": "random", "camera": "none", "num_vehicles": 5, "reward": "custom"},
        {"type": "drive_carla", "hazards": "random", "num_vehicles": 5, "neighbours": 2, **own.paths()},
    ],
    ids=range(3),
)
def test_a_batch_gives_what_single_envs_give(options):
    config = {"env": options | {"engine": "native", "max_steps": 30}}
    batch = simdeck.make_vec(config | {"vector": {"num_envs": 3, "executor": "serial"}})
    singles, is_multi = [simdeck.make(config) for _ in range(3)], options["type"] == "carla_multi"
    assert type(batch.get_attr("_batch")[0]).__name__.endswith("Batch")
    assert batch.get_attr("_batch")[0].count == 3
    batch.reset(seed=[4, 5, 6])
    for seed, env in enumerate(singles, 4):
        env.reset(seed=seed)
    batch.action_space.seed(0)
    for _ in range(30):
        actions = batch.action_space.sample()
        observations, rewards, _, truncated, infos = batch.step(actions)
        for row, env in enumerate(singles):
            result = env.step({"ego": actions[row]} if is_multi else actions[row])
            seen, reward, _, ended, info = [part["ego"] for part in result] if is_multi else result
            assert (reward, ended, info) == (
                rewards[row],
                truncated[row],
                {key: infos[key][row] for key in info},
            )
            for key, part in seen.items() if is_multi else [(..., seen)]:
                assert np.array_equal(part, observations[key][row]), key
    batch.close()


def test_only_an_env_with_one_agent_joins_a_batch():
    options = {"engine": "native", "camera": "none"}
    assert RECORDS["carla_multi"].engine(options | {"routes": "random"}).batch
    assert not RECORDS["carla_multi"].engine(options | {"scenarios": "DEMO_JUNCTION"}).batch


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(duplicate):
    env = CarlaMultiEnv(BUSY, engine="native")
    drive_scripted(env, steps=40)
    envs = env, duplicate(env)
    for _ in range(150):
        first, second = (each.step({"ego": [0.2, 0]}) if each.agents else None for each in envs)
        np.testing.assert_equal(first, second)


def test_it_keeps_every_envs_promises():
    check_env("carla_town", steps=20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "the sensor rgb needs a server.*choose standin, launch or attach"),
        ({"sensors": {"a": {"type": "lidar"}}}, "the sensor lidar needs a server"),
        ({"sensors": {"a": {"type": "tests.envs.carla.helpers:Compass"}}}, "Compass needs a server"),
        ({"sensors": {"a": {"type": "imu", "attributes": {"noise_seed": 1}}}}, "attributes needs a server"),
        ({"camera": "none", "autopilot": "traffic_manager"}, "traffic_manager needs a server"),
        ({"camera": "none", "sync_server": False}, "sync_server: false needs a server"),
        ({"camera": "none", "server": {"timeout_s": 3}}, "server.*on engine: native"),
        ({"camera": "none", "scenarios": "LANE_KEEP_TOWN1"}, "native has only DemoTown"),
        ({"camera": "none", "scenarios": scene(a=EASTWARDS, b=EASTWARDS)}, "b: it cannot be placed"),
        ({"camera": "none", "actors": {"car2": {"blueprint": "vehicle.audi.t"}}}, "mean vehicle.audi.tt"),
    ],
)
def test_what_it_cannot_do_is_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        simdeck.make(
            {"env": {"type": "carla_multi", "engine": "native", "scenarios": "DEMO_JUNCTION"} | options}
        ).reset()


def test_a_sensor_of_ones_own_sees_the_scene_on_carlas_axes():
    sensors = {"own": {"type": "tests.envs.carla.helpers:Nearest"}}
    env = CarlaMultiEnv(engine="native", scenarios=scene(car=EASTWARDS, other=WESTWARDS), sensors=sensors)
    assert env.reset()[0]["car"]["own"] == pytest.approx([120, -3.5])


def test_a_town_is_read_once_and_a_damaged_cache_is_read_again(tmp_path, monkeypatch):
    reads, survey = [], cache.survey
    monkeypatch.setenv("SIMDECK_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "survey", lambda *arguments: reads.append(1) or survey(*arguments))

    def town():
        road_graph._town_from_file.cache_clear()
        return road_graph.town_from_file(None, "DemoTown").town

    first, second = town(), town()
    assert len(reads) == 1
    assert [(each.dtype, each.dtype.isalignedstruct, each.shape) for each in first] == [
        (each.dtype, each.dtype.isalignedstruct, each.shape) for each in second
    ]
    [file] = tmp_path.glob("towns/*.npz")
    file.write_bytes(file.read_bytes()[:1000])
    assert np.array_equal(town().nodes, first.nodes)
    assert len(reads) == 2


def test_envs_of_one_batch_drive_in_different_towns(test_data):
    towns = {"towns": ["DemoTown", "Town02"], "maps_dir": test_data / "carla/towns", "max_steps": 100}
    envs = simdeck.make_vec(
        {"extends": "carla_town", "env": towns, "vector": {"num_envs": 6, "executor": "serial"}}
    )
    infos = envs.reset(seed=0)[1]
    assert set(infos["map"]) == {"DemoTown", "Town02"}
    for _ in range(90):
        observations, *_, infos = envs.step(
            np.float32([infos["autopilot_throttle"], infos["autopilot_steer"]]).T
        )
    assert (infos["route_completion"] > 0).all()
    assert observations["birds_eye"][:, 72, 48, 0].all()
    envs.close()


def test_dense_traffic_keeps_moving_and_never_touches():
    parked = {"start": [30, 89, 0, 0], "end": [50, 81.75, 0]}
    crowded = scene(3000, car=parked) | {"num_vehicles": 45}
    env = CarlaMultiEnv(engine="native", scenarios=crowded, camera="none", fixed_delta_seconds=0.1)
    env.reset(seed=0)
    simulation, travelled_m = simulation_of(env), 0.0
    for step in range(2400):
        env.step({})
        users = simulation.episodes.worlds.users[0]
        travelled_m += users["speed_m_s"][1:] * 0.1 * (step > 1200)
    assert (users["kind"] == CAR).all()
    assert not simulation._contacts["user"].any()
    assert travelled_m.min() > 30
