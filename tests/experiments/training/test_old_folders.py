"""Training folders that release 0.1 wrote play as they did, and resume.

Those in old/ are without their logs and pictures, and without the pickled settings in model.zip, which
simdeck never reads.
"""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from simdeck import load_config
from simdeck.config import write_yaml
from simdeck.core.images import declare_channels_first
from simdeck.experiments.run import run
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.training import train
from tests.experiments.training.support import experiment, weights
from tests.toys import Replay

pytestmark = pytest.mark.usefixtures("no_pictures")


@pytest.mark.parametrize(
    "name",
    [
        *(pytest.param(f"sb3_{each}", marks=pytest.mark.train) for each in ("ppo", "dqn")),
        *(pytest.param(f"ding_{each}", marks=pytest.mark.ding) for each in ("ppo", "dqn")),
    ],
)
def test_an_old_folder_plays_its_last_evaluation_again_and_resumes(tmp_path, name):
    folder = shutil.copytree(Path(__file__).with_name("old") / name, tmp_path / name)
    then, before = json.loads((folder / "summary.json").read_text()), weights(folder)
    played = run(folder, {"run.policy": str(folder), "run.episodes": 4}, out=tmp_path / "played")
    assert played.summary["returns"] == then["eval"]["returns"]
    assert train(folder, ["train.steps=576"], resume=True).summary["steps"] == 576
    assert 0 < (weights(folder) - before).abs().mean() < 0.1


class Deep(gymnasium.Wrapper):
    """Random images of 40 by 44 by 44, declared as channels first or not. An action earns its own value."""

    def __init__(self, declared):
        space = spaces.Box(0, 255, (40, 44, 44), np.uint8)
        space = declare_channels_first(space) if declared else space
        inner = Replay(space, action_space=spaces.Box(-1, 1, (1,), np.float32))
        super().__init__(gymnasium.wrappers.TimeLimit(inner, 4))

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, float(action[0]), *rest


def deep(declared):
    env = {"env": {"type": f"{__name__}:Deep", "declared": declared}}
    config = experiment(env, steps=8, episodes=0)
    config["train"]["hyperparameters"] = {"n_steps": 8, "batch_size": 8, "n_epochs": 1}
    return config


@pytest.mark.train
def test_a_checkpoint_whose_workers_lost_the_layout_plays_as_it_did_and_resumes(tmp_path):
    def returns(declared, out):
        return run(deep(declared), {"run.policy": str(folder), "run.episodes": 2}, out=out).summary["returns"]

    folder = train(deep(declared=False), out=tmp_path / "run").folder
    then = returns(False, tmp_path / "then")
    path = list_checkpoints(folder)[-1].folder / "checkpoint.json"
    kept = {
        key: json.loads(path.read_text())[key]
        for key in ("steps", "seconds", "to_evaluate", "train", "spaces")
    }
    path.write_text(json.dumps({"format": 1, "deterministic": True, "observation_normalisers": [], **kept}))
    write_yaml(
        load_config(deep(True), ["seed=0", "vector.executor=process"]).to_dict(), folder / "config.yaml"
    )
    assert returns(True, tmp_path / "now") == then
    train(folder, ["vector.executor=serial"], resume=True)
    assert returns(True, tmp_path / "after resuming") == then
    assert train(folder, ["train.steps=16"], resume=True).summary["steps"] == 16


@pytest.mark.train
def test_sb3_does_not_transpose_a_stack_that_is_deeper_than_it_is_wide(tmp_path):
    from stable_baselines3 import PPO

    train(deep(declared=False), out=tmp_path)
    assert PPO.load(list_checkpoints(tmp_path)[-1].folder / "model.zip").observation_space.shape == (
        44,
        40,
        44,
    )
