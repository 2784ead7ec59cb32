"""The built-in policies, and a policy for each agent from its name in a config."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any, Protocol

from gymnasium import Space

from simdeck.config import Config
from simdeck.errors import ConfigError
from simdeck.registry import POLICY_REGISTRY, Options, Record, import_object
from simdeck.wrappers.action_values import as_action, holds_action, zero_action
from simdeck.wrappers.outcome import Info


class Policy(Protocol):
    """Built as `Policy(observation_space, action_space, **options)`, one for each agent."""

    def reset(self, seed: int) -> None: ...

    def act(self, observation: Any, info: Info) -> Any: ...


class RandomPolicy:
    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self._space = deepcopy(action_space)

    def reset(self, seed: int) -> None:
        self._space.seed(seed)

    def act(self, observation: Any, info: Info) -> Any:
        return self._space.sample()


class ConstantOptions(Options):
    action: Any = None
    """The action to take at every step. By default it is zero."""


class ConstantPolicy:
    def __init__(self, observation_space: Space[Any], action_space: Space[Any], action: Any = None) -> None:
        self._action = zero_action(action_space) if action is None else as_action(action_space, action)
        if not holds_action(action_space, self._action):
            raise ConfigError(f"run.policy_options.action: {self._action!r} is outside {action_space}")

    def reset(self, seed: int) -> None:
        pass

    def act(self, observation: Any, info: Info) -> Any:
        return self._action


class _FunctionPolicy:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def reset(self, seed: int) -> None:
        pass

    def act(self, observation: Any, info: Info) -> Any:
        return self._function(observation, info, **self._options)


def records() -> dict[str, Record]:
    return {
        "random": Record(target=RandomPolicy, options=Options, summary="Samples the action space."),
        "constant": Record(target=ConstantPolicy, options=ConstantOptions, summary="Repeats one action."),
    }


def policy_factory(config: Config) -> Callable[[Space[Any], Space[Any]], Policy]:
    """What builds `run.policy` from an agent's spaces. A wrong name fails here, before any env starts."""
    name, options = config.run.policy, config.run.policy_options
    if name in config.record.policies:
        target = import_object(config.record.policies[name])
    elif name in POLICY_REGISTRY:
        target = POLICY_REGISTRY.get(name)
    elif Path(name).is_absolute() and Path(name).exists():
        from simdeck.experiments.trained import trained_policy

        return trained_policy(Path(name), options)
    else:
        target = import_object(name)
    try:
        inspect.signature(target).bind(None, None, **options)
    except TypeError as error:
        kinds = "a class of (observation_space, action_space) or a function of (observation, info)"
        raise ConfigError(f"run.policy: {name}: {error}; a policy is {kinds}") from None
    is_class: bool = inspect.isclass(target)
    if not is_class:
        return lambda observation_space, action_space: _FunctionPolicy(target, options)
    if missing := [method for method in ("reset", "act") if not hasattr(target, method)]:
        raise ConfigError(f"run.policy: {name} has no method {' or '.join(missing)}")
    return lambda observation_space, action_space: target(observation_space, action_space, **options)
