"""Searches PPO's hyperparameters with Optuna, and stops the trials that fall behind. It needs `optuna`.

    python examples/optuna_search.py --trials 20

Each trial is a training folder under runs/search, so `simdeck report runs/search/*` compares them.
"""

import argparse
from pathlib import Path

import optuna

from simdeck.experiments.training import train

CONFIG = {
    "env": {"type": "gymnasium", "id": "CartPole-v1"},
    "vector": {"num_envs": 8, "executor": "serial"},
    "train": {"hyperparameters": {"n_steps": 64, "batch_size": 256}},
}


def search(trials, steps, out):
    def objective(trial):
        def prune_if_behind(point):
            if point["kind"] == "eval" and point["steps"]:
                trial.report(point["mean_return"], point["steps"])
                if trial.should_prune():
                    raise optuna.TrialPruned

        overrides = {
            "train.steps": steps,
            "train.hyperparameters.learning_rate": trial.suggest_float("learning_rate", 1e-5, 1e-2, log=True),
            "train.hyperparameters.gae_lambda": trial.suggest_float("gae_lambda", 0.8, 1.0),
            "train.callbacks": [prune_if_behind],
        }
        return train(CONFIG, overrides, out=out / f"trial-{trial.number}").summary["eval"]["mean_return"]

    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(n_startup_trials=3)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, n_trials=trials)
    return study


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--steps", type=int, default=20_480)
    parser.add_argument("--out", type=Path, default=Path("runs/search"))
    print(search(**vars(parser.parse_args())).best_params)
