"""What holds on every emulator."""

import copy
import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check_env

from benchmarks.robustness import soak_nes
from simdeck import ConfigError, make
from simdeck.envs.nes import Snapshot
from simdeck.envs.nes.scripted import CatchPolicy
from simdeck.testing import check_env
from tests.envs.nes.helpers import (
    CATCH,
    EFP,
    LIVES,
    NESTOPIA,
    PAD_1,
    PAD_2,
    cartridge,
    copy_byte,
    needs_efp,
    needs_nestopia,
    random_actions,
    store,
    trace,
    unknown_rom,
)


@pytest.fixture(
    params=[
        pytest.param({}, id="fceumm"),
        pytest.param({"core": str(NESTOPIA)}, id="nestopia", marks=needs_nestopia),
        pytest.param({"engine": "native"}, id="native"),
        pytest.param({"engine": "nes-py"}, id="nes-py", marks=pytest.mark.nes_py),
    ]
)
def engine(request):
    return request.param


@pytest.fixture
def build(nes, engine):
    return partial(nes, **engine)


def as_overrides(engine):
    return [f"env.{name}={value}" for name, value in engine.items()]


def test_the_preset_keeps_every_envs_promises(engine):
    check_env({"extends": "nes_demo", "env": engine})


def test_gymnasiums_checker_passes(build):
    gymnasium_check_env(build(render_mode="rgb_array"), skip_render_check=True)


def test_the_picture_shows_the_paddle_and_ball_where_ram_has_them(build):
    env = build()
    env.reset(seed=3)
    for _ in range(5):
        frame, *_, info = env.step(0)
    assert frame.shape == (224, 256, 3)
    paddle = np.flatnonzero(frame[195].min(axis=1) > 200)
    assert paddle.tolist() == list(range(info["paddle_x"], info["paddle_x"] + 48))
    ball = np.flatnonzero(frame[20:180].any(axis=(0, 2)))
    assert ball.tolist() == list(range(info["ball_x"], info["ball_x"] + 16))
    red, _, blue = frame[5:16, 216:224].reshape(-1, 3).max(axis=0)  # A heart.
    assert red > 150 > 80 > blue


def test_the_scripted_player_catches_all_thirty_balls_and_the_game_ends(engine):
    with make("nes_demo", overrides=as_overrides(engine)) as env:
        policy = CatchPolicy(env.observation_space, env.action_space)
        observation, info = env.reset(seed=1)
        total, terminated = 0, False
        while not terminated:
            observation, reward, terminated, _, info = env.step(policy.act(observation, info))
            total += reward
    assert (total, info["score"], info["lives"]) == (30, 30, 3)


def test_a_seed_fixes_the_episode_whatever_came_before(build):
    used, fresh = build(), build()
    used.reset(seed=9)
    trace(used, random_actions(300, seed=1))  # To the last life.
    (first, first_info), (second, second_info) = used.reset(seed=5), fresh.reset(seed=5)
    assert np.array_equal(first, second)
    assert first_info == second_info
    assert trace(used, random_actions(30)) == trace(fresh, random_actions(30))


def test_the_recorded_choice_picks_the_same_episode(build):
    env = build()
    _, info = env.reset(seed=5)
    played = trace(env, random_actions(30))
    assert env.reset(seed=6)[1] != info
    assert env.reset(seed=7, options=info["choice"])[1] == info
    assert trace(env, random_actions(30)) == played


def test_each_button_of_each_player_reaches_the_game(build):
    env = build(players=2, actions="buttons")
    env.reset(seed=0)
    # The game shifts in a, b, select, start, up, down, left, right, so a is its highest bit.
    for switch in range(16):
        env.step_repeated(np.eye(16, dtype=np.int8)[switch], 2, False)
        expected = [0x80 >> switch, 0] if switch < 8 else [0, 0x80 >> switch - 8]
        assert env.ram[[PAD_1, PAD_2]].tolist() == expected


def test_a_pickled_or_saved_snapshot_resumes_in_another_env(build, tmp_path):
    source, target = build(), build(render_mode="rgb_array")
    source.reset(seed=2)
    trace(source, random_actions(10))
    picture, *_, info = source.step(1)
    snapshot = source.snapshot()
    snapshot.save(tmp_path / "moment")
    future = trace(source, random_actions(20, seed=4))
    for state in pickle.loads(pickle.dumps(snapshot)), tmp_path / "moment":
        observation, restored = target.reset(options={"state": state})
        assert np.array_equal(observation, picture)
        assert np.array_equal(target.render(), picture)
        assert restored.items() >= info.items()
        assert target.snapshot().screen == Snapshot.load(tmp_path / "moment").screen
        assert trace(target, random_actions(20, seed=4)) == future


def test_a_deep_copy_goes_on_as_the_original_does_and_apart_from_it(engine):
    def play(env):
        steps = [(each[0].tobytes(), *each[1:]) for each in map(env.step, random_actions(8))]
        return steps, env.reset()[1]

    with make("nes_demo", [*as_overrides(engine), "env.max_steps=36", "env.render_mode=rgb_array"]) as env:
        env.reset(seed=0)
        env.step(1)
        with copy.deepcopy(env) as twin:
            assert np.array_equal(twin.render(), env.render())
            assert play(twin) == play(env)


def test_reset_after_close_starts_the_emulator_again(build):
    env = build()
    env.reset(seed=4)
    expected = trace(env, random_actions(5))
    env.close()
    for each in env, copy.deepcopy(env):
        each.reset(seed=4)
        assert trace(each, random_actions(5)) == expected
        each.close()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_that_closes_its_copy_leaves_the_parents_alone(build):
    env = build()
    env.reset(seed=4)
    expected = trace(env, random_actions(5))
    env.reset(seed=4)
    if (child := os.fork()) == 0:
        try:
            env.close()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert trace(env, random_actions(5)) == expected


def test_envs_in_one_process_and_its_threads_do_not_disturb_each_other(build):
    def play(env, seed):
        env.reset(seed=seed)
        return trace(env, random_actions(15, seed=seed))

    envs = [build() for _ in range(4)]
    alone = [play(envs[0], seed) for seed in range(4)]
    build().close()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, envs, range(4))) == alone
    assert alone[0] != alone[1]


@pytest.mark.parametrize(
    ("times", "max_pool", "max_steps"), [(4, True, None), (7, False, None), (4, True, 9)]
)
def test_a_repeated_step_equals_a_loop_of_steps(build, times, max_pool, max_steps):
    game = {**build().game.model_dump(), "done": {"variable": "balls_left", "below": 29}, "frame_reward": 0.5}
    fast, slow = (build(game=game, max_steps=max_steps) for _ in range(2))
    fast.reset(seed=0)
    slow.reset(seed=0)
    for action in random_actions(100):
        steps = []
        while len(steps) < times and not (steps and any(steps[-1][2:4])):
            steps.append(slow.step(action))
        observation, reward, *rest = fast.step_repeated(action, times, max_pool)
        assert np.array_equal(observation, np.max([step[0] for step in steps[-1 - max_pool :]], axis=0))
        assert (reward, *rest) == (sum(step[1] for step in steps), *steps[-1][2:])
        if any(rest[:2]):
            break
    assert rest[:2] == [max_steps is None, max_steps is not None]


@needs_efp
def test_efp_pays_a_point_as_the_ball_leaves_the_first_level(build):
    env = build(rom=EFP)
    assert env.reset()[1]["level_pointer"] == 0x8385  # Where the ROM's table of levels starts.
    steps = trace(env, [env.get_action_meanings().index("down")] * 30)  # Thrust up, past the paddle.
    assert [step[1] for step in steps if step[1]] == [1]
    assert steps[-1][4]["level_pointer"] == 0x8398


def test_ram_can_be_observed_and_written(build):
    env = build(observation="ram")
    assert env.observation_space.shape == (2048,)
    env.reset(seed=0)
    env.write_ram(LIVES, 7)
    ram, *_, info = env.step(1)
    assert (ram[LIVES], ram[PAD_1], info["lives"]) == (7, 0x02, 7)
    before = env.snapshot()
    steps = [env.step(2)[0] for _ in range(3)]
    env.reset(options={"state": before})
    assert np.array_equal(env.step_repeated(2, 3, True)[0], np.maximum(*steps[1:]))
    with pytest.raises(ConfigError, match="no RAM at 0x800"):
        env.write_ram(0x800, 0)


def test_a_variable_can_lie_in_the_cartridges_ram(build, engine, tmp_path):
    rom = cartridge(tmp_path / "a.nes", store(0xA001, 0x80), copy_byte(0x7000, 0x6A08), mapper=4)
    options = {"rom": rom, "game": {"variables": {"v": 0x6A08}, "reward": {"v": 1}}, "observation": "ram"}
    if engine.get("engine") == "nes-py":
        with pytest.raises(ConfigError, match="no RAM at 0x6a08: nes-py shows"):
            build(**options)
        return
    env = build(**options)
    first = env.reset()[1]["v"]
    env.write_ram(0x7000, 42)
    ram, reward, *_, info = env.step(0)
    assert (info, reward, env.cartridge_ram[0xA08]) == ({"v": 42}, 42 - first, 42)
    assert (ram.shape, ram[0x800 + 0xA08]) == ((0x2800,), 42)


def test_a_pal_header_gives_fifty_frames_a_second_or_is_refused(build, engine, tmp_path):
    (tmp_path / "pal.nes").write_bytes(CATCH.read_bytes()[:9] + b"\x01" + CATCH.read_bytes()[10:])
    if "engine" in engine:
        with pytest.raises(ConfigError, match=r"PAL|NTSC"):
            build(rom=tmp_path / "pal.nes")
    else:
        assert build(rom=tmp_path / "pal.nes").metadata["render_fps"] == 50


def test_an_unsupported_mapper_is_named(build, tmp_path):
    data = unknown_rom()
    data[6:8] = 0x20, 0x60
    (tmp_path / "odd.nes").write_bytes(data)
    with pytest.raises(ConfigError, match=r"odd\.nes.*mapper (number )?98"):
        build(rom=tmp_path / "odd.nes", game={})


@pytest.mark.slow
def test_memory_is_flat_over_200_cycles(engine):
    if "core" in engine:
        pytest.skip("Nestopia itself leaks about 1 MiB for each game that it loads")
    # In a new process, since this one's heap depends on the tests before.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        growth_mib = pool.apply_async(soak_nes.growth_over_cycles, (200, as_overrides(engine))).get(300)
    assert growth_mib < soak_nes.LIMIT_MIB


@pytest.mark.slow
def test_memory_is_flat_over_steps(engine):
    assert soak_nes.growth_over_steps(3000 if not engine else 800, as_overrides(engine)) < 2
