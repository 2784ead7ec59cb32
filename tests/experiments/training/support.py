"""Settings that learn `Cue` in a second, and ways to read a run folder."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from simdeck import load_config
from simdeck.config import write_yaml
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.trained.plan import make_plan
from simdeck.experiments.training import train
from simdeck.learners.experience import Experience

ROOT = Path(__file__).parents[3]
EXAMPLE_LEARNER = ROOT / "examples" / "learner" / "cross_entropy.py"
QUICK = {
    ("simdeck", "ppo"): {"n_steps": 32, "batch_size": 32, "n_epochs": 4, "gamma": 0, "learning_rate": 0.01},
    ("sb3", "ppo"): {"n_steps": 32, "batch_size": 32, "n_epochs": 4, "gamma": 0, "learning_rate": 0.01},
    ("sb3", "dqn"): {"learning_starts": 16, "train_freq": 2, "gamma": 0, "learning_rate": 0.01},
    ("ding", "ppo"): {
        "collect": {"n_sample": 64, "discount_factor": 0.1},
        # Its own initialisation starts continuous actions at 1e-11, from where they take long to grow.
        "learn": {"batch_size": 32, "epoch_per_collect": 4, "learning_rate": 0.003, "ppo_param_init": False},
    },
    ("ding", "dqn"): {
        "discount_factor": 0.1,
        "collect": {"n_sample": 32},
        "learn": {"batch_size": 16, "update_per_collect": 8, "learning_rate": 0.003},
    },
}


def experiment(config, algorithm="ppo", library="sb3", steps=512, episodes=2):
    train = {"library": library, "algorithm": algorithm, "steps": steps, "threads": 1}
    train |= {
        "hyperparameters": QUICK[library, algorithm],
        "eval": {"episodes": episodes, "every": steps if episodes else None},
    }
    return {**config, "train": train}


def searching(config, steps=256, episodes=2):
    """The example's learner on 8 envs, which needs no torch. On `Cue`, a generation takes 64 steps."""
    train = {"library": "cross_entropy", "algorithm": "linear", "steps": steps}
    train["eval"] = {"episodes": episodes, "every": 10**6 if episodes else None}
    vector = {"num_envs": 8, "executor": "serial"}
    return {**config, "imports": [str(EXAMPLE_LEARNER)], "vector": vector, "train": train}


def points(folder, kind):
    lines = map(json.loads, (folder / "progress.jsonl").read_text().splitlines())
    return [point for point in lines if point["kind"] == kind]


def state_in(folder):
    """A checkpoint's tensors and numbers, read by the library's own means."""
    import torch

    if (folder / "weights-0.npz").exists():
        with np.load(folder / "weights-0.npz") as arrays:
            state = {name: torch.from_numpy(each) for name, each in arrays.items()}
        return {"policy": {name: each for name, each in state.items() if name.startswith("policy.")}, **state}
    if (folder / "model.zip").exists():
        from stable_baselines3.common.save_util import load_from_zip_file

        state = load_from_zip_file(folder / "model.zip")[1]
    else:
        state = torch.load(folder / "model.pth.tar")
    return {key: part["state"] if "optimizer" in key else part for key, part in state.items()}


def weights(run_folder):
    """Of the last checkpoint, as one vector."""
    import torch

    state = state_in(list_checkpoints(run_folder)[-1].folder)
    return torch.cat([each.flatten() for each in (state.get("policy") or state["model"]).values()])


@contextmanager
def opened_learner(config, folder):
    plan = make_plan(load_config(config))
    experience = Experience(plan.with_envs(), plan.task.input, lambda step: None)
    with (
        closing(experience),
        closing(plan.learner(plan.task, experience, lambda *scalar: None, folder, 0)) as learner,
    ):
        yield learner


def train_watching_weights(config, folder, overrides=()):
    """The summary, and whether the weights at the end differ from those before any update."""
    first = []

    def note_first(steps, remark):
        if not first:
            first.append(weights(folder))

    summary = train(config, overrides, out=folder, on_progress=note_first).summary
    last = weights(folder)
    assert last.isfinite().all()
    return summary, not last.equal(first[0])


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "simdeck", *map(str, arguments)],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=400,
    )


def saved(config, path):
    write_yaml(load_config(config).to_dict(), path)
    return path
