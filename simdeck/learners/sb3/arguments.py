"""From `train.hyperparameters` to the arguments of a Stable-Baselines3 algorithm."""

import inspect
from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pydantic import ConfigDict, TypeAdapter, ValidationError
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.utils import LinearSchedule

from simdeck.config.train import TrainOptions
from simdeck.errors import ConfigError, did_you_mean
from simdeck.learners.base import Task, check_memory
from simdeck.learners.sb3.buffers import shared_policy_buffer
from simdeck.registry import import_object

ALGORITHMS = {"ppo": PPO, "dqn": DQN}
_SET_ELSEWHERE = {
    "env": "the env is the config's",
    "seed": "set the config's `seed`",
    "device": "set train.device",
    "tensorboard_log": "the logs go to the run folder",
    "verbose": "the logs go to the run folder",
}
_SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf")
_COUNTS = ("n_steps", "batch_size", "n_epochs", "buffer_size", "target_update_interval", "train_freq")


def given_arguments(options: TrainOptions) -> dict[str, Any]:
    """One `ConfigError` lists all that is wrong."""
    signature = inspect.signature(ALGORITHMS[options.algorithm]).parameters
    parameters = {name: each for name, each in signature.items() if not name.startswith("_")}
    arguments, problems = {}, []
    for name, value in options.hyperparameters.items():
        try:
            if name in _SET_ELSEWHERE:
                raise ConfigError(_SET_ELSEWHERE[name])
            if name not in parameters:
                hint = did_you_mean(name, parameters)
                raise ConfigError(f"not an argument of Stable-Baselines3's {options.algorithm.upper()}{hint}")
            arguments[name] = _checked(parameters[name], _with_objects(name, value))
        except (ConfigError, ImportError) as error:
            problems.append(f"train.hyperparameters.{name}: {error}")
    if problems:
        raise ConfigError("\n".join(problems))
    return arguments


def arguments_for(task: Task) -> dict[str, Any]:
    """Those given, over the ones that follow from the env."""
    network_input, options = task.network_input(), task.options
    given = given_arguments(options)
    arguments: dict[str, Any] = {"policy": "CnnPolicy" if network_input.has_images else "MlpPolicy"}
    if isinstance(network_input.space, spaces.Dict):
        arguments["policy"] = "MultiInputPolicy"
    if options.algorithm == "dqn":
        arguments["buffer_size"] = min(options.steps, _default(DQN, "buffer_size"))
    if task.multi_agent:
        arguments |= shared_policy_buffer(options.algorithm, network_input.space, given)
    arguments |= given
    scaling = {} if network_input.keeps_bytes else {"normalize_images": False}
    arguments["policy_kwargs"] = scaling | (given.get("policy_kwargs") or {})
    return arguments


def check_buffer(task: Task) -> None:
    """Refuse a buffer that would not fit, or never be learnt from."""
    arguments, steps = arguments_for(task), task.options.steps
    if task.options.algorithm == "ppo":
        check_memory(task, arguments.get("n_steps", _default(PPO, "n_steps")) * task.rows, "n_steps")
        return
    copies = 1 if arguments.get("optimize_memory_usage") else 2
    check_memory(task, copies * min(arguments["buffer_size"], steps), "buffer_size")
    if arguments.get("learning_starts", _default(DQN, "learning_starts")) >= steps:
        raise ConfigError(
            "train.hyperparameters.learning_starts: not less than train.steps, so nothing is learnt"
        )
    if task.rows > 1 and isinstance(often := arguments.get("train_freq"), tuple) and often[1] == "episode":
        raise ConfigError("train.hyperparameters.train_freq: counting episodes needs one env and one agent")


def _default(algorithm: type, name: str) -> Any:
    return inspect.signature(algorithm).parameters[name].default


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
    """By the library's own annotation. It also makes 1e5 an int, and a list a tuple."""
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
