"""From `train.hyperparameters` to the arguments of a Stable-Baselines3 algorithm."""

import inspect
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import ConfigDict, PositiveFloat, TypeAdapter, ValidationError
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule

from simdeck.config.train import TrainOptions
from simdeck.errors import ConfigError, did_you_mean
from simdeck.learners.base import Task
from simdeck.learners.builtin import SB3_ALGORITHMS
from simdeck.learners.checks import check_memory
from simdeck.learners.zoo import zoo_equivalent
from simdeck.registry import Options, import_object

_SET_ELSEWHERE = {
    "env": "the env is the config's",
    "seed": "set the config's `seed`",
    "device": "set train.device",
    "tensorboard_log": "the logs go to the run folder",
    "verbose": "the logs go to the run folder",
}
_SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf", "delta_std")
_COUNTS = ("n_steps", "batch_size", "n_epochs", "buffer_size", "target_update_interval", "train_freq")
_NOISES = {"normal": NormalActionNoise, "ornstein-uhlenbeck": OrnsteinUhlenbeckActionNoise}


class _Noise(Options):
    """`action_noise` as YAML can give it."""

    type: Literal["normal", "ornstein-uhlenbeck"] = "normal"
    std: PositiveFloat


def algorithm_class(options: TrainOptions) -> Any:
    """The class that `train.algorithm` names."""
    name = options.algorithm
    found = import_object(SB3_ALGORITHMS[name][0] if name in SB3_ALGORITHMS else name)
    if not (isinstance(found, type) and issubclass(found, BaseAlgorithm)):
        raise ConfigError(f"train.algorithm: {name} is not a subclass of Stable-Baselines3's BaseAlgorithm")
    return found


def given_arguments(options: TrainOptions) -> dict[str, Any]:
    """The hyperparameters, checked against the class's signature. One error lists all that is wrong."""
    algorithm = algorithm_class(options)
    parameters = _parameters(algorithm)
    arguments, problems = {}, []
    for name, value in options.hyperparameters.items():
        try:
            if name in _SET_ELSEWHERE:
                raise ConfigError(_SET_ELSEWHERE[name])
            if (name not in parameters or isinstance(value, str)) and (advice := zoo_equivalent(name, value)):
                raise ConfigError(advice)
            if name not in parameters:
                hint = did_you_mean(name, parameters.keys() - _SET_ELSEWHERE.keys())
                raise ConfigError(f"not an argument of Stable-Baselines3's {algorithm.__name__}{hint}")
            arguments[name] = _argument(parameters[name], value)
        except (ConfigError, ImportError) as error:
            problems.append(f"train.hyperparameters.{name}: {error}")
    if problems:
        raise ConfigError("\n".join(problems))
    return arguments


def arguments_for(task: Task) -> dict[str, Any]:
    """The arguments that were given, over those that follow from the env."""
    algorithm, given = algorithm_class(task.options), given_arguments(task.options)
    arguments = {"policy": given.get("policy") or _default_policy(task, algorithm)}
    if isinstance(policy := arguments["policy"], str) and policy not in algorithm.policy_aliases:
        hint = did_you_mean(policy, algorithm.policy_aliases)
        raise ConfigError(f"train.hyperparameters.policy: unknown policy {policy}{hint}")
    if "buffer_size" in (parameters := _parameters(algorithm)):
        arguments["buffer_size"] = min(task.options.steps, parameters["buffer_size"].default)
    arguments |= given
    if not task.input.keeps_bytes:
        arguments["policy_kwargs"] = {"normalize_images": False} | (given.get("policy_kwargs") or {})
    if isinstance(noise := arguments.get("action_noise"), _Noise):
        mean = np.zeros(task.action_space.shape or ())
        arguments["action_noise"] = _NOISES[noise.type](mean, mean + noise.std)
    return arguments


def check_buffer(task: Task) -> None:
    """Refuse a buffer that would not fit in memory, or never be learnt from."""
    algorithm, steps = algorithm_class(task.options), task.options.steps
    defaults = {name: each.default for name, each in _parameters(algorithm).items()}
    arguments = defaults | arguments_for(task)
    if issubclass(algorithm, OnPolicyAlgorithm):
        check_memory(task, arguments.get("n_steps", 0) * task.rows, "n_steps")
    if not issubclass(algorithm, OffPolicyAlgorithm):
        return
    copies = 1 if arguments.get("optimize_memory_usage") else 2
    check_memory(task, copies * min(arguments.get("buffer_size", 0), steps), "buffer_size")
    if arguments.get("learning_starts", 0) >= steps:
        raise ConfigError(
            "train.hyperparameters.learning_starts: not less than train.steps, so nothing is learnt"
        )
    if task.rows > 1 and isinstance(often := arguments.get("train_freq"), tuple) and often[1] == "episode":
        raise ConfigError("train.hyperparameters.train_freq: counting episodes needs one env and one agent")


def _parameters(algorithm: type) -> dict[str, inspect.Parameter]:
    """The constructor's named parameters, with those that its `**kwargs` passes on to a base class."""
    found: dict[str, inspect.Parameter] = {}
    for each in algorithm.__mro__:
        if "__init__" in vars(each):
            own = inspect.signature(each).parameters.values()
            named = [one for one in own if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
            found = {one.name: one for one in named if not one.name.startswith("_")} | found
            if not any(one.kind is one.VAR_KEYWORD for one in own):
                break
    return found


def _default_policy(task: Task, algorithm: Any) -> str:
    kind = "Cnn" if task.input.has_images else "Mlp"
    kind = "MultiInput" if isinstance(task.input.space, spaces.Dict) else kind
    for name in (f"{kind}Policy", f"{kind}LstmPolicy"):
        if name in algorithm.policy_aliases:
            return name
    raise ConfigError(
        f"{task.options.algorithm} has no {kind}Policy, which this env's observations need; "
        "add the wrapper flatten, or give a class as train.hyperparameters.policy"
    )


def _argument(parameter: inspect.Parameter, value: Any) -> Any:
    if parameter.name == "action_noise" and isinstance(value, Mapping):
        return _Noise.parse(value)
    value = _with_objects(parameter.name, value)
    if value is HerReplayBuffer or value == HerReplayBuffer.__name__:  # rl-zoo names it bare.
        raise ConfigError("HER needs the goals apart, and they are joined into one vector; use make_vec_env")
    return value if parameter.annotation is parameter.empty else _checked(parameter, value)


def _with_objects(name: str, value: Any) -> Any:
    """YAML holds neither classes nor functions, so they are given as import paths."""
    if name in _SCHEDULED and isinstance(value, Mapping):
        if value.keys() != {"start", "end"} or not all(type(each) in (int, float) for each in value.values()):
            raise ConfigError("a schedule is two numbers, as {start: 3e-4, end: 0}")
        return LinearSchedule(value["start"], value["end"], end_fraction=1.0)
    if isinstance(value, Mapping):
        return {key: _with_objects(str(key), each) for key, each in value.items()}
    takes_object = name == "policy" or name in _SCHEDULED or name.endswith(("_class", "_fn"))
    return (
        import_object(value) if takes_object and isinstance(value, str) and {".", ":"} & set(value) else value
    )


def _checked(parameter: inspect.Parameter, value: Any) -> Any:
    """Validated by the library's own annotation, which also makes 1e5 an int, and a list a tuple."""
    if isinstance(parameter.annotation, str):  # Postponed, and so not a type.
        return value
    if isinstance(value, bool) and "bool" not in str(parameter.annotation):  # pydantic would read it as 1.
        raise ConfigError(f"should be a number, not {str(value).lower()}")
    adapter = TypeAdapter[Any](parameter.annotation, config=ConfigDict(arbitrary_types_allowed=True))
    try:
        value = adapter.validate_python(value)
    except ValidationError as error:
        raise ConfigError(f"{error.errors()[0]['msg'].removeprefix('Input ')}, not {value!r}") from None
    if parameter.name in _COUNTS and isinstance(value, int) and value < 1:
        raise ConfigError(f"should be at least 1, not {value}")
    return value
