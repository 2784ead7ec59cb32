"""The `run` section."""

from typing import Annotated, Any

from pydantic import BeforeValidator, NonNegativeInt, PositiveInt

from simdeck.registry import POLICY_REGISTRY, Options
from simdeck.registry.options import absolute_import_path, absolute_path


def _absolute_policy(value: Any) -> Any:
    if not isinstance(value, str) or value in POLICY_REGISTRY:
        return value
    path = absolute_path(value)
    if (path / "config.yaml").is_file() or (path.is_file() and path.suffix != ".py"):
        return str(path)
    return absolute_import_path(value) if ".py:" in value else value


PolicyName = Annotated[str, BeforeValidator(_absolute_policy)]


class RunOptions(Options):
    episodes: PositiveInt = 10
    """How many episodes to play."""
    policy: PolicyName = "random"
    """`random`, `constant`, the backend's `scripted`, an import path, or a training run's folder."""
    policy_options: dict[str, Any] = {}
    """The policy's options, such as `action` for `constant`."""
    videos: NonNegativeInt = 0
    """How many of the first episodes to film."""
    reset_options: dict[str, Any] = {}
    """Given to every `reset`. An episode's `choice` in `episodes.jsonl` goes here to play it again."""
