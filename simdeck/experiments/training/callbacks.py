"""Functions that are given as `train.callbacks` from Python. A config is stored, so it cannot hold them."""

from collections.abc import Callable, Mapping
from typing import Any

from simdeck.config import Config, Overrides, Source

Callback = Callable[[dict[str, Any]], object]
_KEY = "train.callbacks"


def take_callbacks(config: Source, overrides: Overrides) -> tuple[Source, Overrides, list[Callback]]:
    """The config and the overrides with only import paths as callbacks, and the functions that apply."""
    config, written = _without_functions(config, _KEY)
    overrides, overridden = _without_functions(overrides, _KEY)
    if not isinstance(overrides, Mapping):
        texts = [overrides] if isinstance(overrides, str) else overrides or ()
        overridden = [] if any(text.partition("=")[0].strip() == _KEY for text in texts) else None
    return config, overrides, (written or []) if overridden is None else overridden


def _without_functions(data: Any, key: str) -> tuple[Any, list[Callback] | None]:
    """The functions are None if the data does not have that dotted key."""
    if not isinstance(data, Mapping) or isinstance(data, Config):
        return data, None
    if isinstance(given := data.get(key), list | tuple):
        return {**data, key: [each for each in given if not callable(each)]}, list(filter(callable, given))
    section, _, rest = key.partition(".")
    if rest and section in data:
        inner, functions = _without_functions(data[section], rest)
        return {**data, section: inner}, functions
    return data, None
