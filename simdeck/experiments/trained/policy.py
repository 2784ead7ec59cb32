"""A training run's folder as a policy."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium import Space

from simdeck.config import Config
from simdeck.config.train import TrainOptions
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.experiments.trained.checkpoints import Checkpoint, list_checkpoints, reading
from simdeck.experiments.trained.history import History
from simdeck.experiments.trained.plan import require_same_spaces
from simdeck.learners.base import Actor, Task, learner_type, torch_threads
from simdeck.learners.experience import env_actions
from simdeck.registry import Options


class TrainedOptions(Options):
    checkpoint: Literal["last", "best"] = "last"
    """`best` is the one whose evaluation had the highest mean return."""
    deterministic: bool | None = None
    """Take the best action, or have PPO sample its actions. By default, as `train.eval.deterministic` was."""


class TrainedPolicy:
    def __init__(self, task: Task, actor: Actor, deterministic: bool) -> None:
        self._input = task.network_input()
        self._action_space = task.action_space
        self._actor = actor
        self._deterministic = deterministic
        self._random = np.random.default_rng(0)

    def reset(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, observation: Any, info: Info) -> Any:
        import torch

        with ExitStack() as restore:
            # One observation gains nothing from more threads, and on a busy machine they wait for each other.
            restore.enter_context(torch_threads(1))
            if not self._deterministic:
                # The libraries sample from torch's global stream, which other episodes and training share.
                restore.enter_context(torch.random.fork_rng(devices=[]))
                torch.default_generator.manual_seed(int(self._random.integers(2**31)))
            action = self._actor(self._input.one(observation), self._deterministic)
        return env_actions(self._action_space, action)[()]


def trained_policy(
    folder: Path, options: dict[str, Any]
) -> Callable[[Space[Any], Space[Any]], TrainedPolicy]:
    """What builds each agent's policy. They share one network."""
    checkpoint, chosen = _choose(folder, options)
    facts = checkpoint.facts()
    train = TrainOptions.parse(facts["train"])
    deterministic = facts["deterministic"] if chosen.deterministic is None else chosen.deterministic
    if train.algorithm == "dqn" and not deterministic:
        raise ConfigError("run.policy_options.deterministic: dqn has no distribution to sample")
    learner = learner_type(train.library)
    actors: list[Actor] = []

    def build(observation_space: Space[Any], action_space: Space[Any]) -> TrainedPolicy:
        import torch

        task = Task(train, observation_space, action_space)
        require_same_spaces(facts["spaces"], task, f"run.policy: {folder}")
        if not actors:
            with reading(checkpoint), torch_threads(1), torch.random.fork_rng(devices=[]):
                actors.append(learner.load_actor(task, checkpoint.folder))
        return TrainedPolicy(task, actors[0], deterministic)

    return build


def with_trained_statistics(config: Config) -> Config:
    """If the policy is a training run's, the config with its normalisers frozen as they were there."""
    folder = Path(config.run.policy)
    if not (folder.is_absolute() and folder.is_dir()):
        return config
    return _choose(folder, config.run.policy_options)[0].with_statistics(config, frozen=True)


def _choose(folder: Path, options: dict[str, Any]) -> tuple[Checkpoint, TrainedOptions]:
    try:
        chosen = TrainedOptions.parse(options)
    except ConfigError as error:
        raise ConfigError(
            "\n".join(f"run.policy_options.{line}" for line in str(error).splitlines())
        ) from None
    found = list_checkpoints(folder)
    if not found:
        raise ConfigError(
            f"run.policy: {folder} holds no checkpoint; give a folder that `simdeck train` wrote"
        )
    if chosen.checkpoint == "best":
        best = History(folder).best()
        if not (found := [each for each in found if best and each.steps == best["steps"]]):
            raise ConfigError(
                f"run.policy_options.checkpoint: {folder} holds no checkpoint that was evaluated"
            )
    return found[-1], chosen
