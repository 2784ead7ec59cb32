"""The `metadrive_multi` env: its seats and trips on both engines, and MetaDrive's own envs beside it."""

import copy
from collections import Counter
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import parallel_api_test

import simdeck
from simdeck.envs.metadrive import MetaDriveContinuousEnv, MetaDriveMultiEnv
from simdeck.envs.metadrive.continuous.scripted import LanePolicy
from simdeck.envs.metadrive.engines.guard import import_metadrive, release_engine, start_engine
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.scenes import NATIVE_SCENES, SCENES
from simdeck.integrations.rows import Rows
from simdeck.testing import check_env
from tests.envs.metadrive.helpers import progress

AHEAD, BRAKE, OFF_THE_ROAD = [0.0, 1.0], [0.0, -1.0], [-0.5, 1.0]
# The native kernel takes a while to compile, and MetaDrive to step tens of cars.
pytestmark = pytest.mark.slow


@pytest.fixture
def multi():
    envs = []
    yield lambda **options: envs.append(MetaDriveMultiEnv(**options)) or envs[-1]
    for env in envs:
        env.close()


@pytest.fixture(params=["native", "metadrive"])
def on_each(request, multi):
    return partial(multi, engine=request.param)


def play(env, action, seed=0):
    """Every step of an episode in which all seats take one action."""
    env.reset(seed=seed)
    steps = []
    while env.agents:
        steps.append(env.step(dict.fromkeys(env.agents, action)))
    return steps


def action_of(number):
    return [(number % 5 - 2) / 64, 0.25 + number % 4 / 4]


def native_config(*more, **options):
    env = {"type": "metadrive_multi", "engine": "native", "num_agents": 6, "max_steps": 60, "delay_done": 3}
    return simdeck.load_config({"env": env | options, "seed": 0}, list(more))


@pytest.mark.parametrize("engine", ["native", "metadrive"])
def test_it_keeps_every_promise(engine):
    check_env("metadrive_intersection", [f"env.engine={engine}", "env.num_agents=4"], steps=20)


def test_pettingzoos_own_checks_take_it(multi):
    parallel_api_test(multi(engine="native", max_steps=50), num_cycles=120)


@pytest.mark.parametrize("scene", SCENES)
def test_it_equals_metadrives_own_env_step_for_step(multi, scene, monkeypatch):
    import_metadrive()
    from metadrive.component.pgblock.intersection import InterSection
    from metadrive.component.pgblock.roundabout import Roundabout
    from metadrive.component.pgblock.t_intersection import TInterSection

    for block in (TInterSection, InterSection, Roundabout):
        monkeypatch.setattr(block, "EXIT_PART_LENGTH", block.EXIT_PART_LENGTH)
    options = {"start_seed": 3, "force_seed_spawn_manager": True, "delay_done": 5, "num_agents": 10}
    stock = start_engine(play, options | {"force_destroy": False}, SCENES[scene].stock_class)
    try:
        stock._DEBUG_RANDOM_SEED = 3
        first, expected = stock.reset(seed=3)[0], []
        while len(expected) < 90 and stock.agents:
            expected.append(stock.step({name: action_of(int(name[5:])) for name in stock.agents}))
    finally:
        release_engine()

    env = multi(scene=scene, mend_parking=False, **options)
    np.testing.assert_allclose(list(env.reset()[0].values()), list(first.values()), atol=1e-5)
    ended = 0
    for theirs in expected:
        before = {name: f"agent_{env.simulator.seat_of[name]}" for name in env.simulator.stock.agents}
        observations, rewards, _, _, infos = env.step(
            {seat: action_of(int(name[5:])) for name, seat in before.items()}
        )
        for name, seat in before.items():
            assert rewards[seat] == pytest.approx(theirs[1][name], abs=1e-4)
            assert infos[seat]["trip_ended"] == theirs[2][name]
            assert all(infos[seat][key] == theirs[4][name][key] for key in ("cost", "crash", "arrive_dest"))
            ended += theirs[2][name]
        for name in env.simulator.stock.agents:
            seat = f"agent_{env.simulator.seat_of[name]}"
            np.testing.assert_allclose(observations[seat], theirs[0][name], atol=1e-4)
    assert sum(info["trips"] for info in infos.values()) == ended > 0
    assert max(int(name[5:]) for name in expected[-1][0]) >= 10


@pytest.mark.parametrize("scene", NATIVE_SCENES)
def test_both_engines_start_alike_and_move_alike(multi, scene):
    views = []
    for engine in ("native", "metadrive"):
        env = multi(engine=engine, scene=scene)
        env.reset(seed=1)
        actions = {agent: action_of(number) for number, agent in enumerate(env.agents)}
        views.append([list(env.step(actions)[0].values()) for _ in range(15)])
    assert np.mean(np.abs(np.subtract(*views)) < 0.005) > 0.999


def test_the_scripted_drivers_trips_end_alike_on_both_engines(multi):
    shares = {}
    for engine, episodes in (("native", 10), ("metadrive", 2)):
        env, trips = multi(engine=engine, num_agents=16, max_steps=300), Counter()
        driver = LanePolicy(
            env.observation_space("agent_0"), env.action_space("agent_0"), env.options.model_dump()
        )
        for seed in range(episodes):
            observations, infos = env.reset(seed=seed)
            while env.agents:
                observations, *_, infos = env.step(
                    {a: driver.act(observations[a], infos[a]) for a in env.agents}
                )
                trips.update(
                    key
                    for each in infos.values()
                    for key in ("trip_ended", "arrive_dest", "crash")
                    if each[key]
                )
        shares[engine] = np.array([trips["arrive_dest"], trips["crash"]]) / trips["trip_ended"]
    # Crashes come in pairs, which doubles the variance.
    assert np.abs(shares["native"] - shares["metadrive"]).max() < 3 * np.sqrt(2 * 0.25 / trips["trip_ended"])
    assert shares["native"].min() > 0.05


def test_a_failed_trip_leaves_a_wreck_and_its_seat_waits_for_that_to_go(on_each):
    steps = play(on_each(num_agents=2, delay_done=4, max_steps=60), OFF_THE_ROAD, seed=1)
    infos = [step[4]["agent_0"] for step in steps]
    end = [info["trip_ended"] for info in infos].index(True)
    assert infos[end]["out_of_road"]
    assert [info["seat_waiting"] for info in infos[end - 1 : end + 4]] == [False, True, True, True, True]
    assert [step[1]["agent_0"] for step in steps[end : end + 4]] == [-10, 0, 0, 0]
    assert not steps[end + 1][0]["agent_0"].any()
    assert not any(step[2]["agent_0"] for step in steps[:-1])
    assert set(steps[-1][3].values()) == {True}


def test_a_pile_up_looks_the_same_on_both_engines(multi):
    """MetaDrive's wrecks keep their mass and velocity, so a car that hits one seems to drive on."""
    lidar = {"num_others": 4, "num_lasers": 1}
    options = {"scene": "roundabout", "num_agents": 24, "allow_respawn": False, "max_steps": 44}
    throttles = np.random.default_rng(0).uniform(0.2, 1, 24)
    actions = {f"agent_{seat}": [0.0, throttle] for seat, throttle in enumerate(throttles)}
    seen = []
    for engine in ("native", "metadrive"):
        env = multi(engine=engine, vehicle_config={"lidar": lidar}, **options)
        env.reset(seed=0)
        observations, *_, infos = [env.step(actions) for _ in range(43)][-1]
        assert sum(info["crash_rate"] * info["trips"] for info in infos.values()) == pytest.approx(8)
        seen.append(np.array(list(observations.values()))[:, :-1])
    np.testing.assert_allclose(*seen, atol=0.02)


def test_a_trip_that_times_out_has_failed_and_no_car_enters_after_the_limit(on_each):
    env = on_each(num_agents=3, max_steps=7)
    steps = play(env, BRAKE)
    info = steps[-1][4]["agent_2"]
    assert (len(steps), info["timed_out"], info["trips"]) == (7, True, 1)
    assert (info["timeout_rate"], info["success_rate"]) == (1, 0)
    with pytest.raises(ResetNeeded):
        env.step({})


@pytest.mark.parametrize("crash_ends_trip", [True, False])
def test_a_seats_rates_count_its_own_trips_and_every_crash_in_them(multi, crash_ends_trip):
    steps = play(multi(engine="native", max_steps=200, crash_vehicle_done=crash_ends_trip), AHEAD)
    for seat, last in steps[-1][4].items():
        trips, crashed = [], False
        for info in (step[4][seat] for step in steps):
            crashed |= info["crash"]
            if info["trip_ended"]:
                trips.append((info["arrive_dest"], crashed, info["total_cost"]))
                crashed = False
        assert last["trips"] == len(trips)
        rates = [last[key] for key in ("success_rate", "crash_rate", "cost_per_trip")]
        assert rates == pytest.approx(np.mean(trips, axis=0))
    assert len({info["crash_rate"] for info in steps[-1][4].values()}) > 1


def test_a_seat_whose_car_arrives_may_get_the_next_in_the_same_step(multi):
    steps = play(multi(engine="native", scene="procedural", map="S", num_agents=1, max_steps=200), AHEAD)
    observations, rewards, *_, infos = next(step for step in steps if step[4]["agent_0"]["trip_ended"])
    assert (rewards["agent_0"], infos["agent_0"]["arrive_dest"], infos["agent_0"]["seat_waiting"]) == (
        10,
        True,
        False,
    )
    assert observations["agent_0"][3] == pytest.approx(1 / 81)  # At rest.


def test_without_respawn_each_seat_makes_one_trip(on_each):
    steps = play(on_each(num_agents=5, allow_respawn=False, delay_done=0), OFF_THE_ROAD)
    assert [info["trips"] for info in steps[-1][4].values()] == [1] * 5
    assert set(steps[-1][2].values()) == {True}


def test_a_users_reward_sees_each_car(multi):
    steps = play(
        multi(engine="native", num_agents=1, max_steps=20, reward=f"{progress.__module__}:progress"), AHEAD
    )
    started_m = multi(engine="native", num_agents=1).reset(seed=0)[1]["agent_0"]["distance_m"]
    assert sum(step[1]["agent_0"] for step in steps) == pytest.approx(
        steps[-1][4]["agent_0"]["distance_m"] - started_m
    )


def test_a_copy_goes_on_as_the_env_does(multi):
    env = multi(engine="native", traffic_density=0.1, scene="procedural", random_agent_model=True)
    env.reset(seed=0)
    ends = [
        [each.step(dict.fromkeys(each.agents, AHEAD))[1] for _ in range(80)]
        for each in (copy.deepcopy(env), env)
    ]
    assert ends[0] == ends[1]


def test_a_scene_leaves_later_maps_as_they_were(multi, opened):
    env = multi(num_agents=2)
    env.reset()
    env.close()
    envs = [opened(MetaDriveContinuousEnv, engine=engine, map="X") for engine in ("native", "metadrive")]
    for each in envs:
        each.reset()
    assert len({round(each.simulator.network().route_length_m, 3) for each in envs}) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"engine": "native", "scene": "tollgate"}, "for tollgate set engine: metadrive"),
        ({"num_agents": 49}, "has room for 48 cars"),
        ({"map": "SC"}, "map would have no effect in the scene intersection"),
        ({"crash_done": False}, "set crash_vehicle_done and crash_object_done"),
        ({"is_multi_agent": False}, "the env metadrive has one car"),
        ({"use_multi_discrete": True}, "use_multi_discrete would have no effect without discrete_action"),
        ({"discrete_throttle_dim": 3}, "discrete_throttle_dim would have no effect without discrete_action"),
    ],
)
def test_what_a_scene_cannot_do_is_refused_with_the_cause(options, cause):
    with pytest.raises(simdeck.ConfigError, match=cause):
        MultiOptions.parse(options)


def test_metadrives_keys_that_ask_for_what_happens_anyway_are_taken():
    assert MultiOptions.parse(is_multi_agent=True, use_render=False) == MultiOptions.parse()


def test_a_missing_or_bad_action_names_its_seat(multi):
    env = multi(engine="native", num_agents=2)
    env.reset()
    for actions, cause in (
        ({"agent_0": AHEAD}, "agent_1 has a car"),
        ({"agent_0": [2, 0]}, "agent_0: the action"),
    ):
        with pytest.raises(ValueError, match=cause):
            env.step(actions)


@pytest.mark.parametrize("executor", ["serial", "process"])
@pytest.mark.parametrize("autoreset", ["next_step", "same_step"])
def test_a_batch_gives_what_single_steps_give(executor, autoreset):
    vector = "vector.num_envs=3", f"vector.executor={executor}", f"vector.autoreset={autoreset}"
    unbatched = native_config(*vector, "wrappers=[tests.envs.metadrive.helpers:SteppedSingly]")
    random = np.random.default_rng(0)
    with simdeck.make_vec(native_config(*vector)) as batch, simdeck.make_vec(unbatched) as singles:
        assert (batch.batched, singles.batched) == (True, False)
        np.testing.assert_equal(batch.reset(seed=0), singles.reset(seed=0))
        episodes = 0
        for step in range(300):
            if step == 100:
                for envs in (batch, singles):
                    envs.configure({"env.speed_reward": 2})
            actions = random.uniform([-0.3, 0], [0.3, 1], (18, 2)).astype(np.float32)
            ours, theirs = batch.step(actions), singles.step(actions)
            for infos in (ours[4], theirs[4]):
                infos["final_obs"] = list(infos.get("final_obs", []))
            np.testing.assert_equal(ours, theirs)
            episodes += (ours[2] | ours[3]).sum() // 6
    assert episodes >= 6


@pytest.mark.parametrize(
    "wrappers", ["[]", "[{type: frame_skip, skip: 2}, {type: numeric_info, keys: [trips]}]"]
)
def test_to_a_learner_a_trip_is_an_episode_and_a_waiting_seat_does_not_act(wrappers):
    with closing(Rows(native_config(f"wrappers={wrappers}", delay_done=6))) as rows:
        rows.reset(seed=0)
        endings, earned, idle, step = 0, np.zeros(6), 0, None
        while not (step and step.games):
            step = rows.step(np.array([action_of(row) for row in range(6)], np.float32) * [8, 1])
            endings += sum(
                step.acted[row] and (step.terminated | step.truncated)[row] for row in step.last_observations
            )
            earned += step.rewards
            idle += (~step.acted).sum()
    assert endings == sum(game.last_info["trips"] for game in step.games.values()) > 6
    assert idle >= endings
    assert [game.raw_return for game in step.games.values()] == pytest.approx(earned)


def test_a_stack_of_frames_starts_afresh_with_each_trip():
    with closing(simdeck.make(native_config("wrappers=[{type: frame_stack, size: 2}]"))) as env:
        env.reset(seed=0)
        waiting, trips = set(), 0
        while env.agents:
            actions = {
                agent: [each * 8, 1] for n, agent in enumerate(env.agents) for each in action_of(n)[:1]
            }
            observations, *_, infos = env.step(actions)
            for agent in waiting - (
                waiting := {agent for agent, info in infos.items() if info["seat_waiting"]}
            ):
                np.testing.assert_array_equal(*np.split(observations[agent], 2))
                trips += 1
    assert trips


@pytest.mark.slow
def test_the_real_engine_closes_after_ctrl_c_in_a_reset_and_starts_again():
    def interrupt(_):
        raise KeyboardInterrupt

    with MetaDriveMultiEnv(engine="metadrive", num_agents=3) as env:
        env.reset(seed=0)
        env.simulator.stock.agents["agent1"].detach_from_world = interrupt
        with pytest.raises(KeyboardInterrupt):
            env.reset(seed=0)
    with MetaDriveMultiEnv(engine="metadrive", num_agents=3) as env:
        assert len(env.reset(seed=0)[0]) == 3
