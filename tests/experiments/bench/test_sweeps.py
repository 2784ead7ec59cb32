"""Suites that train: their cells, their statistics, and the command with a real learner."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from simdeck import ConfigError
from simdeck.config.validate import validate
from simdeck.experiments.bench.results import read_results
from simdeck.experiments.bench.runner import count_jobs
from simdeck.experiments.bench.suite import load_suite
from simdeck.experiments.bench.sweeps import contest_config
from simdeck.experiments.episode import EpisodeResult
from simdeck.experiments.run import evaluate, run
from simdeck.experiments.scores import overall_score

RATE = "train.hyperparameters.learning_rate"
CART_POLE = {
    "env": {"type": "gymnasium", "id": "CartPole-v1"},
    "wrappers": [{"time_limit": {"max_steps": 100}}],
    "train": {
        "steps": 256,
        "hyperparameters": {"n_steps": 64, "n_epochs": 1},
        "eval": {"episodes": 1, "overrides": ["wrappers.time_limit.max_steps=5"]},
    },
}
SWEEP = {"train": True, "configs": {"pole": CART_POLE}, "seeds": [0, 1], "episodes": 3}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def suite_file(**changes):
    Path("sweep.json").write_text(json.dumps(SWEEP | changes))
    return "sweep.json"


def test_baselines_are_not_repeated_and_cells_that_only_play_differently_share_their_trainings():
    policies = ["random", "trained", {"trained": {"checkpoint": "best"}}]
    suite = load_suite(suite_file(policies=policies, matrix={RATE: [0.1, 0.2]}))
    assert [cell.trains for cell in suite.cells] == [False, True, True, True, True]
    assert count_jobs(suite) == 5 + 2 * 2
    assert [cell.policy for cell in load_suite(suite_file(policies=["random"])).cells] == [
        "trained",
        "random",
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"train": False, "matrix": {RATE: [0.1]}},
            f"varies {RATE}, but nothing is trained; add `train: true`",
        ),
        ({"matrix": {"run.policy": ["random"]}}, "list any others under policies"),
        ({"overrides": ["run.policy=random"]}, "use the suite's policies"),
        ({"parallel": 2, "ray": {"address": "local"}}, "parallel is for this machine"),
    ],
)
def test_what_a_suite_would_ignore_is_refused(changes, message):
    with pytest.raises(ConfigError, match=message):
        load_suite(suite_file(**changes))


@pytest.mark.usefixtures("toy_envs")
@pytest.mark.parametrize(
    ("entry", "returns"),
    [({"constant": {"action": 3}}, [2]), ({"left": "constant", "right": "constant"}, [0])],
)
def test_a_baseline_takes_the_learners_place_against_the_trainings_opponents(entry, returns):
    duel = {"env": {"type": "duel"}, "train": {"opponents": {"right": "tests.experiments.envs:by_name"}}}
    baseline = load_suite(suite_file(configs={"duel": duel}, policies=[entry], episodes=1)).cells[1]
    assert evaluate(contest_config(validate(baseline.tree), baseline.contestant, None))["returns"] == returns


def test_a_suite_takes_environment_variables_and_another_value_is_another_cell(monkeypatch):
    def loaded(rate):
        monkeypatch.setenv("RATE", rate)
        return load_suite(suite_file(name="at ${RATE}", overrides=[f"{RATE}=${{RATE}}"]))

    first, second = loaded("0.1"), loaded("0.2")
    assert first.name == "at 0.1"
    monkeypatch.setenv("RATE", "0.1")
    names = first.cells[0].fingerprint, first.cells[0].training
    monkeypatch.setenv("RATE", "0.2")
    assert not {second.cells[0].fingerprint, second.cells[0].training} & set(names)


def test_intervals_are_over_seeds_however_many_episodes_each_has():
    def agent(raw_return):
        return [EpisodeResult(0, 0, 1, raw_return, None, False, {}, {"win": raw_return}, "")] * 1000

    # The standard error is 0.5, and t with one degree of freedom is 12.706.
    score = overall_score([agent(0.0), agent(1.0)], {})
    assert score.mean_return.interval == pytest.approx((0.5 - 6.353, 0.5 + 6.353), abs=1e-3)
    assert score.measures["win"].interval == pytest.approx((0, 1), abs=1e-3)


def command(*arguments):
    return [sys.executable, "-m", "simdeck", "bench", "sweep.json", "--out", "out", *arguments]


@pytest.mark.train
def test_a_killed_sweep_repeats_no_finished_training_and_may_gain_seeds():
    def summaries():
        return {file: file.stat().st_mtime_ns for file in Path("out").glob("trainings/*/*/summary.json")}

    suite_file(parallel=1, policies=[{"constant": {"action": 1}}])
    with subprocess.Popen(command()) as process:
        deadline = time.monotonic() + 300
        while not any(Path("out").glob("trainings/*/seed-1/checkpoints/*")) and process.poll() is None:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.kill()
    before = summaries()
    assert subprocess.run(command(), timeout=400).returncode == 0
    assert (len(summaries()), bool(before), before.items() <= summaries().items()) == (2, True, True)

    before = summaries()
    suite_file(seeds=[0, 1, 2], policies=[{"constant": {"action": 1}}])
    assert subprocess.run(command(), timeout=400).returncode == 0
    assert (len(summaries()), before.items() <= summaries().items()) == (3, True)
    trained, baseline = (each.measurement for each in read_results(Path("out")).cells)
    # No pole falls within the five steps of train.eval.overrides.
    assert trained.episodes.returns == baseline.episodes.returns == [5] * 9
    assert ([each.seed for each in trained.trainings], baseline.trainings) == ([0, 1, 2], [])
    first = Path("out", trained.trainings[0].folder)
    assert run(CART_POLE, {"run.policy": str(first), "run.episodes": 1}).summary["complete"]
    points = (first / "progress.jsonl").read_text().splitlines()
    rows = csv.DictReader(Path("out/curves.csv").read_text().splitlines())
    assert sorted(
        (int(row["steps"]), float(row["mean_return"])) for row in rows if row["seed"] == "0"
    ) == sorted((point["steps"], point["mean_return"]) for point in map(json.loads, points))


@pytest.mark.ray
@pytest.mark.train
def test_a_sweep_runs_on_ray():
    suite_file(overrides=["vector.num_envs=1"])
    assert subprocess.run(command("--ray", "local"), timeout=400).returncode == 0
    assert [each.steps for each in read_results(Path("out")).cells[0].measurement.trainings] == [256, 256]
