"""A trained network plays many rows in one call, and each as it would alone."""

import numpy as np
import pytest

from simdeck.core.infos import ColumnInfos
from simdeck.experiments.run import run
from simdeck.experiments.trained.policy import trained_policy
from simdeck.experiments.training import train
from tests.experiments.training.envs import ACTIONS, OBSERVATIONS, config_of
from tests.experiments.training.support import QUICK

pytestmark = pytest.mark.train


def briefly(config, algorithm, folder, library="sb3"):
    lesson = {
        "library": library,
        "algorithm": algorithm,
        "steps": 64,
        "hyperparameters": QUICK["sb3", "ppo"],
        "eval": {"episodes": 0},
    }
    return train(config | {"train": lesson}, out=folder).folder


@pytest.mark.parametrize(
    ("library", "algorithm", "deterministic"),
    [("sb3", "ppo", True), ("sb3", "ppo", False), ("sb3", "recurrent_ppo", False), ("simdeck", "ppo", False)],
)
def test_an_episode_does_not_depend_on_how_many_rows_the_network_gets(
    library, algorithm, deterministic, tmp_path
):
    config = {"extends": "metadrive_fast", "env": {"max_steps": 12, "num_scenarios": 5}}
    played = {"run.policy": str(briefly(config, algorithm, tmp_path / "agent", library)), "run.episodes": 70}
    played["run.policy_options.deterministic"] = deterministic
    ways = [{"vector.num_envs": count, "vector.executor": "serial"} for count in (3, 70)]
    digests = {
        run(config, played | way, out=tmp_path / str(n)).summary["digest"] for n, way in enumerate(ways)
    }
    assert len(digests) == 1


@pytest.mark.parametrize("does", ["discrete", "wide", "multi", "binary"])
def test_samples_in_a_batch_are_distributed_as_the_librarys_own(does, tmp_path):
    build = trained_policy(briefly(config_of(does=does), "ppo", tmp_path / "agent"), {"deterministic": False})
    spaces, count, seen = (OBSERVATIONS["vector"], ACTIONS[does]), 1500, np.float32([0.3, 1])
    one, many = build(*spaces), build(*spaces, block_rows=64)
    one.reset(0)
    many.prepare(count)
    many.reset_rows(np.arange(count), range(count))
    theirs = np.array([one.act(seen, {}) for _ in range(count)])
    ours = many.act_rows(np.arange(count), np.array([seen] * count), ColumnInfos(count, {}))
    error = 4 * theirs.std(axis=0) * np.sqrt(2 / count)
    assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < error).all()
    assert (np.abs(ours.std(axis=0) - theirs.std(axis=0)) < error).all()
