"""The driving task means the same on both simulators."""

from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import simdeck
from simdeck import make
from simdeck.driving.state import state_names
from simdeck.driving.task.options import WAYPOINTS
from simdeck.driving.task.progress import NO_LIGHT, SIGNALS, RoutePoint
from simdeck.driving.task.scripted import StateDriver
from simdeck.envs.metadrive.driving_task.env import MetaDriveDrivingTask
from simdeck.envs.metadrive.driving_task.lights import colour_of, place_lights
from simdeck.kernels import new_table
from simdeck.testing import check_env

EMPTY = {
    "drive_metadrive": ["env.traffic_density=0", "env.map=SC"],
    "drive_carla": ["env.num_vehicles=0", "env.route_length_m=[100, 120]"],
}
needs_carla = pytest.mark.skipif(find_spec("carla") is None, reason="needs carla")
PRESETS = ["drive_metadrive", pytest.param("drive_carla", marks=[needs_carla, pytest.mark.slow])]


@pytest.fixture(scope="module", params=PRESETS)
def env(request):
    with make(request.param, overrides=[*EMPTY[request.param], "env.render_mode=rgb_array"]) as env:
        yield env


def after(env, action, steps):
    for _ in range(steps):
        observation = env.step(action)[0]
    return dict(zip(state_names(5, 0), observation.tolist(), strict=True))


def test_an_action_has_the_same_effect(env):
    env.reset(seed=0)
    after(env, [0, 1], 15)
    speed = after(env, [0, 0], 4)["speed"]  # CARLA's engine lags.
    assert speed == pytest.approx(4, abs=1)
    state = after(env, [0.1, 0], 6)
    assert state["speed"] == pytest.approx(speed, abs=0.6)
    assert state["yaw_rate"] / state["speed"] == pytest.approx(0.029, rel=0.15)
    assert min(state["offset"], state["heading_error"], -state["waypoint0_y"]) > 0
    assert after(env, [0, -1], 10)["speed"] == pytest.approx(0, abs=0.1)


def test_finishing_earns_the_route_and_beats_leaving_the_road(env):
    returns, lasts = [], []
    for act in (StateDriver(None, None).act, lambda *_: [0.3, 0.5]):
        (observation, info), total, ended = env.reset(seed=1), 0.0, False
        while not ended:
            observation, reward, ended, truncated, info = env.step(act(observation, info))
            total += reward
            assert not truncated
        returns.append(total)
        lasts.append(info)
    assert (lasts[0]["success"], lasts[0]["driving_score"], lasts[1]["success"]) == (True, 100, False)
    assert returns[0] == pytest.approx(0.1 * info["route_length"] + 5, rel=0.03)
    assert returns[1] < 0
    with pytest.raises(ResetNeeded):
        env.step([0, 0])


def test_the_picture_has_the_route_ahead_of_the_car(env):
    env.reset(seed=0)
    picture = env.render()
    assert (picture[256, 256].tolist(), picture[230, 256].tolist()) == ([70, 220, 110], [96, 96, 140])


def test_a_bad_action_is_refused(env):
    env.reset(seed=0)
    with pytest.raises(ValueError, match="each from -1 to 1"):
        env.step([np.nan, 0])


@needs_carla
def test_the_spaces_are_equal():
    with make("drive_metadrive") as first, make("drive_carla") as second:
        assert (first.observation_space, first.action_space) == (
            second.observation_space,
            second.action_space,
        )


@pytest.mark.parametrize("preset", PRESETS)
def test_it_keeps_every_envs_promises(preset):
    check_env(preset, steps=10)


def test_metadrives_lights_cycle():
    route = new_table(RoutePoint, 201, along_m=np.arange(201), light=NO_LIGHT)
    light = place_lights(route, 190, [], 10.0, seed=0).view(np.recarray)[0]
    colours = [SIGNALS[colour_of(light, time_s)] for time_s in range(21)]
    assert [colours.count(each) for each in ("green", "yellow", "red")] == [10, 3, 8]
    assert 60 < route[route["next_entry"][0]]["along_m"] < 165


def noses_x(users):
    return users["position"].real[1:] + users["half_length_m"][1:]


@pytest.mark.parametrize("engine", ["native", pytest.param("metadrive", marks=pytest.mark.slow)])
def test_metadrives_traffic_waits_at_red_and_goes_on_at_green(engine):
    passed = {"green": 0, "red": 0, "yellow": 0}
    with MetaDriveDrivingTask(engine=engine, map="SSS", traffic_density=0.3) as env:
        for seed in range(6):
            env.reset(seed=seed)
            drives, driver = env.simulator._drives, StateDriver(None, None)
            lines_x = drives.points[0][drives.lights[0]["index"][: drives.trips["light_count"][0]]]["x"]
            observation, info = env.step([0, 0])[::4]
            for _ in range(350):
                before = noses_x(drives.users[0])
                before, colours = before[drives.users[0]["kind"][1:] > 0], drives.colours[0].copy()
                observation, _, *ends, info = env.step(driver.act(observation, info))
                after = noses_x(drives.users[0])[drives.users[0]["kind"][1:] > 0]
                for x, colour in zip(lines_x, colours, strict=False):
                    if len(after) == len(before):
                        passed[SIGNALS[colour]] += int(((before < x) & (after >= x)).sum())
                if any(ends):
                    break
    assert passed["red"] == 0
    assert passed["green"] > 10


def test_a_batch_of_drives_on_metadrive_is_as_its_envs_alone():
    overrides = ["env.hazards=random", "vector.num_envs=3", "vector.executor=serial"]
    with closing(simdeck.make_vec("drive_metadrive", overrides=overrides)) as envs:
        envs.reset(seed=[5, 6, 7])
        for _ in range(40):
            together = envs.step(np.tile(np.float32([0, 0.6]), (3, 1)))[0]
    with make("drive_metadrive", overrides=overrides[:1]) as env:
        for row, seed in enumerate((5, 6, 7)):
            env.reset(seed=seed)
            assert list(after(env, [0, 0.6], 40).values()) == together[row].tolist()


def test_without_lights_metadrive_has_none():
    with make(
        "drive_metadrive", overrides=[*EMPTY["drive_metadrive"], "env.lights=false", "env.max_steps=200"]
    ) as env:
        (observation, info), driver, truncated = env.reset(seed=0), StateDriver(None, None), False
        while not truncated:
            observation, _, _, truncated, info = env.step(driver.act(observation, info))
            assert observation[state_names(5, 0).index("light_distance")] == 40


def test_the_lead_keeps_its_speed_when_another_car_leaves_the_map():
    lead_speed, departures = state_names(WAYPOINTS, 0).index("lead_speed"), 0
    with simdeck.make("drive_metadrive", ["env.lights=false", "env.traffic_density=0.2"]) as env:
        driver = StateDriver(None, None)
        for seed in range(6):
            (state, info), ends = env.reset(seed=seed), []
            while not any(ends):
                before, count = state, np.count_nonzero(env.unwrapped.simulator.views.users["kind"])
                state, _, *ends, info = env.step(driver.act(state, info))
                if (
                    np.count_nonzero(env.unwrapped.simulator.views.users["kind"]) < count
                    and before[lead_speed] > 5
                    and state[lead_speed - 1] < 25
                ):
                    assert state[lead_speed] == pytest.approx(before[lead_speed], abs=1)
                    departures += 1
    assert departures
