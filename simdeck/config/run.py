"""The `run` section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from simdeck.registry import POLICY_REGISTRY, Options
from simdeck.registry.options import absolute_import_path, absolute_path

OTHERS = "others"
"""In a mapping by agent, the key that stands for every agent that is not named."""
FAILURES = "failures"


def _absolute_policy(value: Any) -> Any:
    if not isinstance(value, str) or value in POLICY_REGISTRY:
        return value
    path = absolute_path(value)
    is_trained = any((path / name).is_file() for name in ("config.yaml", "checkpoint.json"))
    if is_trained or (path.is_file() and path.suffix != ".py"):
        return str(path)
    return absolute_import_path(value) if ".py:" in value else value


PolicyName = Annotated[str, BeforeValidator(_absolute_policy)]
AgentName = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
"""PettingZoo allows numbers as agents, and YAML reads them as numbers."""


@dataclass(frozen=True)
class PolicyChoice:
    """A policy's name and options, with the config keys that they were given under, for messages."""

    name: str
    options: dict[str, Any]
    key: str = "run.policy"
    options_key: str = "run.policy_options"

    @property
    def is_trained(self) -> bool:
        """Whether the name is a folder, such as `simdeck train` writes."""
        return Path(self.name).is_absolute() and Path(self.name).is_dir()


class RunOptions(Options):
    """What `simdeck run` and `simdeck bench` play."""

    episodes: PositiveInt = 10
    """How many episodes to play."""
    policy: PolicyName | Annotated[dict[AgentName, PolicyName], Field(min_length=1)] = "random"
    """`random`, `constant`, `scripted`, an import path or a training folder; or one for each agent."""
    policy_options: dict[AgentName, Any] = {}
    """The policy's options, such as `action` for `constant`. They are keyed by agent if `policy` is."""
    scored_agents: Annotated[list[AgentName], Field(min_length=1)] | None = None
    """Whose returns and measures are the run's. By default, the trained agents', or else all agents'."""
    videos: NonNegativeInt | Literal["failures"] = 0
    """How many of the first episodes to record as videos; or `failures`, for those that went wrong."""
    show_observations: bool = False
    """Have the videos show what the scored agents observe, beside the scene."""
    dataset: bool | Literal["team"] = False
    """Write the episodes as a Minari dataset for each agent, under `datasets/` in the run's folder. With
    `team`, one dataset holds all the agents and the global state."""
    reset_options: dict[str, Any] = {}
    """Given to every `reset`. An episode's `choice` in `episodes.jsonl` goes here to start as it did."""

    @model_validator(mode="after")
    def _options_follow_the_policy(self) -> Self:
        if not isinstance(self.policy, dict):
            return self
        for agent, options in self.policy_options.items():
            if agent not in self.policy or not isinstance(options, dict | None):
                raise ValueError(
                    f"policy_options.{agent}: the policy is keyed by agent, so its options should be "
                    f"mappings under {', '.join(self.policy)}"
                )
        return self

    def idle_options(self) -> dict[str, str]:
        return {} if self.videos else {"show_observations": "without videos"}

    def choices(self) -> dict[str, PolicyChoice]:
        """The policy of each agent that is named. One policy for all comes under `others`."""
        if isinstance(self.policy, str):
            return {OTHERS: PolicyChoice(self.policy, self.policy_options)}
        return {
            agent: PolicyChoice(
                name,
                self.policy_options.get(agent) or {},
                f"run.policy.{agent}",
                f"run.policy_options.{agent}",
            )
            for agent, name in self.policy.items()
        }
