"""The `train` section."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from simdeck.config.run import OTHERS, AgentName, PolicyName
from simdeck.config.vector import Override
from simdeck.errors import ConfigError
from simdeck.registry import RUNS_CODE, FilePath, ImportPath, Options
from simdeck.registry.learners import LEARNER_REGISTRY, Ability, Algorithm, LearnerRecord
from simdeck.registry.options import absolute_import_path

SELF = "self"
"""As an opponent, the learner's own last checkpoint."""
POOL = "pool"
"""As an opponent, any of the checkpoints that the run keeps."""
OWN_OPPONENTS = (SELF, POOL)
_KEPT_FOR_A_POOL = 20


def default_library(algorithm: object) -> str:
    """simdeck's own learner for the algorithms that it has, and Stable-Baselines3 for the others."""
    is_own = isinstance(algorithm, str) and algorithm in LEARNER_REGISTRY.record("simdeck").algorithms
    return "simdeck" if is_own else "sb3"


def _storable(value: Any) -> Any:
    """The value as a run folder's config can hold it, with the same meaning."""
    if isinstance(value, dict):
        return {name: _storable(each) for name, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"numbers should be finite, not {value}")
    return absolute_import_path(value) if isinstance(value, str) and ".py:" in value else value


def _env_or_wrappers(override: str) -> str:
    if override.startswith("runtime"):
        raise ValueError(f"a curriculum changes env or wrappers, not {override!r}")
    return override


def _named_agents(policies: dict[str, str]) -> dict[str, str]:
    if OTHERS in policies:
        raise ValueError(f"name each opponent: with `{OTHERS}` no agent would be left")
    return policies


OpponentPolicies = Annotated[dict[AgentName, PolicyName], AfterValidator(_named_agents), RUNS_CODE]


class OpponentsOptions(Options):
    """Which agents the wrapper `opponents` plays, and with what policies."""

    policy: Annotated[OpponentPolicies, Field(min_length=1)]
    """For each agent that is played, its policy, named as in `run.policy`."""
    policy_options: dict[AgentName, dict[str, Any]] = {}
    """For each of those agents, its policy's options."""

    @model_validator(mode="after")
    def _options_follow_the_policy(self) -> Self:
        if stray := self.policy_options.keys() - self.policy.keys():
            raise ValueError(f"policy_options.{min(stray)}: that agent has no policy here")
        return self


class EvalOptions(Options):
    """The evaluations during training."""

    episodes: NonNegativeInt = 10
    """How many episodes an evaluation plays, the same ones each time. With 0 there are no evaluations."""
    every: PositiveInt | None = None
    """The steps between evaluations. By default, a fifth of `train.steps`."""
    overrides: tuple[Override, ...] = ()
    """What differs from training, such as `env.traffic_density=0.3`."""
    unseen_maps: bool = True
    """Where the env generates maps, play ones that training does not, unless `overrides` choose the first."""
    deterministic: bool = True
    """Take the best action. If false, a stochastic policy samples its actions."""
    opponents: OpponentPolicies = {}
    """Other policies for some of `train.opponents`. By default, `random` replaces `self` and `pool`."""

    def idle_options(self) -> dict[str, str]:
        return {} if self.episodes else {"every": "with no episodes"}


class TrainOptions(Options):
    """What `simdeck train` does."""

    library: str = "simdeck"
    """`simdeck`, `sb3`, `ding` or another in `LEARNER_REGISTRY`. `sb3` if only it has the algorithm."""
    algorithm: Annotated[str, BeforeValidator(_storable), RUNS_CODE] = "ppo"
    """One of the learner's, such as `ppo`, `qmix`, `dqn` or `sac`; for `sb3` also a class's import path."""
    steps: PositiveInt = 100_000
    """The steps to train for, summed over the envs. The last batch is always finished."""
    count: Literal["agent_steps", "env_steps"] = "agent_steps"
    """Whether a step of an env counts once for each learning agent or, as in papers on teams, once."""
    hyperparameters: Annotated[dict[str, Any], BeforeValidator(_storable), RUNS_CODE] = {}
    """The learner's options, the arguments of Stable-Baselines3's algorithm, or DI-engine's `policy`."""
    cost_limit: NonNegativeFloat | None = None
    """The most that an episode's `info["cost"]` should add up to, on average. `best` keeps to it."""
    groups: dict[str, Annotated[tuple[AgentName, ...], Field(min_length=1)]] = {}
    """Agents by the name of their group, which has a policy of its own. The rest are the group `others`."""
    device: str = "auto"
    """A torch device, such as `cpu` or `cuda:1`. `auto` is CUDA if there is any."""
    threads: int | None = Field(None, ge=1, le=1024)
    """How many threads torch may use. By default, the learner's choice."""
    checkpoint_every: PositiveInt | None = None
    """The steps between checkpoints. By default, a twentieth of `train.steps`."""
    keep_checkpoints: PositiveInt | None = None
    """How many of the newest are kept, beside the best. By default 1, and 20 for the opponent `pool`."""
    eval: EvalOptions = EvalOptions()
    """Evaluations during training."""
    opponents: OpponentPolicies = {}
    """Agents that do not learn, each with its policy. `self` is the last checkpoint, `pool` any kept one."""
    curriculum: dict[PositiveInt, tuple[Annotated[Override, AfterValidator(_env_or_wrappers)], ...]] = {}
    """For some numbers of steps, overrides that are in force from each env's next reset after them."""
    callbacks: tuple[ImportPath, ...] = ()
    """Functions that are called with each point of the curve. `train()` also takes them as objects."""
    start_from: Annotated[FilePath | None, RUNS_CODE] = None
    """A training run's folder, or one of its checkpoints, whose weights and statistics to start with."""

    @property
    def kept_checkpoints(self) -> int:
        return self.keep_checkpoints or (_KEPT_FOR_A_POOL if POOL in self.opponents.values() else 1)

    @property
    def hyperparameter_model(self) -> type[Options] | None:
        record, algorithm = self.declared()
        return algorithm.options or record.options

    def group_of(self, agent: object) -> str:
        return next((name for name, agents in self.groups.items() if str(agent) in agents), OTHERS)

    def declared(self) -> tuple[LearnerRecord, Algorithm]:
        """What the learner and the algorithm declare. Raises `ConfigError` if either is unknown."""
        try:
            record = LEARNER_REGISTRY.record(self.library)
        except ConfigError as error:
            raise ConfigError(f"train.library: {error}") from None
        try:
            algorithm = record.algorithm(self.algorithm)
        except ConfigError as error:
            hint = "; sb3 has it" if self.algorithm in LEARNER_REGISTRY.record("sb3").algorithms else ""
            raise ConfigError(f"train.algorithm: {self.library} has {error}{hint}") from None
        if not algorithm.stochastic and not self.eval.deterministic:
            raise ConfigError(f"train.eval.deterministic: {self.algorithm} has no distribution to sample")
        for name in self.changed(*set(get_args(Ability)) - set(algorithm.takes)):
            raise ConfigError(
                f"train.{name}: {self.library}'s {self.algorithm} cannot honour it; simdeck's ppo can"
            )
        return record, algorithm

    @model_validator(mode="before")
    @classmethod
    def _library_follows_algorithm(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and "algorithm" in values and "library" not in values:
            return {**values, "library": default_library(values["algorithm"])}
        return values

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if stray := self.eval.opponents.keys() - self.opponents.keys():
            raise ValueError(f"eval.opponents.{min(stray)}: that agent is not in train.opponents")
        named = Counter([*self.opponents, *(agent for agents in self.groups.values() for agent in agents)])
        if twice := [agent for agent, count in named.items() if count > 1]:
            raise ValueError(f"groups: {twice[0]} is also in another group, or an opponent")
        if self.groups and set(OWN_OPPONENTS) & {*self.opponents.values(), *self.eval.opponents.values()}:
            raise ValueError("groups: `self` and `pool` need one policy; let those agents learn, as a group")
        if self.library in LEARNER_REGISTRY:  # The config's `imports` may yet register another.
            self.declared()
        return self
