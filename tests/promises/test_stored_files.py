"""A file of each stored format, as the release a51e9b0 wrote it with `write_stored.py`, opens whole."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from simdeck import load_config, make
from simdeck.cli import main
from simdeck.experiments.run import run
from simdeck.experiments.trained.plan import evaluation_config
from simdeck.wrappers import NormalizeObservation


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "stored"))
    return lambda name: json.loads(Path(name).read_text())


def command(capfd, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([*arguments, "--json"])
    output, errors = capfd.readouterr()
    assert ended.value.code == 0, errors
    return json.loads(output)


@pytest.mark.parametrize("source", ["config.yaml", "run"])
def test_a_config_and_its_run_folder_repeat_the_run(stored, source):
    summary, before = run(source).summary, stored("run/summary.json")
    assert before.keys() <= summary.keys()
    assert (summary["returns"], summary["steps"]) == (before["returns"], before["steps"])


def test_a_suite_resumes_its_results_and_compares_with_them(stored, capfd):
    (before,) = stored("results/results.json")["cells"]
    (compared,) = command(capfd, "bench", "suite.yaml", "--compare", "results")["cells"]
    assert compared["measurement"]["episodes"]["returns"] == before["measurement"]["episodes"]["returns"]
    (resumed,) = command(capfd, "bench", "suite.yaml", "--out", "results")["cells"]
    assert resumed["measurement"]["steps_per_second"] == before["measurement"]["steps_per_second"]


@pytest.mark.train
def test_a_training_folder_plays_as_it_was_evaluated_and_resumes(stored, capfd):
    evaluation = stored("training/summary.json")["eval"]
    played = run(evaluation_config(load_config("training"), str(Path("training").resolve())))
    assert played.summary["returns"] == evaluation["returns"]
    assert command(capfd, "train", "training", "train.steps=96", "--resume")["steps"] == 96


def test_statistics_load(stored):
    env = NormalizeObservation(gymnasium.make("CartPole-v1"), statistics="statistics.json", frozen=True)
    saved = stored("statistics.json")["agents"]["agent"]
    assert (env.obs_rms.mean.tolist(), env.obs_rms.var.tolist()) == (saved["mean"], saved["variance"])


def test_a_snapshot_plays_on_as_it_did(stored):
    with make("nes", ["env.state=moment.snapshot"]) as env:
        env.reset()
        for _ in range(50):
            env.step(2)
        assert env.unwrapped.ram.tobytes().hex() == stored("ram_50_frames_later.json")


def test_a_carla_run_opens_and_its_logs_are_still_written_with_every_field(stored):
    def fields(folder):
        (episode,) = Path(folder).glob("logs/*")
        first = json.loads((episode / "car1.jsonl").read_text().partition("\n")[0])
        return {*stored(episode / "episode.json"), *first}

    assert load_config("carla_run").env.options["max_steps"] == 2
    assert fields("carla_run") <= fields(run("carla_run").folder)


def test_a_starcraft_dataset_and_its_z_open(stored):
    from simdeck.envs.sc2 import ACTIONS, ReplaySteps

    steps = ReplaySteps("sc2_dataset")
    assert [ACTIONS[int(steps[index]["action_info"]["action_type"])].name for index in range(2)] == [
        "Attack_pt"
    ] * 2
    with make("sc2", ["env.engine=standin", "env.z_file=sc2_dataset/z.json"]) as env:
        assert np.isfinite(env.reset(seed=0)[0]["scalar_info"]["beginning_order"]).all()
