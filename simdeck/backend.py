"""The kit for writing a backend, in simdeck or in a plugin: all that the built-in ones share."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from simdeck.core import info_keys
from simdeck.core.batch import Batch, BatchResults
from simdeck.core.checks import finite_number
from simdeck.core.entries import Entry, declare_entries, entries_of
from simdeck.core.images import declare_channels_first, is_channels_first
from simdeck.core.parallel import MultiAgentEnv
from simdeck.errors import ConfigError, did_you_mean
from simdeck.processes import Child
from simdeck.processes.launch import launch_server
from simdeck.registry.imports import import_object
from simdeck.stored import Format, read_limited
from simdeck.user_functions import UserFunctions

__all__ = [
    "Batch",
    "BatchResults",
    "Child",
    "Entry",
    "Format",
    "MultiAgentEnv",
    "UserFunctions",
    "declare_channels_first",
    "declare_entries",
    "entries_of",
    "info_keys",
    "is_channels_first",
    "launch_server",
    "load_reward",
    "read_limited",
    "reset_options",
]

_OF_PETTINGZOOS_CHECKER = {"options": 1}

Reward = Callable[[Any, Any], float]


def load_reward(path: str) -> Reward:
    """The function `reward(previous, current)` that an import path names.

    It raises `BadResultError` if the user's function returns anything but a finite number.
    """
    function = import_object(path)
    if not callable(function):
        raise ConfigError(f"reward: {path} is not a function")
    what = f"the reward that {path} returned"
    return lambda previous, current: finite_number(function(previous, current), what)


def reset_options(
    options: Mapping[str, Any] | None, known: Collection[str], *, multi_agent: bool = False
) -> dict[str, Any]:
    """The options of a `reset`, checked against the `known` names.

    Another name raises `ConfigError`. With `multi_agent`, the one that PettingZoo's checker passes is let by.
    """
    for name in options or ():
        if name not in known and not (multi_agent and options == _OF_PETTINGZOOS_CHECKER):
            hint = did_you_mean(str(name), known) or (f"; choose from {', '.join(known)}" if known else "")
            raise ConfigError(f"unknown reset option {name!r}{hint}")
    return {name: value for name, value in (options or {}).items() if name in known}
