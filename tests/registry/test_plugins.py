"""A copy of the NES backend, installed as a plugin under another name, behaves as the built-in one does."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import simdeck
from simdeck import ConfigError
from simdeck.registry import Engine, EnvRecord, Requirements

PACKAGE = Path(simdeck.__file__).parent
ENTRY_POINTS = """
[simdeck.envs]
famicom = famicom.plugin:RECORD
broken = famicom.missing:RECORD
[simdeck.presets]
famicom = famicom.presets
"""
PLUGIN = """
from dataclasses import replace
from famicom import record

def fly():
    print("flown")

def faults():
    return ["The cartridge is dusty."]

RECORD = replace(record.RECORD, commands={"fly": "famicom.plugin:fly"}, doctor="famicom.plugin:faults")
"""
SHORT = ["env.max_steps=200", "run.episodes=2", "run.policy=scripted"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    copy = shutil.copytree(
        PACKAGE / "envs/nes", site / "famicom", ignore=shutil.ignore_patterns("__pycache__")
    )
    for file in copy.rglob("*.py"):
        file.write_text(file.read_text().replace("simdeck.envs.nes", "famicom"))
    (copy / "plugin.py").write_text(PLUGIN)
    (copy / "presets/suites").mkdir(parents=True)
    for name in "rom", "demo":
        text = (PACKAGE / f"presets/nes_{name}.yaml").read_text()
        (copy / f"presets/famicom_{name}.yaml").write_text(
            text.replace("nes_rom", "famicom_rom").replace("type: nes", "type: famicom")
        )
    (copy / "presets/suites/famicom_quick.yaml").write_text(
        "# One game.\nconfigs: {catch: famicom_demo}\nseeds: [0]\nepisodes: 1\n"
    )
    (installed := site / "famicom-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: famicom\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(ENTRY_POINTS)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=site,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return python


def rows(output, first):
    return [line.split()[1:] for line in output.splitlines() if line.split()[:1] == [first]]


@pytest.mark.slow
def test_list_doctor_and_commands_know_the_plugin_beside_a_broken_one(python):
    listed, doctor = python("-m", "simdeck", "list"), python("-m", "simdeck", "doctor")
    assert rows(listed, "famicom") == rows(listed, "nes") != []
    assert rows(listed, "famicom_demo") == rows(listed, "nes_demo") != []
    assert rows(listed, "famicom_quick") == [["One", "game."]]
    assert rows(doctor, "famicom") == rows(doctor, "nes") != []
    assert "The cartridge is dusty." in doctor
    assert rows(doctor, "broken")[0][:3] == ["cannot", "be", "loaded:"]
    assert python("-m", "simdeck", "fly") == "flown\n"


@pytest.mark.slow
def test_its_preset_passes_the_same_checks_and_plays_the_same_episodes_in_a_worker(python):
    checks = [python("-m", "simdeck", "check", preset, "--env") for preset in ("famicom_demo", "nes_demo")]
    assert checks[0].replace("famicom", "nes") == checks[1]
    copied = python("-m", "simdeck", "run", "famicom_demo", *SHORT, "vector.workers=1", "--json")
    built_in = python("-m", "simdeck", "run", "nes_demo", *SHORT, "--json")
    assert json.loads(copied)["digest"] == json.loads(built_in)["digest"]


@pytest.mark.slow
def test_its_preset_has_an_id_and_its_suite_runs(python):
    program = (
        "import gymnasium; print(gymnasium.make('simdeck:simdeck/famicom_demo-v0').unwrapped.__module__)"
    )
    assert python("-c", program) == "famicom.env\n"
    results = json.loads(python("-m", "simdeck", "bench", "famicom_quick", "env.max_steps=40", "--json"))
    assert [cell["status"] for cell in results["cells"]] == ["ok"]


def test_engines_count_without_declared_options():
    first, second = Engine(name="wind", envs_per_process=1, deterministic=False), Engine(name="calm")
    record = EnvRecord(target=dict, engines=(first, second))
    assert (record.engine({}), record.engine({"engine": "calm"})) == (first, second)
    with pytest.raises(ConfigError, match="there is no engine 'storm'; choose from wind, calm"):
        record.engine({"engine": "storm"})


def test_a_plugins_missing_extra_is_not_simdecks():
    assert "simdeck" not in Requirements(modules=("jsbsim",), extra="flight").problem()
    assert (
        'pip install "wings[flight]"'
        in Requirements(modules=("jsbsim",), extra="flight", distribution="wings").problem()
    )
