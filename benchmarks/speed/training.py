"""What `simdeck train` adds to Stable-Baselines3's PPO, in CPU time on one thread. Needs the extra `train`.

128 native MetaDrive envs, rollouts of 32 steps, 4 epochs in batches of 1,024. "PPO alone" is the library
with its defaults on a `VecEnv` that does nothing, with the same spaces. "The envs alone" is `make_vec`
under actions like the untrained policy's. The learning rate is 0, since a car that learns to drive wakes the
traffic and costs its env more. The contenders take one rollout and update each, in turn.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.timing import Figure, interleave
from simdeck import load_config, make_vec
from simdeck.experiments.trained.plan import make_plan
from simdeck.experiments.training.games import GameMeans
from simdeck.learners import Experience

ENVS, ROLLOUT = 128, 32
STEPS = ENVS * ROLLOUT
PPO_ARGUMENTS = {"n_steps": ROLLOUT, "batch_size": 1024, "n_epochs": 4, "learning_rate": 0.0}
CONFIG = {
    "extends": "metadrive_fast",
    "seed": 0,
    "env": {"num_scenarios": 16},
    "vector": {"num_envs": ENVS, "executor": "serial"},
    "train": {"library": "sb3", "steps": STEPS, "threads": 1, "hyperparameters": PPO_ARGUMENTS},
}


def measure(rounds: int = 11) -> Iterator[Figure]:
    if find_spec("stable_baselines3") is None:
        print("  skipped: it needs the extra `train`")
        return
    plan = make_plan(load_config(CONFIG))
    games = GameMeans((), plan.config.record.declared_measures)
    experience = Experience(plan.config, plan.task.input, games.add)
    with closing(experience), make_vec(CONFIG, ["vector.autoreset=same_step"]) as envs:
        learner = plan.learner(plan.task, experience, lambda *scalar: None, Path(), 0)
        alone, random = ppo_alone(plan.task), np.random.default_rng(0)
        learner.close()  # It has set torch's defaults for itself, and its peer must not share them.
        envs.reset(seed=0)

        def with_simdeck() -> None:
            options = plan.task.options.model_copy(update={"steps": experience.steps + STEPS})
            learner.task = replace(plan.task, options=options)
            with torch_settings(validate=False):
                learner.learn(lambda: None)

        def step_envs() -> None:
            for actions in random.normal(size=(ROLLOUT, *envs.action_space.shape)).clip(-1, 1):
                envs.step(actions.astype(np.float32))

        def learn_alone() -> None:
            with torch_settings(validate=True):
                alone.learn(STEPS, reset_num_timesteps=False)

        contenders = {"simdeck": with_simdeck, "ppo": learn_alone, "envs": step_envs}
        seconds = interleave(contenders, rounds, time.process_time)
    yield Figure("Stable-Baselines3's PPO alone", STEPS / seconds["ppo"], "steps/s")
    yield Figure("the envs alone", STEPS / seconds["envs"], "steps/s")
    yield Figure("simdeck's PPO on those envs", STEPS / seconds["simdeck"], "steps/s")
    share = seconds["simdeck"] / (seconds["ppo"] + seconds["envs"])
    yield Figure("its time, over that of PPO alone plus the envs alone", share, at_most=1.05)


def torch_settings(*, validate: bool):
    import torch

    from simdeck.learners.torch_learner import torch_threads

    torch.distributions.Distribution.set_default_validate_args(validate)
    return torch_threads(1)


def ppo_alone(task):
    from stable_baselines3 import PPO

    from simdeck.learners.sb3.envs import SpacesOnly

    class Idle(SpacesOnly):
        observations = np.random.default_rng(0).random((ENVS, *task.input.space.shape), np.float32)

        def reset(self):
            return self.observations

        def step(self, actions):
            return self.observations, np.zeros(ENVS, np.float32), np.zeros(ENVS, bool), [{}] * ENVS

    return PPO("MlpPolicy", Idle(task), device="cpu", **PPO_ARGUMENTS)
