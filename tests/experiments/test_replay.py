"""Episodes that are played again: exactly, under overrides, up to a step, and for their videos."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest

from simdeck import ENV_REGISTRY, ConfigError
from simdeck.cli import main
from simdeck.experiments.playing import film
from simdeck.experiments.replay import Replay, replay
from simdeck.experiments.run import run
from simdeck.experiments.training import train
from simdeck.registry import Engine
from tests.experiments.envs import RECORDS, Tightrope
from tests.experiments.training.support import searching
from tests.toys import toy

pytestmark = pytest.mark.usefixtures("toy_envs")

ROPE = {"env": {"type": "tightrope"}, "run": {"episodes": 12}}
SHORT = ["env.max_steps=12"]
BACKENDS = {
    "metadrive_fast": SHORT,
    "metadrive_safe": SHORT,
    "metadrive_intersection": SHORT,
    "md_macro_fast": [],
    "drive_metadrive": SHORT,
    "drive_carla": SHORT,
    "carla_demo": SHORT,
    "nes_demo": ["env.max_steps=200"],
    "sc2_demo": SHORT,
    "sc2_1v1": SHORT,
    "smac_3m": [],
    "smacv2_terran": [],
}


def lines(folder):
    return [json.loads(line) for line in Path(folder, "episodes.jsonl").read_text().splitlines()]


def frames(path):
    with av.open(path) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def command(capfd, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["replay", *map(str, arguments)])
    return ended.value.code, *capfd.readouterr()


@pytest.mark.slow
@pytest.mark.parametrize("preset", BACKENDS)
def test_a_random_policys_episode_has_its_runs_digest_on_every_backend(preset):
    played = lines(run(preset, [*BACKENDS[preset], "run.episodes=3", "run.policy=random"], out="run").folder)
    again = replay("run", 2)
    assert again.again.digest == played[2]["digest"] != played[1]["digest"]
    assert len(frames(again.video)) > played[2]["steps"]


@pytest.mark.train
@pytest.mark.parametrize("preset", ["metadrive_driver", "smac_3m"])
def test_a_network_that_samples_repeats_an_episode_of_its_evaluation_and_of_a_run(preset):
    short = ["train.steps=1", "train.eval.episodes=5", "train.eval.deterministic=false", "vector.num_envs=4"]
    train(preset, [*short, "vector.executor=serial", "train.hyperparameters.batch_size=64"], out="agent")
    played = lines(run(preset, ["run.policy=agent", "run.episodes=70"], out="run").folder)
    assert replay("run", 69).again.digest == played[69]["digest"]
    evaluated = replay("agent", 3)
    assert (evaluated.exact, len(evaluated.recording.digest)) == (True, 64)


@pytest.mark.parametrize(
    "overrides",
    [
        {
            "vector.num_envs": 2,
            "vector.executor": "serial",
            "vector.overrides": [["env.width=9"], ["env.reward=2"]],
        },
        {"wrappers": ["normalize_observation", {"frame_skip": {"skip": 2}}]},
        {"wrappers": [{"record_video": {"folder": "own"}}], "seed": 7},
    ],
)
def test_an_episode_repeats_under_its_own_variant_and_wrappers_and_writes_only_its_video(overrides):
    played = lines(run(ROPE, overrides, out="run").folder)
    before = set(Path().rglob("*"))
    assert replay("run", 5).again.digest == played[5]["digest"]
    assert set(Path().rglob("*")) - before == {Path("episode-0005.mp4")}


def test_a_game_of_several_lives_is_one_episode():
    played = lines(run(toy(wrappers=["episodic_life"]), ["run.episodes=2"], out="run").folder)
    assert (replay("run", 1).again.digest, played[1]["steps"]) == (played[1]["digest"], 12)


def test_a_late_episode_takes_only_its_own_steps(monkeypatch):
    last = lines(run(ROPE, ["run.episodes=500"], out="run").folder)[-1]
    steps, step = [], Tightrope.step
    monkeypatch.setattr(Tightrope, "step", lambda self, action: steps.append(action) or step(self, action))
    assert (replay("run", 499).exact, len(steps)) == (True, last["steps"])


def test_the_command_plays_the_first_failure_and_the_caption_tells_each_step(capfd, monkeypatch):
    crash = next(line for line in lines(run(ROPE, out="run").folder) if line["measures"]["crash"])
    captions, write = [], film.with_caption
    monkeypatch.setattr(film, "with_caption", lambda frame, said: captions.append(said) or write(frame, said))
    code, output, _ = command(capfd, "run", "--out", "crash.mp4")
    assert (code, f"episode {crash['episode']}" in output, "recorded digest" in output) == (0, True, True)
    steps = crash["steps"]
    assert [line.text for line in captions[0]] == ["step 0", ""]
    assert captions[-1][0].text == f"step {steps}   {3 * steps} km/h   reward +1"
    assert captions[-1][1] in [(f"crash, return {steps}   action {action}", "bad") for action in (0, 2)]
    red, green, _ = frames("crash.mp4")[-1][-4, -4].tolist()
    assert red > 150 > 60 > green


def test_a_replay_that_differs_says_so_and_names_the_changed_file(capfd):
    Path("agent.json").write_text("1")
    Path("mine.py").write_text("def act(observation, info, file):\n    return int(open(file).read())\n")
    options = {"run.policy": "mine.py:act", "run.policy_options.file": str(Path("agent.json").resolve())}
    run(ROPE, options, out="run")
    Path("agent.json").write_text("2 ")
    code, _, errors = command(capfd, "run")
    assert (code, "The digest differs" in errors, "agent.json has changed" in errors) == (1, True, True)


def test_overrides_are_filmed_beside_the_episode_until_both_have_ended():
    run(ROPE, ["run.policy=constant", "run.policy_options.action=2"], out="run")
    done = replay("run", 0, ["run.policy_options.action=1"])
    assert (done.exact, done.again.steps, done.changed.steps) == (True, 2, 5)
    # The env's picture is grey, at 40 for each step so far.
    greys = np.array([frame[30, [150, 450], 0] for frame in frames(done.video)])
    assert pytest.approx(np.array([[0, 40, 80, 80, 80, 80], [0, 40, 80, 120, 160, 200]]), abs=4) == greys.T


def test_a_copy_of_the_env_goes_on_from_any_step_and_leaves_the_replay_as_it_was():
    run(ROPE, ["run.policy=constant", "run.policy_options.action=2"], out="run")
    with Replay("run", 3) as again:
        assert again.play_to(0)[0] == 0
        observation, info = again.play_to(1)
        branch = copy.deepcopy(again.env)
        assert (observation, info["speed_kmh"]) == (pytest.approx(1, abs=0.1), 3)
        assert [branch.step(action)[4]["across"] for action in (0, 1, 1, 1)] == [False, False, False, True]
        assert again.finish().digest == again.recording.digest
        with pytest.raises(ValueError, match="ends at step 2, before 3"):
            again.play_to(3)
        with pytest.raises(ValueError, match="cannot go back to 1"):
            again.play_to(1)


def test_any_kept_checkpoints_evaluation_repeats_and_an_earlier_releases_is_held_to_its_return():
    train(
        searching(ROPE, episodes=3), ["train.keep_checkpoints=99", "train.checkpoint_every=64"], out="agent"
    )
    first, second, *_ = sorted(Path("agent/checkpoints").iterdir())
    assert replay(first, 2, out="first.mp4").exact
    with pytest.raises(ConfigError, match="was not evaluated"):
        replay(second)
    (first / "evaluation.json").unlink()
    old = replay(first, 2, out="old.mp4")
    assert (old.exact, old.recording.digest) == (True, None)
    assert not replace(old, recording=replace(old.recording, raw_return=-1)).exact


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--episode", "12"], "no episode 12; it has 12, from 0 to 11"),
        (["."], "is not the folder of a run"),
        (["run", "--out", "mine.mp4"], "that no file has"),
        (["run", "--out", "video.gif"], "ends in .mp4"),
        (["run", "run.policy=randon"], "did you mean random"),
        (["run", "run.episodes=2"], "would change nothing in a replay"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(capfd, arguments, message):
    run(ROPE, out="run")
    Path("mine.mp4").write_text("mine")
    code, _, errors = command(capfd, *arguments)
    assert (code, message in errors) == (2, True), errors
    assert (sorted(each.name for each in Path().iterdir()), Path("mine.mp4").read_text()) == (
        ["mine.mp4", "run"],
        "mine",
    )


@pytest.mark.parametrize("deterministic", [True, False])
def test_only_the_failures_are_filmed(monkeypatch, deterministic):
    record = replace(RECORDS["tightrope"], engines=(Engine(name="rope", deterministic=deterministic),))
    monkeypatch.setitem(ENV_REGISTRY._known(), "tightrope", record)
    monkeypatch.setattr(Tightrope, "frames_drawn", 0)
    played = lines(run(ROPE, ["run.videos=failures"], out="run").folder)
    crashes = [line for line in played if line["measures"]["crash"]]
    assert 0 < len(crashes) < len(played)
    assert {file.name: len(frames(file)) for file in Path("run/videos").iterdir()} == {
        f"episode-{line['episode']:04}.mp4": line["steps"] + 1 for line in crashes
    }
    assert Tightrope.frames_drawn == sum(line["steps"] + 1 for line in (crashes if deterministic else played))


def test_a_run_that_is_stopped_while_it_films_goes_on(monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Tightrope, "render", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run(ROPE, ["run.videos=failures"], out="run")
    crashes = run(ROPE, ["run.videos=failures"], out="run").summary["measures"]["crash"]
    assert len(list(Path("run/videos").iterdir())) == round(12 * crashes) > 0


def test_a_failure_that_does_not_repeat_gets_no_video_of_another_episode(caplog):
    run(
        ROPE,
        ["run.videos=failures", "run.episodes=40", "run.policy=tests.experiments.envs:unseeded"],
        out="run",
    )
    crashes = sum(line["measures"]["crash"] for line in lines("run"))
    assert (
        f"{crashes - len(list(Path('run/videos').iterdir())):g} of the failures have no video" in caplog.text
    )


def test_failures_need_a_measure_that_tells_them():
    with pytest.raises(ConfigError, match="none of the measures that tell a failure"):
        run(toy(), ["run.videos=failures"])
