"""A user's reward, cost and features in the driving task."""

import numpy as np
import pytest

from simdeck import make
from simdeck.driving.task.scripted import StateDriver
from simdeck.experiments.run import run
from tests.driving import own
from tests.driving.test_task import PRESETS

BUSY = {
    "drive_metadrive": {"env.traffic_density": 0.3, "env.map": "SS", "env.lights": False},
    "drive_carla": {"env.num_vehicles": 40, "env.route_length_m": [100, 120]},
}


def drive(preset, **functions):
    with make(preset, BUSY[preset] | {f"env.{name}": path for name, path in functions.items()}) as env:
        driver, results = StateDriver(None, None), [env.reset(seed=0)]
        for _ in range(40):
            results.append(env.step(driver.act(results[-1][0], {})))
            assert results[-1][0] in env.observation_space
    return results


@pytest.mark.parametrize("preset", PRESETS)
def test_they_see_the_info_the_controls_and_the_traffic_and_make_the_results(preset):
    own.SEEN.clear()
    bare = drive(preset, reward=f"{own.__name__}:spy")
    (previous, current), info = own.SEEN[-1], bare[-1][-1]
    assert {name: getattr(current, name) for name in info} == info
    assert (current.throttle, current.steer) == pytest.approx(bare[-1][0][2:4])
    moved = np.array([current.x - previous.x, current.y - previous.y]) / 0.1
    assert moved == pytest.approx([current.velocity_x, current.velocity_y], abs=0.5)
    assert 2 < current.cars_distance_m[0] < 50
    assert current.cars_distance_m[0] == pytest.approx(
        np.hypot(current.cars_ahead_m, current.cars_right_m)[0]
    )

    for prefix in ("", "batched_"):
        first, *steps = drive(preset, **own.paths(prefix))
        assert (first[1]["total_cost"], len(first[0])) == (0, 22)
        total = 0
        for (observation, reward, *_, info), (plain, *_), pair in zip(steps, bare[1:], own.SEEN, strict=True):
            total += own.cost(*pair)
            assert observation == pytest.approx([*plain, *own.features(pair[1])])
            assert (reward, info["cost"], info["total_cost"]) == (own.reward(*pair), own.cost(*pair), total)


def test_a_run_reports_the_cost_only_if_there_is_one(tmp_path):
    short = {"env.max_steps": 5, "run.episodes": 1, "run.policy": "scripted"}
    without = run("drive_metadrive", short, out=tmp_path / "without")
    costly = run("drive_metadrive", short | {"env.cost": own.paths()["cost"]}, out=tmp_path / "with")
    assert "cost" not in without.summary["measures"]
    assert costly.summary["measures"]["cost"] > 1
