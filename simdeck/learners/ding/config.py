"""From `train.hyperparameters` to DI-engine's `policy` config."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from ding.config import compile_config
from ding.model import DQN, VAC, ContinuousQAC
from ding.policy import DQNPolicy, PPOPolicy, SACPolicy
from ding.utils import deep_merge_dicts
from ding.worker import AdvancedReplayBuffer, SampleSerialCollector
from easydict import EasyDict
from gymnasium import spaces

from simdeck.config.train import TrainOptions
from simdeck.errors import ConfigError, did_you_mean
from simdeck.learners.base import Task
from simdeck.learners.zoo import zoo_equivalent

POLICIES = {"ppo": PPOPolicy, "dqn": DQNPolicy, "sac": SACPolicy}
_MODELS = {"ppo": VAC, "dqn": DQN, "sac": ContinuousQAC}
# DI-engine's PPO has no default. This is Stable-Baselines3's batch for one env.
_PPO_SAMPLES = 2048
_FROM_THE_ENV = "it follows from the env"
_SET_ELSEWHERE = {
    **dict.fromkeys(("type", "on_policy"), "set train.algorithm"),
    **dict.fromkeys(("cuda", "multi_gpu"), "set train.device"),
    **dict.fromkeys(("action_space", "multi_agent"), _FROM_THE_ENV),
    **dict.fromkeys(("model.obs_shape", "model.action_shape", "model.action_space"), _FROM_THE_ENV),
    **dict.fromkeys(
        ("learn.resume_training", "learn.learner.hook"), "use --resume and train.checkpoint_every"
    ),
    "learn.learner.train_iterations": "set train.steps",
    "eval": "set train.eval",
    "transition_with_policy_data": "the first `random_collect_size` steps are the untrained policy's",
}


def check_names(options: TrainOptions) -> None:
    """Refuse unknown keys and values of the wrong kind, since DI-engine would ignore them."""
    known = _compiled(options.algorithm, {})
    parameters = inspect.signature(_MODELS[options.algorithm]).parameters
    known.model = {
        name: None if each.default is each.empty else each.default for name, each in parameters.items()
    }
    if options.algorithm == "ppo":
        del known["other"]
    if problems := list(_problems(options.hyperparameters, known, "", options.algorithm.upper())):
        raise ConfigError("\n".join(problems))


def policy_config(task: Task, *, cuda: bool) -> Any:
    """DI-engine's defaults, with what follows from the env, and the hyperparameters over them."""
    actions: Any = task.action_space
    discrete, shape = isinstance(actions, spaces.Discrete), task.input.space.shape
    model = {"obs_shape": list(shape), "action_shape": int(actions.n) if discrete else actions.shape[0]}
    settings = {"cuda": cuda, "model": model}
    if task.options.algorithm == "ppo":
        settings["action_space"] = model["action_space"] = "discrete" if discrete else "continuous"
    if task.options.algorithm == "sac" and len(shape) == 1:
        model["obs_shape"] = shape[0]
    config = _compiled(task.options.algorithm, settings)
    given = task.options.hyperparameters
    if "target_theta" in given.get("learn", {}) and "target_update_freq" not in given["learn"]:
        dict.pop(config.learn, "target_update_freq", None)  # DQN's default would win.
    return EasyDict(_merged(config, given))


def _compiled(algorithm: str, settings: dict[str, Any]) -> Any:
    if algorithm == "ppo":
        settings = deep_merge_dicts(settings, {"collect": {"n_sample": _PPO_SAMPLES}})
    return compile_config(
        EasyDict(policy=settings),
        policy=POLICIES[algorithm],
        collector=SampleSerialCollector,
        buffer=AdvancedReplayBuffer,
        save_cfg=False,
    ).policy


def _merged(default: Any, given: Any) -> Any:
    if isinstance(default, Mapping) and isinstance(given, Mapping):
        return {**default, **{name: _merged(default.get(name), value) for name, value in given.items()}}
    is_count = type(default) is int and isinstance(given, float) and given.is_integer()  # Such as 1e5.
    return int(given) if is_count else given


def _problems(
    given: Mapping[str, Any], known: Mapping[str, Any], prefix: str, algorithm: str
) -> Iterator[str]:
    for name, value in given.items():
        key, default = f"{prefix}{name}", known.get(name)
        where = f"train.hyperparameters.{key}"
        if key in _SET_ELSEWHERE:
            yield f"{where}: {_SET_ELSEWHERE[key]}"
        elif (name not in known or isinstance(value, str)) and (advice := zoo_equivalent(str(name), value)):
            yield f"{where}: {advice}"
        elif name not in known:
            yield f"{where}: not a setting of DI-engine's {algorithm}{did_you_mean(str(name), known)}"
        elif isinstance(default, Mapping) and isinstance(value, Mapping):
            yield from _problems(value, default, f"{key}.", algorithm)
        elif default is not None and _kind(default) != _kind(value):
            yield f"{where}: should be {_kind(default)}, not {value!r}"
        elif name in ("n_sample", "batch_size", "replay_buffer_size") and value < 1:
            yield f"{where}: should be at least 1, not {value}"


def _kind(value: Any) -> str:
    kinds = {
        bool: "true or false",
        int | float: "a number",
        str: "text",
        Mapping: "a mapping",
        list: "a list",
    }
    return next((text for kind, text in kinds.items() if isinstance(value, kind)), "an object made in Python")
