"""Each example runs as its first lines say, only for less long."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from simdeck.experiments.training import train
from tests.envs.metadrive.scenes import busy_scene, save
from tests.experiments.training.support import ROOT, command, train_watching_weights
from tests.shipped import COMPLETIONS

EXAMPLES = ROOT / "examples"


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.train
def test_the_plugin_installs_conforms_and_trains(tmp_path, monkeypatch):
    source, site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "plugin"), tmp_path / "site"
    python(
        "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", site, source
    )
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    python("-c", "from simdeck.testing import check_env; check_env('corridor')")
    done = command("train", source / "corridor.yaml", "--json", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["eval"]["returns"] == [1] * 10  # Raw, so without the cost.
    step = "import sys, simdeck; env = simdeck.make(sys.argv[1]); env.reset(); print(env.step(0)[1])"
    assert python("-c", step, source / "corridor.yaml") == "-0.05\n"


@pytest.mark.train
def test_the_torch_loop_runs():
    assert re.fullmatch(r"update 16: mean score \d+\.\d\n", python(EXAMPLES / "torch_loop.py", "16"))


@pytest.mark.ding
def test_di_drives_experiment_trains_on_metadrive(tmp_path):
    sizes = {"collect.n_sample": 8, "learn.batch_size": 4, "learn.update_per_collect": 2}
    brief = {f"train.hyperparameters.{key}": value for key, value in sizes.items()}
    brief |= {"vector.num_envs": 1, "train.steps": 16, "train.threads": 1, "train.eval.episodes": 1}
    brief |= {"env.max_steps": 5}
    summary, changed = train_watching_weights(EXAMPLES / "didrive_macro_dqn.yaml", tmp_path, brief)
    assert changed
    assert summary["eval"]["engine"] == "metadrive"


@pytest.mark.train
@pytest.mark.parametrize("file", sorted(ROOT.glob("configs/train_*.yaml")), ids=lambda file: file.stem)
def test_each_training_config_starts(tmp_path, file):
    def stop(steps, remark):
        raise InterruptedError

    overrides = ["vector.num_envs=1", "train.eval=!replace {episodes: 0}", *COMPLETIONS.get(file.name, [])]
    if file.stem == "train_scenarios":
        save(tmp_path / "scenes", busy_scene())
        overrides.append(f"env.data_directory={tmp_path / 'scenes'}")
    with pytest.raises(InterruptedError):
        train(file, overrides, out=tmp_path / "out", on_progress=stop)
