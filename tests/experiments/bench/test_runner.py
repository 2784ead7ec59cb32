"""A suite's bookkeeping. Jobs are done in this process, which saves starting a Python for each."""

import csv
import errno
import json
import os
import signal
from pathlib import Path

import psutil
import pytest

from simdeck import ConfigError
from simdeck.experiments.bench import folder as folder_module
from simdeck.experiments.bench import runner
from simdeck.experiments.bench.compare import compare
from simdeck.experiments.bench.job_main import do
from simdeck.experiments.bench.results import read_results
from simdeck.experiments.bench.suite import load_suite

pytestmark = pytest.mark.usefixtures("toy_envs")


@pytest.fixture(autouse=True)
def done(monkeypatch):
    """The jobs that were done."""
    jobs = []

    def run_here(waiting, at_once, on_tick):
        for key, job in waiting.items():
            jobs.append(job)
            yield key, do(job)

    monkeypatch.setattr(runner, "run_here", run_here)
    return jobs


def bench(out="out", **suite):
    Path("suite.json").write_text(json.dumps({"configs": ["faulty"], "episodes": 3, **suite}))
    return runner.run_suite(load_suite("suite.json"), out)[1]


def test_a_suites_policies_may_name_agents_and_each_agent_is_reported():
    policies = [{"constant": {"action": 2}}, {"left": "constant", "right": "tests.experiments.envs:by_name"}]
    same, mixed = bench(configs=["duel"], policies=policies).cells
    assert mixed.policy == "left: constant, right: tests.experiments.envs:by_name"
    assert [each.mean_return.value for each in same.measurement.agents.values()] == [0, 0]
    assert [each.mean_return.value for each in mixed.measurement.agents.values()] == [-1, 1]
    row = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))[1]
    assert float(row["agents.right.measures.win_low"]) == pytest.approx(0.025 ** (1 / 3), abs=1e-4)
    assert '100.0</td><td class="interval">[29, 100]' in Path("out/report.html").read_text()


@pytest.mark.train
def test_a_sweep_follows_the_learning_agent_and_scores_it_against_each_opponent(done):
    train = {
        "steps": 64,
        "opponents": {"right": "tests.experiments.envs:by_name"},
        "hyperparameters": {"n_steps": 64, "n_epochs": 1},
        "eval": {"episodes": 1},
    }
    policies = [{"trained": {"checkpoint": "best"}}, {"left": "trained", "right": "constant"}]
    results = bench(
        train=True, configs={"duel": {"env": {"type": "duel"}, "train": train}}, policies=policies
    )
    assert [cell.cause for cell in results.cells] == [None, None]
    for cell in results.cells:
        left, right = cell.measurement.agents.values()
        assert (left.policy, left.scored, right.scored) == ("trained", True, False)
        assert cell.measurement.mean_return.value == left.mean_return.value == -right.mean_return.value
    # The opponents bid 1 and 0. One update may change the agent's bid, so only the bounds are known.
    against_one, against_zero = (cell.measurement.mean_return.value for cell in results.cells)
    assert (-1 <= against_one <= 3, 0 <= against_zero <= 4, len(done)) == (True, True, 1 + 2)
    assert Path("out/figures/training-win.pdf").is_file()


def test_a_comparison_sees_the_sides_of_a_zero_sum_game_change():
    def duel(out, bid):
        policies = [{"left": "constant", "right": "constant"}]
        return bench(
            out, configs=["duel"], policies=policies, overrides=[f"run.policy_options.left.action={bid}"]
        )

    changes = compare(duel("old", 1), duel("new", 3), tolerance=1e9)
    assert [(each.figure, each.old, each.new) for each in changes] == [
        ("left return", "1", "3"),
        ("right return", "-1", "-3"),
    ]


@pytest.mark.parametrize("fault", ["env.reward=.nan", "env.score=.inf", "env.score=high"])
def test_a_cell_that_gives_no_finite_number_fails_and_is_worse(fault):
    old, new = bench("old"), bench("new", overrides=[fault])
    assert (new.cells[0].status, new.cells[0].cause.count("\n")) == ("failed", 0)
    assert [(each.figure, each.verdict) for each in compare(old, new)] == [("status", "worse")]


def test_a_nan_that_an_earlier_release_stored_as_ok_counts_as_failed_and_is_measured_again(done):
    good = bench()
    stored = json.loads(Path("out/results.json").read_text())
    stored["cells"][0]["measurement"]["mean_return"]["value"] = "NaN"
    Path("out/results.json").write_text(json.dumps(stored))
    assert [each.verdict for each in compare(good, read_results(Path("out")))] == ["worse"]
    assert (bench().cells[0].measurement.mean_return.value, len(done)) == (2, 2)


def test_a_full_disk_does_not_block_the_folder(monkeypatch):
    def full(path, text):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    with monkeypatch.context() as patch:
        patch.setattr(folder_module, "write_atomically", full)
        with pytest.raises(OSError, match=r"results\.json") as raised:
            bench()
    assert "--out out to go on" in raised.value.__notes__[0]
    assert bench().cells[0].status == "ok"


def test_after_sigterm_or_a_kill_no_finished_cell_is_measured_again(monkeypatch, done):
    matrix = {"env.reward": list(range(21))}
    enter = folder_module.SuiteFolder.enter

    def enter_and_stop(self, index, result):
        enter(self, index, result)
        if index == 3:
            killed.update({file: file.read_bytes() for file in Path("out").glob("*.json*")})
            os.kill(os.getpid(), signal.SIGTERM)

    killed = {}
    with monkeypatch.context() as patch:
        patch.setattr(folder_module.SuiteFolder, "enter", enter_and_stop)
        with pytest.raises(KeyboardInterrupt, match="SIGTERM"):
            bench(matrix=matrix)
    assert Path("out/results.json").read_text().count('"ok"') == 4
    for file, content in killed.items():
        file.write_bytes(content + (b'{"format": 1, "ce' if file.suffix == ".jsonl" else b""))
    assert Path("out/results.json").read_text().count('"ok"') == 3
    returns = [cell.measurement.mean_return.value for cell in bench(matrix=matrix).cells]
    assert (returns, len(done), Path("out/cells.jsonl").exists()) == (list(range(0, 42, 2)), 21, False)


@pytest.mark.skipif(not hasattr(psutil.Process, "io_counters"), reason="needs a count of bytes written")
def test_the_bytes_written_grow_as_the_cells_do(monkeypatch, done):
    bench("first")
    result = do(done[0])
    monkeypatch.setattr(runner, "run_here", lambda jobs, *_: ((key, result) for key in jobs))

    def written(cells):
        before = psutil.Process().io_counters().write_chars
        bench(str(cells), matrix={"env.score": [f"cell {n:04}" for n in range(cells)]})
        return psutil.Process().io_counters().write_chars - before

    assert written(200) <= 11 * written(20)


def test_results_past_the_limit_are_refused_unread():
    with Path("results.json").open("wb") as file:
        file.truncate(6 << 30)
    with pytest.raises(ConfigError, match="larger than the limit of 1,024 MiB"):
        read_results(Path("results.json"))
