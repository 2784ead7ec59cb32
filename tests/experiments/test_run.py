import json

import cv2
import pytest

from simdeck import ConfigError
from simdeck.experiments.run import run
from tests.toys import toy

CART_POLE = {"env": {"type": "gymnasium", "id": "CartPole-v1"}, "run": {"episodes": 4}}


def lean(observation, info, gain=1):
    return int(observation[2] + gain * observation[3] > 0)


class Impatient:
    """Presses Ctrl-C in its third episode."""

    def __init__(self, observation_space, action_space):
        self.episodes = 0

    def reset(self, seed):
        self.episodes += 1

    def act(self, observation, info):
        if self.episodes == 3:
            raise KeyboardInterrupt
        return 0


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(folder):
    return [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]


def test_a_run_folders_config_repeats_the_run_and_another_seed_does_not():
    first = run(CART_POLE)
    assert json.loads((first.folder / "summary.json").read_text()) == first.summary
    assert [line["return"] for line in lines(first.folder)] == first.summary["returns"]
    assert run(first.folder / "config.yaml").summary["digest"] == first.summary["digest"]
    assert run(CART_POLE, ["seed=1"]).summary["digest"] != first.summary["digest"]


def test_an_episode_does_not_depend_on_how_many_there_are():
    assert lines(run(CART_POLE, ["run.episodes=2"]).folder) == lines(run(CART_POLE).folder)[:2]


@pytest.mark.parametrize(
    "stack",
    [
        [],
        ["episodic_life", "clip_reward"],
        ["normalize_reward", "frame_skip", "episodic_life"],
        [{"gymnasium.wrappers.ClipReward": {"max_reward": 0}}, "episodic_life"],
    ],
)
def test_returns_are_raw_and_for_the_whole_game(stack):
    assert run(toy(wrappers=stack), ["run.episodes=2"]).summary["returns"] == [78, 78]


def test_clipping_under_noops_does_not_change_the_returns():
    plain, clipped = (
        toy(wrappers=[*under, {"noop_reset": {"max_noops": 5}}]) for under in ([], ["clip_reward"])
    )
    assert run(plain).summary["returns"] == run(clipped).summary["returns"]


def test_a_multi_agent_return_is_the_mean_with_each_agents_beside_it():
    finished = run(toy("Team"), ["run.episodes=1"])
    assert (finished.summary["returns"], finished.summary["steps"]) == ([21], 8)
    assert lines(finished.folder)[0]["agent_returns"] == {"short": 6, "long": 36}


def test_a_function_with_options_is_a_policy():
    summary = run(CART_POLE, [f"run.policy={__file__}:lean", "run.policy_options.gain=0.5"]).summary
    assert min(summary["returns"]) > 100


def test_only_the_episodes_asked_for_are_filmed():
    folder = run(toy(), ["run.episodes=3", "run.videos=2"]).folder
    videos = sorted((folder / "videos").iterdir())
    assert [cv2.VideoCapture(str(each)).get(cv2.CAP_PROP_FRAME_COUNT) for each in videos] == [13, 13]


def test_ctrl_c_keeps_the_finished_episodes(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(toy(), [f"run.policy={__file__}:Impatient"], out="kept")
    summary = json.loads((tmp_path / "kept" / "summary.json").read_text())
    assert (summary["returns"], summary["complete"], len(lines(tmp_path / "kept"))) == ([78, 78], False, 2)


def test_results_are_never_overwritten():
    folder = run(CART_POLE, out="mine").folder
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(ConfigError, match="never overwritten"):
        run(CART_POLE, ["seed=1"], out="mine")
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_run_that_could_not_start_leaves_no_folder(tmp_path):
    with pytest.raises(ConfigError, match=r"7 is outside Discrete\(2\)"):
        run(CART_POLE, ["run.policy=constant", "run.policy_options.action=7"], out="mine")
    assert not (tmp_path / "mine").exists()
