"""Other libraries hand an env its settings as keywords."""

from collections.abc import Mapping
from typing import Any

from simdeck.config import Config, Source, load_config


def load_with_keywords(config: Source, keywords: Mapping[str, Any]) -> Config:
    """`overrides` holds dotted overrides, and any other keyword is an option of the env."""
    options = {name: value for name, value in keywords.items() if name != "overrides"}
    if isinstance(config, Mapping):
        config = load_config(config).to_dict()
        source = {**config, "env": {**config["env"], **options}}
    else:
        source = {"extends": [config], "env": options}
    return load_config(source, keywords.get("overrides"))
