"""A file of each stored format, as each release wrote it with `write_stored.py`, opens whole."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from simdeck import load_config, make
from simdeck.cli import main
from simdeck.experiments.replay import replay
from simdeck.experiments.report import report
from simdeck.experiments.run import run
from simdeck.experiments.trained.plan import evaluation_config
from simdeck.wrappers import NormalizeObservation

since_0_2 = pytest.mark.parametrize("stored", ["release_0_2"], indirect=True)


@pytest.fixture(params=["release_0_1", "release_0_2"])
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "stored"))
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


def test_a_run_replays_and_every_folder_goes_into_a_report(stored):
    assert replay("run", 0).exact
    folders = [name for name in ("run", "results", "training", "sweep") if Path(name).exists()]
    tasks = report(folders, "paper", over="time").comparison.tasks
    means = [each.estimates["return"].value for task in tasks for each in task.experiments.values()]
    assert stored("run/summary.json")["mean_return"] in means
    assert stored("training/summary.json")["eval"]["mean_return"] in means
    assert stored("results/results.json")["cells"][0]["measurement"]["mean_return"]["value"] in means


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


@pytest.mark.parametrize(
    ("stored", "engine"),
    [("release_0_1", "libretro"), ("release_0_2", "libretro"), ("release_0_2", "native")],
    indirect=["stored"],
)
def test_a_snapshot_plays_on_as_it_did(stored, engine):
    with make("nes", [f"env.engine={engine}", f"env.state={engine}.snapshot"]) as env:
        env.reset()
        for _ in range(50):
            env.step(2)
        assert env.unwrapped.ram.tobytes().hex() == stored(f"{engine}_ram_50_frames_later.json")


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


@since_0_2
def test_a_replay_of_the_starcraft_stand_in_is_read(stored):
    from simdeck.envs.sc2 import ReplaySteps, write_dataset

    assert len(
        write_dataset("sc2_replays/" + next(Path("sc2_replays").iterdir()).name, "again", engine="standin")
    ) == len(ReplaySteps("sc2_dataset"))


@since_0_2
@pytest.mark.train
def test_a_sweep_keeps_its_trainings_and_gains_a_seed(stored, capfd):
    before = stored("sweep/results.json")["cells"][0]["measurement"]["trainings"][0]
    Path("sweep.yaml").write_text(Path("sweep.yaml").read_text() + "seeds: [0, 1]\n")
    trained, _ = command(capfd, "bench", "sweep.yaml", "--out", "sweep")["cells"]
    kept, added = trained["measurement"]["trainings"]
    assert (kept, added["seed"]) == (before, 1)


@since_0_2
@pytest.mark.train
def test_a_dataset_replays_and_a_stopped_recording_goes_on(stored):
    import minari

    assert run("recorded.yaml", ["run.episodes=3"], out="stopped").summary["complete"]
    for folder, episodes in (("recorded", 1), ("stopped", 3)):
        dataset = minari.MinariDataset(Path(folder, "datasets/agent-v0/data").resolve())
        (start,) = dataset.storage.get_episode_metadata([0])
        with dataset.recover_environment() as env:
            first = env.reset(seed=start["seed"], options=start["options"])[0]
            seen = [first, *(env.step(action)[0] for action in dataset[0].actions)]
        np.testing.assert_array_equal(seen, dataset[0].observations)
        assert len(dataset) == episodes
