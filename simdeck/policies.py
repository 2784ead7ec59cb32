"""What a policy is, and the two that suit any env."""

from copy import deepcopy
from typing import Any, Protocol

from gymnasium import Space

from simdeck.core.actions import as_action, holds_action, zero_action
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.registry import Options, Record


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


def records() -> dict[str, Record]:
    return {
        "random": Record(target=RandomPolicy, options=Options, summary="Samples the action space."),
        "constant": Record(target=ConstantPolicy, options=ConstantOptions, summary="Repeats one action."),
    }
