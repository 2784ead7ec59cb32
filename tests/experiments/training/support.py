"""Settings that learn `Cue` in a second, and ways to read a run folder."""

import json
import subprocess
import sys
from pathlib import Path

from simdeck import load_config
from simdeck.config import write_yaml
from simdeck.experiments.training.checkpoints import list_checkpoints

ROOT = Path(__file__).parents[3]
QUICK = {
    ("sb3", "ppo"): {"n_steps": 32, "batch_size": 32, "n_epochs": 4, "gamma": 0, "learning_rate": 0.01},
    ("sb3", "dqn"): {"learning_starts": 16, "train_freq": 2, "gamma": 0, "learning_rate": 0.01},
    ("ding", "ppo"): {
        "collect": {"n_sample": 64, "discount_factor": 0.1},
        "learn": {"batch_size": 32, "epoch_per_collect": 4, "learning_rate": 0.003},
    },
    ("ding", "dqn"): {
        "discount_factor": 0.1,
        "collect": {"n_sample": 32},
        "learn": {"batch_size": 16, "update_per_collect": 8, "learning_rate": 0.003},
    },
}


def experiment(config, algorithm="ppo", library="sb3", steps=512, episodes=2):
    train = {"library": library, "algorithm": algorithm, "steps": steps, "threads": 1}
    train |= {"hyperparameters": QUICK[library, algorithm], "eval": {"episodes": episodes, "every": steps}}
    return {**config, "train": train}


def points(folder, kind):
    lines = map(json.loads, (folder / "progress.jsonl").read_text().splitlines())
    return [point for point in lines if point["kind"] == kind]


def weights(folder):
    """Of the last checkpoint, as one vector, read by the library's own means."""
    import torch

    checkpoint = list_checkpoints(folder)[-1].folder
    if (checkpoint / "model.zip").exists():
        from stable_baselines3.common.save_util import load_from_zip_file

        state = load_from_zip_file(checkpoint / "model.zip")[1]["policy"]
    else:
        state = torch.load(checkpoint / "model.pth.tar")["model"]
    return torch.cat([each.flatten() for each in state.values()])


def train_watching_weights(config, folder, overrides=()):
    """The summary, and whether the weights at the end differ from those before any update."""
    from simdeck.experiments.training import train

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
