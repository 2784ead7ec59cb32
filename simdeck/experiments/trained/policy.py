"""A training run's folder as a policy."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
from gymnasium import Space

from simdeck.config import Config
from simdeck.config.run import OTHERS
from simdeck.core.step import Agent, Info
from simdeck.errors import ConfigError
from simdeck.experiments.trained.actors import TrainedBatchPolicy, TrainedPolicy
from simdeck.experiments.trained.checkpoints import Checkpoint, checkpoint_at, list_checkpoints
from simdeck.experiments.trained.history import History
from simdeck.experiments.trained.named_code import checked_options
from simdeck.experiments.trained.plan import require_same_spaces
from simdeck.experiments.trained.statistics import with_statistics
from simdeck.learners.base import Actor, BatchActor, Task, learner_class
from simdeck.policies import Policy
from simdeck.registry import Options


class TrainedOptions(Options):
    """The `run.policy_options` of a training folder."""

    checkpoint: Literal["last", "best"] = "last"
    """`best` is the one whose evaluation had the highest mean return, within any cost limit."""
    group: str | None = None
    """The one of `train.groups` whose policy plays. By default, each agent's own."""
    deterministic: bool | None = None
    """Take the best action, or else sample one. By default, as `train.eval.deterministic` was."""
    imports: tuple[str, ...] = ()
    """The modules and files whose classes it may use. A run adds those that its config names."""


class _Network:
    """A checkpoint's network, which is loaded once for all the agents that it plays."""

    def __init__(self, checkpoint: Checkpoint, imports: Sequence[str], group: str | None = None) -> None:
        self.checkpoint = checkpoint
        self._options = checked_options(checkpoint, imports)
        self._learner = learner_class(self._options)
        self.stochastic = self._options.declared()[1].stochastic
        self._actors: dict[str | None, Actor] = {}
        self._batch_actors: dict[tuple[str | None, bool], BatchActor | None] = {}
        if group and group not in (*self._options.groups, OTHERS):
            groups = ", ".join(self._options.groups) or "none"
            raise ConfigError(f"run.policy_options.group: there is no {group}; it was trained with {groups}")
        self._group = group

    def policy(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        deterministic: bool,
        block_rows: int = 1,
        agent: Agent = None,
    ) -> Policy:
        """With `block_rows`, a policy for that many rows at once, if the learner has one."""
        checkpoint = self.checkpoint
        if not deterministic and not self.stochastic:
            raise ConfigError(
                f"run.policy_options.deterministic: {self._options.algorithm} has no distribution to sample"
            )
        group = self._group or (self._options.group_of(agent) if self._options.groups else None)
        task = Task(
            self._options,
            observation_space,
            action_space,
            ignores_layout=checkpoint.ignores_layout,
            group=group,
        )
        require_same_spaces(
            checkpoint.description.spaces, task, f"run.policy: {checkpoint.folder.parents[1]}"
        )
        if block_rows > 1 and (group, deterministic) not in self._batch_actors:
            with checkpoint.reading() as folder:
                loaded = self._learner.load_batch_actor(task, folder, deterministic)
                self._batch_actors[group, deterministic] = loaded
        if block_rows > 1 and (actor := self._batch_actors[group, deterministic]):
            return TrainedBatchPolicy(task, actor, deterministic, block_rows)
        if group not in self._actors:
            with checkpoint.reading() as folder:
                self._actors[group] = self._learner.load_actor(task, folder)
        return TrainedPolicy(task, self._actors[group], deterministic)


class OwnCheckpoint:
    """The opponents `self` and `pool`, which play each episode with the run's last checkpoint, or with any.

    They sample their actions if they can.
    """

    _in_use: WeakValueDictionary[tuple[Path, int], _Network] = WeakValueDictionary()

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        folder: str,
        imports: Sequence[str],
        pool: bool,
    ) -> None:
        self._spaces = observation_space, action_space
        self._folder, self._imports, self._pool = Path(folder), imports, pool

    def reset(self, seed: int) -> None:
        checkpoint = checkpoint_at(self._folder, "train.opponents")
        if self._pool:
            kept = list_checkpoints(self._folder)
            checkpoint = kept[np.random.default_rng([seed, 1]).integers(len(kept))]
        key = checkpoint.folder, checkpoint.folder.stat().st_mtime_ns
        self._network = self._in_use[key] = self._in_use.get(key) or _Network(checkpoint, self._imports)
        self._policy = self._network.policy(*self._spaces, deterministic=not self._network.stochastic)
        self._policy.reset(seed)

    def act(self, observation: Any, info: Info) -> Any:
        return self._policy.act(observation, info)


def trained_policy(folder: Path, options: dict[str, Any]) -> Callable[..., Policy]:
    """What builds each agent's policy from its spaces. They share one network."""
    checkpoint, chosen = choose_checkpoint(folder, options)
    deterministic = (
        checkpoint.description.deterministic if chosen.deterministic is None else chosen.deterministic
    )
    return partial(_Network(checkpoint, chosen.imports, chosen.group).policy, deterministic=deterministic)


def with_trained_statistics(config: Config) -> Config:
    """If the one policy is a training folder, the config with its normalisers frozen as they were there."""
    folder = Path(str(config.run.policy))
    if not (folder.is_absolute() and folder.is_dir()):
        return config
    return with_statistics(config, choose_checkpoint(folder, config.run.policy_options)[0], frozen=True)


def choose_checkpoint(folder: Path, options: dict[str, Any]) -> tuple[Checkpoint, TrainedOptions]:
    """The checkpoint that a training folder's `run.policy_options` ask for, and those options."""
    try:
        chosen = TrainedOptions.parse(options)
    except ConfigError as error:
        raise ConfigError(
            "\n".join(f"run.policy_options.{line}" for line in str(error).splitlines())
        ) from None
    last = checkpoint_at(folder, "run.policy")
    if chosen.checkpoint == "last":
        return last, chosen
    best = History(folder).best()
    for checkpoint in list_checkpoints(folder):
        if best and checkpoint.steps == best["steps"]:
            return checkpoint, chosen
    raise ConfigError(f"run.policy_options.checkpoint: {folder} holds no checkpoint that was evaluated")
