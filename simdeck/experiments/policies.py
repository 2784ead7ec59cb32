"""A policy for each agent from its name in a config."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gymnasium import Space

from simdeck.config import Config
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.policies import Policy
from simdeck.registry import POLICY_REGISTRY, import_object


class _FunctionPolicy:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def reset(self, seed: int) -> None:
        pass

    def act(self, observation: Any, info: Info) -> Any:
        return self._function(observation, info, **self._options)


def policy_factory(config: Config) -> Callable[[Space[Any], Space[Any]], Policy]:
    """What builds `run.policy` from an agent's spaces. A wrong name fails here, before any env starts."""
    name, options = config.run.policy, config.run.policy_options
    if name in config.record.policies:
        target = import_object(config.record.policies[name])
    elif name in POLICY_REGISTRY:
        target = POLICY_REGISTRY.get(name)
    elif Path(name).is_absolute() and Path(name).exists():
        from simdeck.experiments.trained.policy import trained_policy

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
