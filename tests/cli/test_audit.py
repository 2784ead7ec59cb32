import pytest

from simdeck.cli import main

STRANGER = """
extends: carla_demo
imports: [marker.py]
runtime: ./python
env: {engine: launch, server: {binary: /opt/game}, reward: rewards.shaped, log_dir: "${SECRET}"}
wrappers: [inherit, grayscale, other.Wrapper]
vector: {overrides: [[env.reward=second:reward]]}
run: {policy: runs/theirs}
"""


def audit(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["audit", *arguments])
    assert ended.value.code == 0
    return capsys.readouterr().out


def test_audit_lists_what_would_run_and_runs_none_of_it(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    (tmp_path / "marker.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "theirs.yaml").write_text(STRANGER)
    output = audit(capsys, str(tmp_path / "theirs.yaml"))
    listed = {line.split(": ")[1] for line in output.partition("What it would do:\n")[2].splitlines()}
    assert {key for key in listed if not key.startswith("wrappers")} == {
        *("imports.0", "runtime.python", "env.server.binary", "env.reward", "env.log_dir"),
        *("vector.overrides.0.0", "run.policy"),
    }
    assert "'other.Wrapper'" in output
    assert "hunter2" not in output
    assert not (tmp_path / "ran").exists()


def test_a_preset_runs_nothing(capsys):
    assert "It runs nothing but simdeck" in audit(capsys, "nes_demo", "run.policy=scripted")
    assert "may import this" in audit(capsys, "gymnasium", "env.id=their_module:Env-v0")
