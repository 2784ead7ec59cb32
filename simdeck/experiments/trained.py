"""A training run's folder as a policy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from simdeck.errors import ConfigError


def trained_policy(folder: Path, options: dict[str, Any]) -> Callable[..., Any]:
    raise ConfigError(f"{folder} holds no checkpoint")
