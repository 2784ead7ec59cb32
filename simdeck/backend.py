"""What every backend does alike with a user's reward and with the options of `reset`."""

import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry.imports import import_object

Reward = Callable[[Any, Any], float]


def load_reward(path: str) -> Reward:
    """The function `reward(previous, current)` that the option `reward` names."""
    function = import_object(path)
    if not callable(function):
        raise ConfigError(f"reward: {path} is not a function")
    return lambda previous, current: float(function(previous, current))


def reset_options(
    options: Mapping[str, Any] | None, known: Collection[str], *, multi_agent: bool = False
) -> dict[str, Any]:
    """The known ones. For PettingZoo another is only a warning, since its own checker passes one."""
    for name in options or ():
        if name not in known:
            hint = did_you_mean(str(name), known) or f"; choose from {', '.join(known)}"
            if not multi_agent:
                raise ConfigError(f"unknown reset option {name!r}{hint}")
            warnings.warn(f"unknown reset option {name!r}{hint}", stacklevel=3)
    return {name: value for name, value in (options or {}).items() if name in known}
