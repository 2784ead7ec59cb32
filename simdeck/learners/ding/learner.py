"""The learner for DI-engine's PPO, DQN and SAC."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ding.envs import BaseEnvTimestep
from ding.rl_utils import get_epsilon_greedy_fn
from ding.utils import set_pkg_seed
from ding.worker import AdvancedReplayBuffer, BaseLearner, SampleSerialCollector
from gymnasium import spaces

from simdeck.config.train import TrainOptions
from simdeck.core.checks import finite_number
from simdeck.core.masks import Masks
from simdeck.errors import ConfigError
from simdeck.integrations.ding import bootstrapping
from simdeck.integrations.old_gym import TIME_LIMIT
from simdeck.integrations.tensors import usable_device
from simdeck.learners.base import Actor, ActorState, ScalarLog, Task
from simdeck.learners.checks import check_memory, check_network_actions
from simdeck.learners.ding.config import POLICIES, check_names, policy_config
from simdeck.learners.ding.masking import MASKED_MODELS, with_mask
from simdeck.learners.experience import Experience
from simdeck.learners.replay import load_arrays, save_arrays
from simdeck.learners.torch_learner import TorchLearner, apart_from_training, arrays_of, seeded

MODEL = "model.pth.tar"
_TEXT_LOGS = ("learner_logger", "collector_logger", "buffer_logger")
_TENSORS = ("obs", "next_obs", "action", "reward")
_PLAIN_NUMBERS = ("done", "collect_iter", "priority", "value_gamma")
_VALUE_MOMENTS = ("_mean", "_var", "_count")


class DingLearner(TorchLearner):
    """Runs DI-engine's policy, collector, learner and replay buffer over simdeck's envs."""

    def build(self) -> None:
        task, cuda = self.task, self.device.type == "cuda"
        set_pkg_seed(self.seed, use_cuda=cuda)
        self._policy = _policy(task, ["learn", "collect"], cuda=cuda)
        config = self._config = self._policy.cfg
        for name in _TEXT_LOGS:  # Their tables go to files, and not over the progress bar.
            logging.getLogger(name).propagate = False
        del config.learn.learner.hook["save_ckpt_after_iter"]
        # DI-engine puts `./` before this path.
        outputs = {"exp_name": os.path.relpath(self.folder), "tb_logger": _Writer(self.log)}
        self._learner = BaseLearner(config.learn.learner, self._policy.learn_mode, **outputs)
        manager = _Manager(task, self.experience, self.seed)
        self._collector = SampleSerialCollector(
            config.collect.collector, manager, bootstrapping(self._policy), **outputs
        )
        self._buffer = (
            None if config.on_policy else AdvancedReplayBuffer(config.other.replay_buffer, **outputs)
        )

    @classmethod
    def check_options(cls, options: TrainOptions) -> None:
        device = usable_device(options.device)
        if device.type not in ("cpu", "cuda") or device.index:
            raise ConfigError("train.device: ding uses the CPU or the first GPU; set CUDA_VISIBLE_DEVICES")
        check_names(options)

    @classmethod
    def check(cls, task: Task) -> None:
        check_network_actions(task)
        if isinstance(task.input.space, spaces.Dict):
            raise ConfigError(
                "ding's networks take one image or one vector, and this env has an image with other parts; "
                "keep one with the wrapper select_keys, or set train.library=sb3"
            )
        if task.input.space.shape == (1,):
            raise ConfigError("ding's batches lose an observation of one number; add the wrapper frame_stack")
        config = _policy(task, ["learn"], cuda=False).cfg
        option, held = "collect.n_sample", config.collect.n_sample
        if not config.on_policy:
            option = "other.replay_buffer.replay_buffer_size"
            held = config.other.replay_buffer.replay_buffer_size
        if held < config.learn.batch_size:
            raise ConfigError(
                f"train.hyperparameters.{option}: less than learn.batch_size, so nothing is learnt"
            )
        if config.get("random_collect_size", 0) >= task.options.steps:
            raise ConfigError(
                "train.hyperparameters.random_collect_size: not less than train.steps, so nothing is learnt"
            )
        check_memory(task, min(held, task.options.steps), option)

    def learn(self, between_updates: Callable[[], None]) -> None:
        while self.experience.steps < self.task.options.steps:
            between_updates()
            if self._buffer is None:
                samples = self._collector.collect(train_iter=self._learner.train_iter)
                self._train(samples)
            else:
                self._replay(self._buffer)

    def save(self, folder: Path) -> None:
        state = self._policy.learn_mode.state_dict() | {"last_iter": self._learner.train_iter}
        # DI-engine's own checkpoints lack these, without which a resumed PPO misreads its values.
        if moments := getattr(self._policy, "_running_mean_std", None):
            state["value_moments"] = [float(getattr(moments, name)) for name in _VALUE_MOMENTS]
        if schedule := getattr(self._policy, "_lr_scheduler", None):
            state["schedule"] = schedule.state_dict()
        if self.task.options.algorithm == "sac":
            state["temperature"] = _temperature(self._policy).detach()
        with (folder / MODEL).open("wb") as file:  # Given a path, torch would not say that the disk is full.
            torch.save(state, file)
        if self._buffer is not None:
            save_arrays(folder, _replay_arrays(self._buffer))

    def load(self, folder: Path, steps: int) -> None:
        state = _state(folder)
        self._policy.learn_mode.load_state_dict(state)
        self._learner.last_iter.update(state["last_iter"])
        self._collector.envstep = steps
        for name, value in zip(_VALUE_MOMENTS, state.get("value_moments", ()), strict=False):
            setattr(self._policy._running_mean_std, name, value)
        if "schedule" in state:
            self._policy._lr_scheduler.load_state_dict(state["schedule"])
        if "temperature" in state:
            _temperature(self._policy).data.copy_(state["temperature"])
            if hasattr(self._policy, "_log_alpha"):
                self._policy._alpha = self._policy._log_alpha.detach().exp()
        if self._buffer is not None and (stored := load_arrays(folder)):
            self._buffer.push(_transitions(stored), cur_collector_envstep=steps)

    def load_weights(self, folder: Path) -> None:
        learning, stored = self._policy.learn_mode, _state(folder)
        networks = {name: stored[name] for name in ("model", "target_model") if name in stored}
        learning.load_state_dict(learning.state_dict() | networks)

    def weights(self) -> dict[str, Any]:
        return arrays_of(self._policy._model)

    def close(self) -> None:
        super().close()
        if self._buffer is not None:
            self._buffer.close()
        for logger in map(logging.getLogger, _TEXT_LOGS):  # Or a later run would write to this folder too.
            for handler in list(logger.handlers):
                logger.removeHandler(handler)
                handler.close()

    @classmethod
    def load_actor(cls, task: Task, folder: Path) -> Actor:
        """The policy on the CPU. Loading it unpickles no code."""
        with apart_from_training():
            policy = _policy(task, ["collect", "eval"], cuda=False)
        policy.eval_mode.load_state_dict(_state(folder))

        def act(observation: Any, state: ActorState) -> Any:
            mode = policy.eval_mode if state.deterministic else policy.collect_mode
            seen = _seen(task, observation, state.action_mask())
            return _env_action(task, mode.forward({0: seen})[0]["action"].numpy())

        return seeded(act)

    def _train(self, samples: Any) -> None:
        logged = self._learner.train(samples, self.experience.steps)
        for each in logged if isinstance(logged, list) else [logged]:
            finite_number(float(torch.as_tensor(each["total_loss"]).detach()), "the learner's loss")

    def _replay(self, buffer: Any) -> None:
        learner, config = self._learner, self._config
        is_dqn = self.task.options.algorithm == "dqn"
        exploration = {"eps": _exploration(config)(self.experience.steps)} if is_dqn else {}
        samples = self._collector.collect(train_iter=learner.train_iter, policy_kwargs=exploration)
        buffer.push(samples, cur_collector_envstep=self.experience.steps)
        if buffer.push_count < config.get("random_collect_size", 0):
            return
        for _ in range(config.learn.update_per_collect):
            if (batch := buffer.sample(config.learn.batch_size, learner.train_iter)) is None:
                return
            self._train(batch)
            if config.priority:
                buffer.update(learner.priority_info)


class _Manager:
    """simdeck's envs as an env manager for DI-engine, whose own end the run when an env dies."""

    def __init__(self, task: Task, experience: Experience, seed: int) -> None:
        self._task = task
        self._experience = experience
        self._seed = seed
        self._observations: Any = None
        self.env_num = experience.count

    def launch(self) -> None:
        self._observations, _ = self._experience.reset(self._seed)

    @property
    def ready_obs(self) -> dict[int, Any]:
        return {row: self._next(row) for row in np.flatnonzero(self._experience.live).tolist()}

    def _next(self, row: int) -> Any:
        masks = self._experience.action_masks()
        return _seen(self._task, self._observations[row].copy(), None if masks is None else masks[row])

    def step(self, actions: dict[int, Any]) -> dict[int, Any]:
        space = self._experience.action_space
        batch = np.zeros((self.env_num, *(space.shape or ())), space.dtype)
        for row, action in actions.items():
            batch[row] = _env_action(self._task, action)
        step = self._experience.step(batch)
        self._observations = step.observations
        timesteps = {}
        for row in actions:
            done = row in step.last_observations
            if done:
                observation = _seen(self._task, step.last_observations[row], step.last_masks.get(row))
            else:
                observation = self._next(row)
            # Only its text log reads this. A lost life, or a game lost with its worker, has no return.
            info = {"eval_episode_return": step.games[row].raw_return if row in step.games else 0.0}
            info[TIME_LIMIT] = done and not step.terminated[row]
            reward = np.array([step.rewards[row]], np.float32)
            timesteps[row] = BaseEnvTimestep(observation, reward, done, info)
        return timesteps

    def close(self) -> None:
        pass


class _Writer:
    """What DI-engine needs of a TensorBoard writer, over the run's log."""

    def __init__(self, log: ScalarLog) -> None:
        self._log = log

    def add_scalar(self, name: str, value: Any, steps: int) -> None:
        self._log(name, float(value), int(steps))

    def flush(self) -> None:
        pass

    close = flush


def _policy(task: Task, modes: list[str], *, cuda: bool) -> Any:
    config = policy_config(task, cuda=cuda)
    try:
        if task.options.algorithm == "dqn":
            _exploration(config)(0)
        is_discrete = isinstance(task.action_space, spaces.Discrete)
        model = MASKED_MODELS[task.options.algorithm](**config.model) if is_discrete else None
        return POLICIES[task.options.algorithm](config, model, enable_field=modes)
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


def _seen(task: Task, observation: Any, mask: Masks | None) -> Any:
    is_discrete = isinstance(task.action_space, spaces.Discrete)
    return with_mask(observation, mask, task.action_space) if is_discrete else observation


def _replay_arrays(buffer: Any) -> Iterator[tuple[str, Any]]:
    """The buffer's transitions from the oldest on, with an array for each part."""
    state = buffer.state_dict()
    held = [each for each in state["data"][state["tail"] :] + state["data"][: state["tail"]] if each]
    if not held:
        return
    for key in held[0].keys() & {*_TENSORS, *_PLAIN_NUMBERS}:
        if isinstance(first := held[0][key], dict):
            yield from ((f"{key}.{part}", np.stack([each[key][part] for each in held])) for part in first)
        else:
            yield key, np.stack([each[key] for each in held])


def _transitions(arrays: dict[str, Any]) -> list[dict[str, Any]]:
    transitions: list[dict[str, Any]] = [{} for _ in arrays["done"]]
    for name, array in arrays.items():
        key, _, part = name.partition(".")
        values = array.tolist() if key in _PLAIN_NUMBERS else map(torch.tensor, array)
        for transition, value in zip(transitions, values, strict=True):
            transition[key] = {**transition.get(key, {}), part: value} if part else value
    return transitions


def _env_action(task: Task, action: Any) -> Any:
    """DI-engine's SAC acts in [-1, 1], and leaves it to the env to stretch that over its bounds."""
    space: Any = task.action_space
    action = action.reshape(space.shape)
    return (
        space.low + (action + 1) / 2 * (space.high - space.low) if task.options.algorithm == "sac" else action
    )


def _temperature(policy: Any) -> Any:
    """The tensor in which SAC keeps the weight of entropy."""
    return getattr(policy, "_log_alpha", policy._alpha)


def _exploration(config: Any) -> Any:
    eps = config.other.eps
    return get_epsilon_greedy_fn(eps.start, eps.end, eps.decay, eps.type)


def _state(folder: Path) -> Any:
    return torch.load(folder / MODEL, map_location="cpu", weights_only=True)
