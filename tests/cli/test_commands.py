"""The real command, in a process of its own where that matters."""

import json
import re
import signal
import subprocess
import sys
import time

import pytest

from simdeck import load_config
from simdeck.cli import main

COMMAND = [sys.executable, "-m", "simdeck"]
CART_POLE = ["gymnasium", "env.id=CartPole-v1"]
NOISY = """\
import os, gymnasium
def build():
    print("from Python")
    os.system("echo from a child")
    return gymnasium.make("CartPole-v1")
"""


@pytest.fixture
def simdeck(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        return ended.value.code, *capfd.readouterr()

    return call


def test_json_prints_only_the_summary_whatever_the_env_prints(tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY)
    arguments = ["run", "gymnasium", "env.type=noisy:build", "--json", "run.episodes=2", "--out", "a b"]
    done = subprocess.run(COMMAND + arguments, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert json.loads(done.stdout) == json.loads((tmp_path / "a b" / "summary.json").read_text())
    assert "from a child" in done.stderr


def test_ctrl_c_exits_with_130_and_keeps_the_finished_episodes(tmp_path):
    arguments = ["run", *CART_POLE, "run.episodes=1e7", "--out", "."]
    with subprocess.Popen(COMMAND + arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            episodes, deadline = tmp_path / "episodes.jsonl", time.monotonic() + 120
            while not (episodes.exists() and episodes.stat().st_size) and time.monotonic() < deadline:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors, "finished episodes are in" in errors) == (
        130,
        False,
        True,
    )
    assert json.loads((tmp_path / "summary.json").read_text())["episodes"] == episodes.read_text().count("\n")


def test_importing_simdeck_and_validating_load_no_simulator_or_heavy_library():
    heavy = "cv2 numba torch carla metadrive panda3d stable_retro nes_py s2clientprotocol ray matplotlib"
    code = f"""
import random, signal, sys
state = random.getstate(), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
import simdeck
for preset in ("nes_demo", "md_macro", "carla_demo", "sc2_demo"):
    simdeck.load_config(preset)
assert state == (random.getstate(), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
print(sorted(set({heavy.split()}) & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120) == "[]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.yaml"], "there is no file missing.yaml"),
        (["run", *CART_POLE, "wrappers=[grayscale]"], "grayscale"),
        (["run", *CART_POLE, "run.policy=nowhere:act"], "nowhere"),
        (["check", *CART_POLE, "run.episodes=[bold]"], "run.episodes=[bold]"),
        (["check", "nes_demo", "vector.overrides=[[env.foo=1]]"], "vector.overrides.0"),
        (["show"], "CONFIG"),
    ],
)
def test_bad_input_exits_with_2_and_no_traceback(simdeck, arguments, message):
    code, out, errors = simdeck(*arguments)
    assert (code, out, "Traceback" in errors) == (2, "", False)
    assert message in errors


def test_show_prints_a_config_that_loads_with_each_origin(simdeck, tmp_path):
    (tmp_path / "exp.yaml").write_text("extends: nes_demo\nrun:\n  episodes: 3\n")
    _, out, _ = simdeck("show", "exp.yaml", "seed=4")
    origins = {line.split()[0]: line.partition("# ")[2] for line in reversed(out.splitlines())}
    assert (origins["episodes:"], origins["seed:"], origins["core:"]) == (
        "exp.yaml:3",
        "override seed=4",
        "default",
    )
    assert origins["skip:"].startswith("preset nes_")
    (tmp_path / "shown.yaml").write_text(out)
    assert load_config("shown.yaml") == load_config("exp.yaml", ["seed=4"])


def test_check_fails_an_env_that_breaks_a_promise(simdeck):
    code, out, _ = simdeck("check", "gymnasium", "env.type=tests.test_testing:Lenient", "--env")
    assert code == 1
    assert "FAIL an action outside the space" in out
    assert simdeck("check", "gymnasium", "env.type=tests.toys:Counter", "--env")[0] == 0


def test_list_schema_and_doctor_cover_every_backend(simdeck):
    for command in ("list", "schema", "doctor"):
        code, out, _ = simdeck(command)
        assert code == 0
        assert all(name in out for name in ("nes", "md_macro", "carla_multi", "sc2_multi"))


def test_list_groups_the_presets_and_says_what_each_lacks(simdeck, monkeypatch):
    monkeypatch.setattr(
        "simdeck.registry.records.find_spec", lambda module: None if module == "metadrive" else module
    )
    rows = [re.split(r"\s{2,}", line.strip())[:2] for line in simdeck("list")[1].splitlines()]
    group = rows.index(["md_macro:"])
    assert rows[group + 1 : group + 3] == [["md_macro", "extra metadrive"], ["md_macro_fast", "nothing"]]
    assert ["sc2_move_to_beacon", "StarCraft II"] in rows
