"""What a Minari dataset keeps beside its steps: the env's spec, and each episode's reset options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from simdeck.config import Config
from simdeck.config.references import with_references
from simdeck.errors import ConfigError
from simdeck.experiments.provenance import stored_data
from simdeck.registry import WRAPPER_REGISTRY
from simdeck.specs import env_spec

_ENV_SECTIONS = ("format", "imports", "env", "wrappers", "runtime")
_MAX_LIST_LENGTH = 4000  # An attribute of HDF5 holds 64 KiB, and takes up to 16 bytes for an element.


def dataset_spec(config: Config) -> EnvSpec:
    """The env's spec without the settings of its run, since Minari combines only datasets of equal specs."""
    spec = env_spec(config)
    sections = {name: each for name, each in stored_data(config).items() if name in _ENV_SECTIONS}
    outputs = {config.record.log_option}
    if not any(each.type == "record_video" or each.type not in WRAPPER_REGISTRY for each in config.wrappers):
        outputs.add("render_mode")  # Only the run's videos used it.
    sections["env"] = {name: value for name, value in sections["env"].items() if name not in outputs}
    # In a mapping a variable stays text, and in an override it may be a number.
    numbers = [
        f"{'.'.join(map(str, each.key))}={each.written}"
        for each in config.references
        if each.key[0] in _ENV_SECTIONS and not isinstance(each.value, str | dict)
    ]
    return replace(spec, kwargs={"config": sections} | ({"overrides": numbers} if numbers else {}))


def episode_options(options: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """An episode's `stored_options`, with `${NAME}` in place of a variable's value."""
    return stored_options(with_references(dict(options), config.references, ("run", "reset_options")))


def stored_options(options: Mapping[str, Any], key: str = "run.reset_options") -> dict[str, Any]:
    """Reset options as HDF5's attributes: a null is left out, and a list comes back as an array.

    Raises:
        ConfigError: For a value that would come back as something else.
    """
    stored = {}
    for name, value in options.items():
        if value is None:
            continue
        is_named = isinstance(name, str) and "/" not in name
        if is_named and isinstance(value, Mapping) and value:
            stored[name] = stored_options(value, f"{key}.{name}")
        elif is_named and _is_attribute(value):
            stored[name] = value
        else:
            raise ConfigError(
                f"run.dataset: Minari cannot store {key}.{name}; it takes numbers, text, mappings, "
                f"and lists of up to {_MAX_LIST_LENGTH:,} numbers or texts, under names without a slash"
            )
    return stored


def _is_attribute(value: Any) -> bool:
    elements = np.array(value, object).ravel()
    if len(elements) > _MAX_LIST_LENGTH:
        return False
    if all(isinstance(each, str) for each in elements):
        return True
    return all(np.ndim(each) == 0 and np.asarray(each).dtype.kind in "biuf" for each in elements)
