import dataclasses
import gzip
import subprocess
import sys
import zipfile

import cv2
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from simdeck import ConfigError, make
from simdeck.envs.nes import NesEnv, Snapshot
from simdeck.envs.nes.scripted import CatchPolicy
from simdeck.errors import BadResultError
from tests.envs.nes.helpers import CATCH, GAMES, PAD_1, PAD_2, random_actions, trace, unknown_rom


def test_the_shipped_rom_equals_its_source(tmp_path):
    ophis = "import sys, Ophis.Main; sys.exit(Ophis.Main.run_ophis(sys.argv[1:]))"
    command = [sys.executable, "-c", ophis, "-o", tmp_path / "built.nes", GAMES / "catch.oph"]
    subprocess.run(command, check=True, timeout=120)
    assert (tmp_path / "built.nes").read_bytes() == CATCH.read_bytes()


def test_a_random_player_soon_loses_all_lives(nes):
    env = nes()
    scores = []
    for seed in range(12):
        env.reset(seed=seed)
        *_, terminated, _, info = trace(env, random_actions(400, seed=seed))[-1]
        assert (terminated, info["lives"], info["balls_left"]) == (True, 0, 27 - info["score"])
        scores.append(info["score"])
    assert 0 < np.mean(scores) < 3


def test_the_start_depends_on_the_seed(nes):
    env = nes()
    assert len({env.reset(seed=seed)[0].tobytes() for seed in range(20)}) >= 19


def test_the_preset_shows_ball_and_paddle_on_every_step():
    with make("nes_demo") as env:
        env.reset(seed=0)
        for _ in range(30):
            frame = env.step(0)[0]
            assert frame.shape == env.observation_space.shape == (60, 64, 1)
            assert frame[:52].max() > 150  # The ball.
            assert (frame[55] > 200).sum() in (11, 12)  # The paddle, a quarter of its 48 pixels wide.


def test_linear_resizing_gives_the_pixels_of_gym_nes_mario_bros(nes):
    raw = nes()
    raw.reset(seed=0)
    with make("nes_demo", overrides=["wrappers.resize.interpolation=linear"]) as env:
        env.reset(seed=0)
        for action in random_actions(25):
            pooled = np.max([raw.step(action)[0] for _ in range(4)][-2:], axis=0)
            grey = pooled.astype(np.float32) @ np.float32([0.299, 0.587, 0.114])
            expected = cv2.resize(grey, (64, 73), interpolation=cv2.INTER_LINEAR)[8:-5].astype(np.uint8)
            assert np.abs(env.step(action)[0][..., 0].astype(int) - expected).max() <= 1


def test_two_players_each_choose_from_the_action_set(nes):
    env = nes(players=2, actions=[["NOOP"], "A", ["Right", "b"]])
    assert env.action_space == spaces.MultiDiscrete([3, 3])
    assert env.get_action_meanings() == ["noop", "a", "right+b"]
    env.reset()
    env.step_repeated([1, 2], 2, False)
    assert env.ram[[PAD_1, PAD_2]].tolist() == [0x80, 0x41]


@pytest.mark.parametrize(
    ("options", "bad", "good"),
    [
        ({}, [3, -1, 1.0, "1", None, [1], 2**70], [np.int8(2), np.array(1)]),
        ({"players": 2}, [1, [0, 3], [0.5, 1], [0, 0, 0]], [(0, 2)]),
        ({"actions": "buttons"}, [0, [2] * 8, [0.5] * 8, [0] * 9], [[True] * 8, np.ones(8, np.float32)]),
    ],
)
def test_an_action_outside_the_space_changes_nothing(nes, options, bad, good):
    env = nes(**options)
    env.reset()
    before = env.snapshot()
    for action in bad:
        with pytest.raises(ValueError, match="is not in"):
            env.step(action)
    assert env.snapshot() == before
    for action in good:
        env.step(action)


def test_use_before_reset_after_the_end_or_after_close_is_an_error():
    env = NesEnv(max_steps=1)
    for call in (lambda: env.step(0), env.snapshot):
        with pytest.raises(ResetNeeded):
            call()
    env.reset()
    assert env.step(0)[2:4] == (False, True)
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.close()
    for call in (lambda: env.step(0), env.snapshot, lambda: env.ram):
        with pytest.raises(ResetNeeded):
            call()


def test_a_reward_that_is_not_finite_is_an_error(nes, tmp_path):
    (tmp_path / "mine.py").write_text("def broken(previous, current):\n    return float('nan')\n")
    for options in {"reward": f"{tmp_path}/mine.py:broken"}, {"rom": CATCH, "game": {"frame_reward": 1e308}}:
        env = nes(**options)
        env.reset()
        with pytest.raises(BadResultError, match="not finite"):
            env.step_repeated(0, 4, False)
    with pytest.raises(ConfigError, match="finite"):
        nes(game={"frame_reward": float("inf")})


def test_files_past_their_limits_are_refused(nes, tmp_path):
    (tmp_path / "bomb.state").write_bytes(gzip.compress(bytes(65 << 20), 1))
    with zipfile.ZipFile(tmp_path / "bomb.snapshot", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("snapshot.json", bytes(2 << 20))
    for name in "data.json", "huge":
        with (tmp_path / name).open("wb") as file:
            file.write(b"PK")
            file.truncate(1 << 30)
    cases = [("state", "bomb.state"), ("state", "bomb.snapshot"), ("game", "")]
    for option, name in [*cases, ("state", "huge"), ("rom", "huge"), ("core", "huge")]:
        with pytest.raises(ConfigError, match=r"larger than.* \d+ MiB"):
            nes(**{option: tmp_path / name})


def test_keys_map_to_the_actions_that_hold_their_buttons(nes):
    pygame = pytest.importorskip("pygame")
    assert nes().get_keys_to_action() == {(pygame.K_LEFT,): 1, (pygame.K_RIGHT,): 2}
    assert nes(players=2).get_keys_to_action()[pygame.K_RIGHT,].tolist() == [2, 0]
    held = nes(actions="buttons").get_keys_to_action()[pygame.K_x, pygame.K_RETURN, pygame.K_UP]
    assert held.tolist() == [1, 0, 0, 1, 1, 0, 0, 0]


def test_a_key_of_another_adapter_with_an_exact_equivalent_is_taken():
    theirs = [
        "obs_type=RAM",
        "max_num_frames_per_episode=7",
        f"rom_path={CATCH}",
        "record=false",
        "frameskip=1",
    ]
    with make("nes_demo", ["wrappers=[]", *(f"env.{each}" for each in theirs)]) as env:
        options = env.unwrapped.options
    assert (options.observation, options.max_steps, options.rom) == ("ram", 7, CATCH)


def test_a_key_of_another_adapter_is_refused_with_what_to_write():
    with pytest.raises(ConfigError, match="add the wrapper `frame_skip"):
        make("nes_demo", ["env.frameskip=4"])


def test_a_users_reward_replaces_the_games(nes, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def moved(previous, current):\n    return current['paddle_x'] - previous['paddle_x']\n")
    env = nes(reward=f"{file}:moved")
    env.reset(seed=0)
    assert env.step_repeated(1, 5, False)[1] == -20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stat": "x"}, "did you mean state"),
        ({"state": "Level9"}, "neither a file nor a state of catch"),
        ({"state": 3}, "should be a name"),
        ({"start_seed": -1}, "whole number"),
        ({"start_seed": "3"}, "whole number"),
        ({"state": "other", "start_seed": 3}, "needs a start from power_on"),
    ],
)
def test_bad_reset_options_are_refused_and_the_episode_goes_on(nes, options, message):
    env = nes()
    env.reset()
    before = env.snapshot()
    with pytest.raises(ConfigError, match=message):
        env.reset(options=options)
    assert env.snapshot() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3.*upgrade"),
        ({"rom_sha1": "0" * 40}, "another ROM"),
        ({"emulator": "nes-py"}, "taken on nes-py"),
        ({"machine": b"FCS"}, "cannot load the snapshot"),
        ({"screen": b"x"}, "damaged"),
    ],
)
def test_a_snapshot_that_does_not_fit_is_refused(nes, tmp_path, change, message):
    env = nes()
    env.reset()
    snapshot = dataclasses.replace(env.snapshot(), **change)
    snapshot.save(tmp_path / "file")
    for state in snapshot, tmp_path / "file":
        with pytest.raises(ConfigError, match=message):
            env.reset(options={"state": state})


def test_a_damaged_state_file_is_refused(nes, tmp_path):
    env = nes()
    env.reset()
    env.snapshot().save(tmp_path / "whole")
    machine = env.snapshot().machine
    for content in (
        b"",
        bytes(len(machine)),
        gzip.compress(machine)[:99],
        (tmp_path / "whole").read_bytes()[:99],
    ):
        (tmp_path / "bad.state").write_bytes(content)
        with pytest.raises(ConfigError, match=r"bad\.state"):
            nes(state=tmp_path / "bad.state")
    with pytest.raises(ConfigError, match="cannot read the snapshot"):
        Snapshot.load(tmp_path / "missing")


def test_a_reset_after_a_death_returns_to_the_state_asked_for(nes, tmp_path):
    source = nes()
    source.reset(seed=0)
    *_, expected = source.step_repeated(2, 70, False)
    source.snapshot().save(tmp_path / "later.snapshot")
    (tmp_path / "exp.yaml").write_text("env: {type: nes, state: later.snapshot}")
    with make(tmp_path / "exp.yaml") as env:
        for _ in range(2):
            assert env.reset()[1] == {**expected, "choice": {"state": str(tmp_path / "later.snapshot")}}
            assert trace(env.unwrapped, [0] * 400)[-1][4]["lives"] == 0
        assert env.reset(options={"state": "power_on"})[1]["balls_left"] == 30


def test_the_scripted_player_refuses_another_game(nes, tmp_path):
    (tmp_path / "other.nes").write_bytes(unknown_rom())
    env = nes(rom=tmp_path / "other.nes", game={})
    with pytest.raises(ConfigError, match="only the game catch"):
        CatchPolicy(env.observation_space, env.action_space).act(*env.reset())


def test_the_record_and_options_load_no_emulator_or_opencv():
    code = (
        "import sys, simdeck; simdeck.ENV_REGISTRY.record('nes').engine({'game': 'catch'}); "
        "print({'cv2', 'stable_retro', 'nes_py', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).strip() == "set()"


@pytest.mark.train
def test_the_manuals_atari_stack_equals_stable_baselines3s_wrappers(nes):
    from stable_baselines3.common import atari_wrappers as theirs

    game = {**nes().game.model_dump(), "reward": {"ball_y": 1}}
    stack = [{"frame_skip": {"skip": 4, "max_pool": True}}, "grayscale"]
    stack += [{"resize": {"width": 84, "height": 84}}, "clip_reward"]
    peer = theirs.ClipRewardEnv(theirs.WarpFrame(theirs.MaxAndSkipEnv(nes(game=game))))
    with make({"env": {"type": "nes", "game": game}, "wrappers": stack}) as env:
        assert np.array_equal(env.reset(seed=0)[0], peer.reset(seed=0)[0])
        for action in random_actions(30):
            (frame, *rest), (their_frame, *their_rest) = env.step(action), peer.step(action)
            assert np.array_equal(frame, their_frame)
            assert rest[:3] == their_rest[:3]
