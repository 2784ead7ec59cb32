"""`simdeck bench` on envs whose returns are known by arithmetic."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import pytest

from simdeck import ConfigError
from simdeck.experiments.bench.compare import compare
from simdeck.experiments.bench.results import read_results

COMMAND = [sys.executable, "-m", "simdeck", "bench"]
MARKUP = "<script>alert(1)</script>"
FORMULA = '=HYPERLINK("x"), [red]'
ENVS = """\
import os, pathlib, signal, time
from toys import Counter

class Crash(Counter):
    def step(self, action):
        os.kill(os.getpid(), signal.SIGKILL)

class Gated(Counter):
    def reset(self, **keywords):
        while not pathlib.Path("open").exists():
            time.sleep(0.05)
        return super().reset(**keywords)
"""
SUITE = {
    "name": MARKUP,
    "configs": {
        MARKUP: {"env": {"type": "toys:Counter", "length": 4}, "wrappers": ["clip_reward"]},
        FORMULA: {"env": {"type": "toys:Team"}},
        "crash": {"env": {"type": "envs:Crash"}},
        "invalid": {"extends": "nes_demo", "env": {"max_step": 1}},
        "elsewhere": {"extends": "nes_demo", "env": {"engine": "nes-py"}},
    },
    "seeds": [0, 1],
    "episodes": 2,
}


def prepare(folder, suite):
    shutil.copy(Path(__file__).parents[2] / "toys.py", folder)
    (folder / "envs.py").write_text(ENVS)
    (folder / "suite.json").write_text(json.dumps(suite))
    return folder


def bench(folder, *arguments):
    return subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True, timeout=400)


def counter(length):
    return {"configs": {"count": {"env": {"type": "toys:Counter", "length": length}}}, "episodes": 3}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = prepare(tmp_path_factory.mktemp("bench"), SUITE)
    return folder / "out", bench(folder, "suite.json", "--out", "out")


def test_a_suite_reports_every_cell_and_keeps_names_as_text(finished):
    out, done = finished
    cells = {cell.config: cell for cell in read_results(out).cells}
    assert done.returncode == 1
    assert [cell.status for cell in cells.values()] == ["ok", "ok", "failed", "failed", "unavailable"]
    assert "SIGKILL" in cells["crash"].cause
    assert "did you mean max_steps" in cells["invalid"].cause
    assert "runtime=managed" in cells["elsewhere"].cause

    measured = cells[MARKUP].measurement
    assert measured.episodes.returns == [1 + 2 + 3 + 4] * 4
    assert (measured.mean_return.interval, measured.iqm_return.value, measured.mean_length) == (
        (10, 10),
        10,
        4,
    )
    assert measured.peak_memory_mb > 10
    assert cells[FORMULA].measurement.mean_return.value == (6 + 36) / 2

    assert FORMULA in done.stdout
    with (out / "results.csv").open(newline="", encoding="utf-8") as file:
        assert [row["config"] for row in csv.DictReader(file)][:2] == [MARKUP, f"'{FORMULA}"]

    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = (
        lambda tag, attributes: tags.append((tag, dict(attributes))),
        texts.append,
    )
    page.feed((out / "report.html").read_text(encoding="utf-8"))
    assert MARKUP in texts
    assert cells["crash"].cause in texts
    assert not {"script", "link"} & {tag for tag, _ in tags}
    pictures = [attributes["src"][:14] for tag, attributes in tags if tag == "img"]
    assert sorted(pictures) == ["data:image/png"] * 2 + ["data:image/svg"] * 3

    old, new = read_results(out), read_results(out)
    assert compare(old, new) == []
    new.cells[0].measurement.steps_per_second *= 1.1
    new.cells[0].measurement.peak_memory_mb *= 2
    new.cells[1].status, new.cells[1].measurement = "failed", None
    assert [(each.figure, each.verdict) for each in compare(old, new)] == [
        ("peak MB", "worse"),
        ("status", "worse"),
    ]


@pytest.mark.slow
def test_an_interrupted_suite_resumes_without_measuring_again(tmp_path):
    suite = counter(4)
    suite["configs"]["gated"] = {"env": {"type": "envs:Gated"}}
    results = prepare(tmp_path, suite) / "out" / "results.json"
    with subprocess.Popen([*COMMAND, "suite.json", "--out", "out"], cwd=tmp_path) as process:
        try:
            deadline = time.monotonic() + 200
            while not (results.exists() and '"ok"' in results.read_text()) and time.monotonic() < deadline:
                time.sleep(0.05)
            assert "another process is measuring" in bench(tmp_path, "suite.json", "--out", "out").stderr
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    before = read_results(results)
    assert [cell.status for cell in before.cells] == ["ok", "pending"]

    (tmp_path / "open").touch()
    assert bench(tmp_path, "suite.json", "--out", "out").returncode == 0
    after = read_results(results)
    assert (after.cells[0], after.cells[1].status) == (before.cells[0], "ok")

    changed = bench(tmp_path, "suite.json", "run.episodes=5", "--out", "out")
    assert (changed.returncode, read_results(results)) == (2, after)


@pytest.mark.slow
def test_a_lower_return_fails_a_comparison_and_a_higher_one_does_not(tmp_path):
    assert bench(prepare(tmp_path, counter(4)), "suite.json", "--out", "old").returncode == 0
    compared = ["--compare", "old", "--fail-if-worse", "--tolerance", "1e9", "--json"]
    for length, code, verdict in (3, 1, "worse"), (5, 0, "better"):
        done = bench(prepare(tmp_path, counter(length)), "suite.json", *compared)
        change = json.loads(done.stdout)["changes"][0]
        assert (done.returncode, change["figure"], change["verdict"]) == (code, "mean return", verdict)


@pytest.mark.slow
def test_a_cell_that_hangs_fails_at_its_limit(tmp_path):
    prepare(tmp_path, {"configs": {"gated": {"env": {"type": "envs:Gated"}}}, "timeout_s": 1})
    assert "did not finish within 1 s" in bench(tmp_path, "suite.json").stdout


@pytest.mark.ray
def test_cells_on_ray_give_the_local_results(tmp_path):
    prepare(tmp_path, {"configs": ["nes_demo"], "policies": ["random", "constant"], "episodes": 2})
    here, there = (
        json.loads(bench(tmp_path, "suite.json", "--json", *more).stdout) for more in ([], ["--ray", "local"])
    )
    assert [cell["measurement"]["digest"] for cell in there["cells"]] == [
        cell["measurement"]["digest"] for cell in here["cells"]
    ]


@pytest.mark.slow
def test_a_profile_names_the_simulator_each_wrapper_and_the_transport(tmp_path):
    parts = json.loads(bench(tmp_path, "--profile", "nes_demo", "--json").stdout)["parts"]
    names = ["simulator (libretro)", "frame_skip", "grayscale", "resize", "crop", "transport (process)"]
    assert [part["name"] for part in parts] == names
    assert all(part["ms"] > 0 for part in parts)


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "upgrade simdeck"), ('{"format": 1}', "is not the results"), ("[", "is not")],
)
def test_other_files_are_not_read_as_results(tmp_path, text, message):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(ConfigError, match=message):
        read_results(tmp_path)
