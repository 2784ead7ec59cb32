"""Loads a config with the keywords that other libraries pass to an env."""

import inspect
from collections.abc import Mapping
from typing import Any

from simdeck.config import Config, Source, load_config
from simdeck.config.load import merged
from simdeck.errors import ConfigError, UnexpectedKeywordError
from simdeck.registry import ENV_REGISTRY


def load_with_keywords(config: Source, keywords: Mapping[str, Any]) -> Config:
    """`overrides` holds dotted overrides, and any other keyword is an option of the env.

    Raises:
        UnexpectedKeywordError: For a keyword that the env does not take, in Python's own words. TorchRL
            offers `frameskip` to every env, and tries again without it on exactly that error.
    """
    options = {name: value for name, value in keywords.items() if name != "overrides"}
    if isinstance(config, Mapping):
        config = load_config(config).to_dict()
        source = {**config, "env": {**config["env"], **options}}
    else:
        source = {"extends": [config], "env": options}
    try:
        return load_config(source, keywords.get("overrides"))
    except ConfigError as error:
        if unknown := [name for name in options if not _takes(config, name)]:
            raise UnexpectedKeywordError(
                f"got an unexpected keyword argument {unknown[0]!r}\n{error}"
            ) from None
        raise


def _takes(config: Source, option: str) -> bool:
    """True too where the config does not say which env it is for."""
    name = merged(config)[0].nearest(("env", "type")).value
    if not isinstance(name, str) or name not in ENV_REGISTRY:
        return True
    record = ENV_REGISTRY.record(name)
    if record.options is None:
        return option in inspect.signature(record.load()).parameters
    return option in record.options.model_fields or record.options.model_config.get("extra") == "allow"
