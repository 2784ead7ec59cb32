"""`metadrive_scenario`, against arithmetic and against ScenarioEnv itself."""

import copy
import os
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from benchmarks.agreement.scenarios import compare
from benchmarks.export_scenes import export
from simdeck import ConfigError
from simdeck.envs.metadrive import MetaDriveScenarioEnv
from simdeck.envs.metadrive.engines.guard import import_metadrive, release_engine
from simdeck.envs.metadrive.scenario.policies import LogFollower, PathDriver
from simdeck.experiments.run import run
from simdeck.testing import check_env
from tests.envs.metadrive.scenes import FRAMES, busy_scene, save, scene, track

SLOW = pytest.mark.slow
REAL_SCENES = os.environ.get("SIMDECK_SCENES")


@pytest.fixture(params=["native", pytest.param("metadrive", marks=SLOW)])
def on_either(request, opened, tmp_path):
    def make(*scenes, **options):
        folder = save(tmp_path / "scenes", *scenes)
        return opened(MetaDriveScenarioEnv, engine=request.param, data_directory=folder, **options)

    return make


@pytest.fixture
def native(tmp_path):
    def make(*scenes, **options):
        return MetaDriveScenarioEnv(
            options, engine="native", data_directory=save(tmp_path / "scenes", *scenes)
        )

    return make


def play(env, policy, **options):
    """The reward, the two endings and the info of every step."""
    observation, info = env.reset(seed=0, options=options)
    act = policy(None, env.action_space).act if isinstance(policy, type) else lambda *_: policy
    steps = []
    while not (steps and any(steps[-1][1:3])):
        observation, *results, info = env.step(act(observation, info))
        steps.append((*results, info))
    return steps


def test_the_first_observation_is_the_geometry_of_the_scene(on_either):
    env = on_either(scene(ahead=track("VEHICLE", 20, 0, 8)), checkpoint_sides=True)
    observation, _ = env.reset(seed=0)
    assert observation.shape == (161,)
    assert observation[[0, 3, 6]] * 50 == pytest.approx([5.21, 50, 1.71], abs=0.02)
    assert observation[13] * 81 - 1 == pytest.approx(8 * 3.6, abs=0.01)
    assert (observation[19:37] * 2 - 1) * 30 == pytest.approx(
        [each for x in range(4, 22, 2) for each in (x, 0)], abs=0.01
    )
    assert observation[41] * 50 == pytest.approx(20 - 4.6 / 2, abs=0.02)


def test_replay_follows_the_log_and_arrives(on_either):
    steps = play(on_either(busy_scene()), LogFollower)
    reward, terminated, _, info = steps[-1]
    assert (reward, terminated, info["arrive_dest"], info["total_cost"]) == (5, True, True, 0)
    assert (len(steps), steps[10][0]) == pytest.approx((0.95 * FRAMES, 0.8), abs=1)
    assert max(info["log_distance_m"], info["path_distance_m"]) < 0.1


def test_a_parked_ego_is_no_success_and_is_never_drawn(on_either):
    env = on_either(scene(0), scene(), scene(0))
    assert {env.reset(seed=seed)[1]["choice"]["scenario"] for seed in range(6)} == {1}
    [(reward, terminated, truncated, info)] = play(env, [0, 0], scenario=0)
    assert (reward < 1, terminated, truncated, info["arrive_dest"], info["parked"]) == (
        True,
        False,
        True,
        False,
        True,
    )


def test_without_the_mend_a_parked_ego_succeeds_at_once(native):
    [(reward, *_, info)] = play(native(scene(0), mend_parked=False), [0, 0])
    assert (reward, info["arrive_dest"]) == (5, True)
    with pytest.raises(ConfigError, match="the ego is parked"):
        native(scene(0)).reset()


@pytest.mark.parametrize(
    ("kind", "flag"), [("VEHICLE", "vehicle"), ("PEDESTRIAN", "human"), ("TRAFFIC_CONE", "object")]
)
def test_a_crash_is_charged_by_its_kind_and_ends_the_episode_only_if_asked(native, kind, flag):
    blocked = scene(other=track(kind, 30, 0))
    amounts = {f"crash_{flag}_penalty": 3, f"crash_{flag}_cost": 7}
    reward, terminated, _, info = play(native(blocked, **amounts, **{f"crash_{flag}_done": True}), [0, 0])[-1]
    assert (reward, terminated, info["cost"], info[f"crash_{flag}"]) == (-3, True, 7, True)
    assert play(native(blocked, max_steps=60), [0, 0])[-1][1:3] == (False, True)


def test_scripted_stops_for_a_car_and_for_a_red_light_which_replay_runs(on_either):
    env = on_either(scene(light="LANE_STATE_STOP"), scene(other=track("VEHICLE", 50, 0)), max_steps=80)
    for number, stop_m in enumerate((40 - 2.26, 50 - 4.56)):
        info = play(env, PathDriver, scenario=number)[-1][3]
        assert (info["distance_m"], info["speed_kmh"]) == pytest.approx((stop_m - 1.5, 0), abs=1.5)
    assert any(info["red_light"] for *_, info in play(env, LogFollower, scenario=0))


@pytest.mark.parametrize("reacts", [True, False])
def test_a_car_behind_brakes_for_the_ego_only_in_reactive_traffic(on_either, reacts):
    env = on_either(busy_scene(), reactive_traffic=reacts, max_steps=60)
    assert any(info["crash_vehicle"] for *_, info in play(env, [0, -1])) != reacts


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 7),
        ({"no_traffic": True}, 0),
        ({"no_static_vehicles": True}, 6),
        ({"filter_overlapping_car": False}, 8),
    ],
)
def test_who_is_there_at_the_start(native, options, count):
    crowded = busy_scene()
    crowded["tracks"] |= {"parked": track("VEHICLE", 30, 8), "near": track("VEHICLE", 6, 0, 8)}
    env = native(crowded, **options)
    env.reset(seed=0)
    assert np.count_nonzero(env.simulator.bodies["kind"]) == 1 + count


def test_after_the_log_only_objects_stay_and_the_episode_may_be_cut_short(native):
    steps = play(
        native(scene(cone=track("TRAFFIC_CONE", 9, 4), car=track("VEHICLE", 30, 4)), allowed_more_steps=3),
        [0, -1],
    )
    assert (len(steps), steps[-1][2]) == (FRAMES + 3, True)
    env = native(scene(cone=track("TRAFFIC_CONE", 9, 4), car=track("VEHICLE", 30, 4)), max_steps=FRAMES)
    play(env, [0, -1])
    assert (env.simulator.bodies["kind"] > 0).tolist() == [True, True, False]


def test_hazards_are_played_in_a_recorded_scene(native):
    env = native(scene(), hazards="crossing_pedestrian", crash_human_done=True)
    ignoring, careful = (play(env, policy)[-1][3] for policy in (LogFollower, PathDriver))
    assert (ignoring["crash_human"], careful["arrive_dest"], careful["hazards_met"]) == (True, True, 1)


def test_a_run_in_order_plays_each_moving_scene_once(tmp_path):
    env = {"type": "metadrive_scenario", "engine": "native", "sequential_seed": True}
    env["data_directory"] = str(save(tmp_path / "scenes", scene(4), scene(0), scene(6), scene(8)))
    run({"env": env, "run": {"episodes": 4, "policy": "replay"}}, out=tmp_path / "run")
    lines = (tmp_path / "run" / "episodes.jsonl").read_text().splitlines()
    assert [int(line.split('"scenario":')[1].split("}")[0]) for line in lines] == [0, 2, 3, 0]


def test_it_keeps_every_promise_and_can_be_copied(native):
    env = native(busy_scene(), scene(6), reactive_traffic=True, render_mode="rgb_array")
    check_env(
        {"env": {"type": "metadrive_scenario", **env.options.model_dump(mode="json", exclude_unset=True)}},
        steps=12,
    )
    env.reset(options={"scenario": 0})
    twin = copy.deepcopy(env)
    assert [env.step([0, 0.2])[0].tolist() for _ in range(9)] == [
        twin.step([0, 0.2])[0].tolist() for _ in range(9)
    ]
    assert env.render()[256, 256].tolist() == [70, 220, 110]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"num_scenarios": 3}, "has scenes 0 to 0.*ask for 0 to 2"),
        ({"curriculum_level": 2}, "use train.curriculum"),
        ({"no_traffic": True, "reactive_traffic": True}, "reactive_traffic.*no effect"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_cause(native, options, cause):
    with pytest.raises(ConfigError, match=cause):
        native(scene(), **options)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = save(tmp_path_factory.mktemp("exported"), busy_scene())
    export(folder, range(3, 5), steps=60)
    return folder


@SLOW
@pytest.mark.parametrize(
    "options", [{"reactive_traffic": True}, {"relax_out_of_road_done": False, "no_negative_reward": False}]
)
def test_the_real_engine_equals_scenario_env_step_for_step(exported, options):
    names, actions = (
        sorted(each.name for each in exported.iterdir()),
        np.random.default_rng(0).normal(0, 0.3, (70, 2)),
    )
    actions = (actions * [0.4, 1] + [0, 0.3]).clip(-1, 1).astype(np.float32)

    def episode(env, start):
        steps = [(start[0], 0, False, {})]
        for action in actions:
            observation, reward, terminated, _, info = env.step(action)
            steps.append(
                (
                    observation,
                    reward,
                    terminated,
                    {key: info[key] for key in ("cost", "crash", "arrive_dest", "out_of_road")},
                )
            )
            if terminated:
                break
        return steps

    import_metadrive()
    from metadrive.envs import ScenarioEnv

    theirs = []
    for number in range(3):  # A new one for each, since ScenarioEnv's episodes depend on those before.
        stock = ScenarioEnv(options | {"data_directory": str(exported), "num_scenarios": 3, "log_level": 50})
        try:
            stock.lazy_init()
            stock.engine.data_manager.summary_lookup[:] = names
            theirs.append(episode(stock, stock.reset(seed=number)))
        finally:
            release_engine()
    with MetaDriveScenarioEnv(options, data_directory=exported) as env:
        ours = [episode(env, env.reset(options={"scenario": number})) for number in range(3)]
    for mine, original in zip(chain(*ours), chain(*theirs), strict=True):
        np.testing.assert_allclose(mine[0], original[0], atol=1e-6)
        assert mine[1:] == (pytest.approx(original[1], abs=1e-5), *original[2:])


@SLOW
@pytest.mark.parametrize("reactive", [False, True])
def test_native_observes_and_ends_as_the_real_engine(exported, reactive):
    for folder in (exported, *([Path(REAL_SCENES)] if REAL_SCENES else [])):
        _, shares, alike = np.array(compare(folder, 0.0, reactive_traffic=reactive)).T
        assert (shares.min() >= 0.99, alike.mean() >= 0.9) == (True, True)
