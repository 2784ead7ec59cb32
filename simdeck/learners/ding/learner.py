"""DI-engine's DQN and PPO, with its collector, learner and replay buffer."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ding.envs import BaseEnvTimestep
from ding.rl_utils import get_epsilon_greedy_fn
from ding.utils import set_pkg_seed
from ding.worker import AdvancedReplayBuffer, BaseLearner, SampleSerialCollector
from gymnasium import spaces

from simdeck.errors import ConfigError
from simdeck.integrations.tensors import usable_device
from simdeck.learners.base import Actor, Task, check_actions, check_memory
from simdeck.learners.ding.config import POLICIES, check_names, policy_config
from simdeck.learners.experience import Experience

MODEL = "model.pth.tar"
_TEXT_LOGS = ("learner_logger", "collector_logger", "buffer_logger")
_VALUE_MOMENTS = ("_mean", "_var", "_count")


class Learner:
    package = "di-engine"
    check_names = staticmethod(check_names)

    def __init__(self, task: Task, experience: Experience, writer: Any, folder: Path, seed: int) -> None:
        self._steps = task.options.steps
        self._experience = experience
        cuda = usable_device(task.options.device).type == "cuda"
        set_pkg_seed(seed, use_cuda=cuda)
        self._policy = _policy(task, ["learn", "collect"], cuda=cuda)
        config = self._config = self._policy.cfg
        for name in _TEXT_LOGS:  # Their tables go to files, and not over the progress bar.
            logging.getLogger(name).propagate = False
        del config.learn.learner.hook["save_ckpt_after_iter"]
        # DI-engine puts `./` before this path, and closes any writer that it is given.
        outputs = {"exp_name": os.path.relpath(folder), "tb_logger": _KeptOpen(writer)}
        self._learner = BaseLearner(config.learn.learner, self._policy.learn_mode, **outputs)
        manager = _Manager(experience, seed)
        self._collector = SampleSerialCollector(
            config.collect.collector, manager, self._policy.collect_mode, **outputs
        )
        self._buffer = (
            None if config.on_policy else AdvancedReplayBuffer(config.other.replay_buffer, **outputs)
        )

    @staticmethod
    def check(task: Task) -> None:
        check_actions(task, ())
        if isinstance(task.network_input().space, spaces.Dict):
            raise ConfigError(
                "ding's networks take one image or one vector, and this env has an image with other parts; "
                "keep one with the wrapper select_keys, or set train.library=sb3"
            )
        if task.network_input().space.shape == (1,):
            raise ConfigError("ding's batches lose an observation of one number; add the wrapper frame_stack")
        device = usable_device(task.options.device)
        if device.type not in ("cpu", "cuda") or device.index:
            raise ConfigError("train.device: ding uses the CPU or the first GPU; set CUDA_VISIBLE_DEVICES")
        config = _policy(task, ["learn"], cuda=False).cfg
        option, held = "collect.n_sample", config.collect.n_sample
        if not config.on_policy:
            option, held = (
                "other.replay_buffer.replay_buffer_size",
                config.other.replay_buffer.replay_buffer_size,
            )
        if held < config.learn.batch_size:
            raise ConfigError(
                f"train.hyperparameters.{option}: less than learn.batch_size, so nothing is learnt"
            )
        check_memory(task, min(held, task.options.steps), option)

    def learn(self, between_updates: Callable[[], None]) -> None:
        while self._experience.steps < self._steps:
            between_updates()
            if self._buffer is None:
                samples = self._collector.collect(train_iter=self._learner.train_iter)
                self._learner.train(samples, self._experience.steps)
            else:
                self._replay(self._buffer)

    def save(self, folder: Path) -> None:
        state = self._policy.learn_mode.state_dict() | {"last_iter": self._learner.train_iter}
        # DI-engine's own checkpoints lack these, without which a resumed PPO misreads its values.
        if moments := getattr(self._policy, "_running_mean_std", None):
            state["value_moments"] = [float(getattr(moments, name)) for name in _VALUE_MOMENTS]
        if schedule := getattr(self._policy, "_lr_scheduler", None):
            state["schedule"] = schedule.state_dict()
        torch.save(state, folder / MODEL)

    def load(self, folder: Path, steps: int) -> None:
        state = _state(folder)
        self._policy.learn_mode.load_state_dict(state)
        self._learner.last_iter.update(state["last_iter"])
        self._collector.envstep = steps
        for name, value in zip(_VALUE_MOMENTS, state.get("value_moments", ()), strict=False):
            setattr(self._policy._running_mean_std, name, value)
        if "schedule" in state:
            self._policy._lr_scheduler.load_state_dict(state["schedule"])

    def close(self) -> None:
        if self._buffer is not None:
            self._buffer.close()
        for logger in map(logging.getLogger, _TEXT_LOGS):  # Or a later run would write to this folder too.
            for handler in list(logger.handlers):
                logger.removeHandler(handler)
                handler.close()

    @staticmethod
    def load_actor(task: Task, folder: Path) -> Actor:
        policy = _policy(task, ["collect", "eval"], cuda=False)
        policy.eval_mode.load_state_dict(_state(folder))

        def act(observation: Any, best: bool) -> Any:
            output = (policy.eval_mode if best else policy.collect_mode).forward({0: observation})
            return output[0]["action"].numpy().reshape(task.action_space.shape)

        return act

    def _replay(self, buffer: Any) -> None:
        learner, config = self._learner, self._config
        epsilon = _exploration(config)(self._experience.steps)
        samples = self._collector.collect(train_iter=learner.train_iter, policy_kwargs={"eps": epsilon})
        buffer.push(samples, cur_collector_envstep=self._experience.steps)
        for _ in range(config.learn.update_per_collect):
            if (batch := buffer.sample(config.learn.batch_size, learner.train_iter)) is None:
                return
            learner.train(batch, self._experience.steps)
            if config.priority:
                buffer.update(learner.priority_info)


class _Manager:
    """What DI-engine's collector needs of an env manager. Its own managers end the run when an env dies."""

    def __init__(self, experience: Experience, seed: int) -> None:
        self._experience = experience
        self._seed = seed
        self._observations: Any = None
        self.env_num = experience.count

    def launch(self) -> None:
        self._observations, _ = self._experience.reset(self._seed)

    @property
    def ready_obs(self) -> dict[int, Any]:
        return {int(row): self._observations[row].copy() for row in np.flatnonzero(self._experience.live)}

    def step(self, actions: dict[int, Any]) -> dict[int, Any]:
        space = self._experience.action_space
        batch = np.zeros((self.env_num, *(space.shape or ())), space.dtype)
        for row, action in actions.items():
            batch[row] = action.reshape(space.shape)
        tallies = self._experience.tallies
        before = {row: tallies[row].raw_return for row in actions}
        step = self._experience.step(batch)
        self._observations = step.observations
        timesteps = {}
        for row in actions:
            done = row in step.last_observations
            observation = step.last_observations[row] if done else step.observations[row]
            info = {"eval_episode_return": step.games[row][0] if row in step.games else before[row]}
            reward = np.array([step.rewards[row]], np.float32)
            timesteps[row] = BaseEnvTimestep(observation.copy(), reward, done, info)
        return timesteps

    def close(self) -> None:
        pass


class _KeptOpen:
    def __init__(self, writer: Any) -> None:
        self.add_scalar = writer.add_scalar
        self.add_histogram = writer.add_histogram

    def flush(self) -> None:
        pass

    close = flush


def _policy(task: Task, modes: list[str], *, cuda: bool) -> Any:
    config = policy_config(task, cuda=cuda)
    try:
        if task.options.algorithm == "dqn":
            _exploration(config)(0)
        return POLICIES[task.options.algorithm](config, enable_field=modes)
    except (
        AssertionError,
        KeyError,
        IndexError,
        ArithmeticError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ConfigError(f"train.hyperparameters: DI-engine refused them: {error!r}") from error


def _exploration(config: Any) -> Any:
    eps = config.other.eps
    return get_epsilon_greedy_fn(eps.start, eps.end, eps.decay, eps.type)


def _state(folder: Path) -> Any:
    return torch.load(folder / MODEL, map_location="cpu", weights_only=True)
