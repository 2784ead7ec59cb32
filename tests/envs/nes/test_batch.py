"""The native batch, with FCEUmm's single envs as its judges."""

import json

import numpy as np
import pytest

from simdeck import make, make_vec
from simdeck.core.batch import BatchResults
from simdeck.core.infos import ColumnInfos
from simdeck.envs.nes import Game, Snapshot
from simdeck.envs.nes.native import frames
from simdeck.envs.nes.native.batch import NativeBatch
from simdeck.envs.nes.rules import fits_kernels
from simdeck.experiments.run import run
from simdeck.registry import import_object
from tests.envs.nes.helpers import CATCH

SKIP = {"frame_skip": {"skip": 4, "max_pool": True}}
RESIZE = {"resize": {"width": 84, "height": 84}}
ATARI = ["noop_reset", SKIP, "episodic_life", "grayscale", RESIZE, "clip_reward"]
ATARI += ["channels_first", {"frame_stack": {"size": 4}}]
TITLE = {"frame_reward": 1, "start": [{"frames": 10}]}
WIDE = TITLE | {"variables": {"v": {"address": 0x10, "size": 8}}}
MINE = """
import simdeck
calls = []
def moved(previous, current):
    calls.append(current["paddle"])
    return current["paddle"] - previous["paddle"]
def effort(previous, current):
    return abs(current["paddle"] - previous["paddle"]) / 8
def place(current):
    return [current["paddle"] / 256, current["lives"]]
all_moved = simdeck.batched(lambda previous, current: moved(previous, current))
all_effort = simdeck.batched(lambda previous, current: effort(previous, current))
all_place = simdeck.batched(lambda current: place(current))
"""


@pytest.fixture
def own(tmp_path, nes):
    """The options that name a reward, a cost and features, which are batched if their names start so."""
    (tmp_path / "mine.py").write_text(MINE)
    names = {"reward": "moved", "cost": "effort", "features": "place"}
    game = nes().game.model_dump(mode="json")
    game["variables"]["paddle"] = 0x15
    return lambda start: {"game": game} | {k: f"{tmp_path}/mine.py:{start}{v}" for k, v in names.items()}


def vec(engine, wrappers, count=3, **options):
    env, vector = {"type": "nes", "engine": engine, **options}, {"num_envs": count, "executor": "serial"}
    return make_vec({"env": env, "wrappers": wrappers, "vector": vector})


def assert_alike(ours, theirs, steps=25):
    with ours, theirs:
        assert ours.observation_space == theirs.observation_space
        np.testing.assert_equal(ours.reset(seed=1), theirs.reset(seed=1))
        ours.action_space.seed(0)
        for _ in range(steps):
            actions = ours.action_space.sample()
            np.testing.assert_equal(ours.step(actions), theirs.step(actions))


@pytest.mark.parametrize(
    ("wrappers", "options"),
    [
        ([], {"max_steps": 9}),
        ([SKIP], {"max_steps": 21, "actions": "buttons", "players": 2}),
        ([SKIP], {"max_steps": 22, "observation": "ram", "players": 2}),
        ([SKIP, "grayscale", RESIZE], {"max_steps": 22}),
        (["sticky_actions", "frame_skip", RESIZE, "grayscale"], {"max_steps": 22}),
        (["sticky_actions", SKIP, "grayscale", RESIZE], {"max_steps": 21}),
        ([SKIP, "grayscale"], {"max_steps": 22, "rom": str(CATCH), "game": TITLE}),
        ([SKIP], {"max_steps": 9, "rom": str(CATCH), "game": WIDE}),
    ],
    ids=["bare", "buttons", "ram", "fused", "sticky", "sticky and pooled", "no seeded start", "wide"],
)
def test_a_batch_gives_what_fceumms_single_envs_give(wrappers, options):
    assert_alike(vec("native", wrappers, **options), vec("libretro", wrappers, **options))


def test_the_atari_stack_gives_what_it_does_on_fceumm_through_lost_lives_and_games():
    assert_alike(vec("native", ATARI), vec("libretro", ATARI), steps=70)


def test_the_atari_stack_takes_one_call_of_the_kernel_for_all_consoles(monkeypatch):
    calls, play = [], frames.play
    with vec("native", ATARI, 8) as envs:
        envs.reset(seed=0)
        monkeypatch.setattr(frames, "play", lambda *given: calls.append(given) or play(*given))
        envs.step(np.ones(8, int))
    [(_, _, rows, _, count, *_, observations, _, _)] = calls
    assert (len(rows), count, observations.shape) == (8, 4, (8, 84, 84, 1))


@pytest.mark.parametrize("start", ["", "all_"])
@pytest.mark.parametrize(
    ("wrappers", "observation"),
    [([SKIP], "ram"), (["frame_skip", {"grayscale": {"key": "observation"}}], "screen")],
)
def test_own_functions_give_in_a_batch_what_they_give_on_fceumm(own, start, wrappers, observation):
    common = {"observation": observation, "max_steps": 22}
    ours = vec("native", wrappers, **own(start), **common)
    assert_alike(ours, vec("libretro", wrappers, **own(""), **common))


@pytest.mark.parametrize("engine", ["native", "libretro"])
def test_own_functions_see_each_frame(nes, own, engine):
    env = nes(engine=engine, observation="ram", **own("all_"))
    before = env.reset(seed=0)[1]["paddle"]
    observation, reward, *_, info = env.step_repeated(1, 5, False)
    assert (reward, info["cost"], info["paddle"]) == (-20, 2.5, before - 20)  # 4 pixels a frame.
    assert observation[2048:].tolist() == [(before - 20) / 256, 3]


def test_a_batched_reward_is_called_once_for_all_frames_of_all_consoles(own):
    calls = import_object(own("")["reward"]).__globals__["calls"]
    with vec("native", ["frame_skip"], 5, **own("all_")) as envs:
        envs.reset(seed=0)
        envs.step(np.ones(5, int))
    assert [each.shape for each in calls] == [(20,)]


def test_a_run_reports_each_episodes_summed_cost(own, tmp_path):
    env = {"type": "nes", "engine": "native", "max_steps": 5, **own("all_")}
    played = {"episodes": 2, "policy": "constant", "policy_options": {"action": 1}}
    run({"env": env, "run": played}, out=tmp_path / "run")
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["measures"] == {"cost": 2.5}


def test_each_row_resets_to_its_own_start_and_stays_an_env(nes):
    envs, twins = ([nes(engine="native") for _ in range(4)] for _ in range(2))
    for env in envs[3], twins[3]:
        env.reset(seed=3)
        env.step(1)
    batch = NativeBatch(envs)
    results = BatchResults(np.zeros((4, 224, 256, 3), np.uint8), np.zeros(4), *np.zeros((2, 4), bool))
    options = {1: {"state": twins[3].snapshot()}, 2: {"start_seed": 7}}
    columns = batch.reset(np.arange(4) < 3, {0: 5}, options, results)
    infos = ColumnInfos.of_batch(columns, np.arange(3)).dicts()
    for row in range(3):
        observation, info = twins[row].reset(seed=5, options=options.get(row))
        np.testing.assert_equal((results.observations[row], infos[row]), (observation, info))
    assert not results.observations[3].any()
    with pytest.raises(ValueError, match="not in Discrete"):
        batch.step(np.array([0, 3, 0, 0]), np.ones(4, bool), results)
    for env, twin in zip(envs, twins, strict=True):
        assert env.snapshot() == twin.snapshot()
        np.testing.assert_equal(env.step(2), twin.step(2))


@pytest.mark.parametrize("engine", ["native", "libretro", pytest.param("nes-py", marks=pytest.mark.nes_py)])
def test_a_snapshot_without_its_picture_goes_on_alike(tmp_path, engine):
    with make("nes_demo", [f"env.engine={engine}"]) as env:
        env.reset(seed=0)
        for _ in range(5):
            env.step(1)
        whole = env.unwrapped.snapshot()
        env.unwrapped.snapshot(picture=False).save(tmp_path / "small.snapshot")
        small = Snapshot.load(tmp_path / "small.snapshot")
        assert (small.screen, small.machine) == (b"", whole.machine)
        expected = [env.step(2) for _ in range(5)]
        env.reset(options={"state": whole})
        next_frame = env.unwrapped.step(0)[0]
        env.reset(seed=1)
        env.reset(options={"state": small})
        assert np.array_equal(env.unwrapped.snapshot().picture(), next_frame)
        np.testing.assert_equal([env.step(2) for _ in range(5)], expected)


def test_a_score_of_eight_digits_is_compiled():
    assert fits_kernels(Game.parse(variables={"score": {"address": 0, "size": 8, "encoding": "digits"}}))
