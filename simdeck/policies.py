"""What a policy is, and the two that suit any env."""

from copy import deepcopy
from typing import Any, Protocol

import numpy as np
from gymnasium import Space

from simdeck.core.actions import as_action, holds_action, zero_action
from simdeck.core.masks import allowed_action, given_mask
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.registry import Options, Record


class Policy(Protocol):
    """Chooses one agent's actions. It is built as `Policy(observation_space, action_space, **options)`.

    If its constructor has a parameter `agent` with no default, that is given the agent's name.
    A parameter `env_options` is given the env's options, as a mapping.
    """

    def reset(self, seed: int) -> None:
        """Called before each episode, with a seed for the policy's own random choices."""

    def act(self, observation: Any, info: Info) -> Any:
        """The action for this observation."""


class RandomPolicy:
    """Samples the actions that are allowed."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self._space = deepcopy(action_space)
        self._draws = np.random.default_rng()

    def reset(self, seed: int) -> None:
        self._space.seed(seed)
        self._draws = np.random.default_rng([seed, 1])

    def act(self, observation: Any, info: Info) -> Any:
        return allowed_action(self._space, self._space.sample(), given_mask(observation, info), self._draws)


class ConstantOptions(Options):
    """The options of the policy `constant`."""

    action: Any = None
    """The action to take at every step. By default it is zero."""


class ConstantPolicy:
    """Takes the same action at every step or, where a mask forbids it, the first that is allowed."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], action: Any = None) -> None:
        self._space = action_space
        self._action = zero_action(action_space) if action is None else as_action(action_space, action)
        if not holds_action(action_space, self._action):
            raise ConfigError(f"run.policy_options.action: {self._action!r} is outside {action_space}")

    def reset(self, seed: int) -> None:
        pass

    def act(self, observation: Any, info: Info) -> Any:
        return allowed_action(self._space, self._action, given_mask(observation, info))


def records() -> dict[str, Record]:
    """The built-in entries of the policy registry."""
    return {
        "random": Record(target=RandomPolicy, options=Options, summary="Samples the allowed actions."),
        "constant": Record(target=ConstantPolicy, options=ConstantOptions, summary="Repeats one action."),
    }
