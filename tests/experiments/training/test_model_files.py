"""What a checkpoint's model file holds, and what reading it may do."""

import io
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from simdeck import ConfigError
from simdeck.experiments.run import run
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import experiment, weights
from tests.experiments.training.test_algorithms import training

pytestmark = pytest.mark.usefixtures("no_pictures")


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def replace_in_zip(path, name, data):
    with ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()} | {name: data}
    with ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)


@pytest.mark.parametrize(
    "library", [pytest.param("sb3", marks=pytest.mark.train), pytest.param("ding", marks=pytest.mark.ding)]
)
def test_playing_runs_no_code_from_the_model_file(tmp_path, library):
    import torch

    config, mark = experiment(config_of(), library=library, steps=64, episodes=0), tmp_path / "mark"
    (model,) = train(config, out=tmp_path / "run").folder.glob("checkpoints/*64/model.*")
    playing = {"run.policy": str(tmp_path / "run"), "run.episodes": 1}
    torch.save({"model": Touch(mark)}, pickled := io.BytesIO())
    if library == "sb3":
        from stable_baselines3.common.save_util import data_to_json

        replace_in_zip(model, "data", data_to_json({"policy_class": Touch(mark)}))
        assert run(config, playing, out=tmp_path / "settings").summary["complete"]
        replace_in_zip(model, "policy.pth", pickled.getvalue())
    else:
        model.write_bytes(pickled.getvalue())
    with pytest.raises(ConfigError, match="cannot be loaded"):
        run(config, playing, out=tmp_path / "weights")
    assert not mark.exists()


@pytest.mark.train
def test_a_class_from_a_file_loads_with_the_librarys_own_load(tmp_path):
    code = "from stable_baselines3.common.torch_layers import FlattenExtractor as F\nclass Mine(F): pass"
    (tmp_path / "mine.py").write_text(code)
    settings = {"n_steps": 32, "policy_kwargs": {"features_extractor_class": f"{tmp_path}/mine.py:Mine"}}
    train(training(config_of(), "ppo", settings, 64, episodes=0), out=tmp_path / "run")
    (model,) = tmp_path.glob("run/checkpoints/*64/model.zip")
    load = f"from stable_baselines3 import PPO; print(PPO.load({str(model)!r}).policy.features_extractor)"
    done = subprocess.run([sys.executable, "-c", load], capture_output=True, text=True, timeout=120)
    assert done.stdout.startswith("Mine("), done.stderr


@pytest.mark.train
def test_ars_learns_from_the_wrappers_rewards(tmp_path):
    def learnt(factor):
        env = config_of(wrappers=[{"scale_reward": {"factor": factor}}])
        settings = {"policy": "LinearPolicy", "n_delta": 4}
        return weights(
            train(training(env, "ars", settings, 8, episodes=0), out=tmp_path / str(factor)).folder
        )

    rewarded = learnt(1)
    assert rewarded.any()
    assert learnt(-1).allclose(-rewarded)
