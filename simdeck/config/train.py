"""The `train` section."""

import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from simdeck.config.run import OTHERS, AgentName, PolicyName
from simdeck.config.vector import Override
from simdeck.errors import ConfigError
from simdeck.registry import RUNS_CODE, FilePath, ImportPath, Options
from simdeck.registry.learners import LEARNER_REGISTRY, Algorithm, LearnerRecord
from simdeck.registry.options import absolute_import_path

SELF = "self"
"""As an opponent, the learner's own last checkpoint."""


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
    """The options of the wrapper `opponents`."""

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
    """Other policies for some of `train.opponents`. By default, `random` takes the place of `self`."""

    def idle_options(self) -> dict[str, str]:
        return {} if self.episodes else {"every": "with no episodes"}


class TrainOptions(Options):
    """What `simdeck train` does."""

    library: str = "sb3"
    """The learner: `sb3` (Stable-Baselines3), `ding` (DI-engine), or another in `LEARNER_REGISTRY`."""
    algorithm: Annotated[str, BeforeValidator(_storable), RUNS_CODE] = "ppo"
    """One of the learner's, such as `dqn`, `sac` or `maskable_ppo`; for `sb3` also a class's import path."""
    steps: PositiveInt = 100_000
    """The steps to train for, summed over envs and learning agents. The last batch is always finished."""
    hyperparameters: Annotated[dict[str, Any], BeforeValidator(_storable), RUNS_CODE] = {}
    """The arguments of Stable-Baselines3's algorithm, DI-engine's `policy` config, or a learner's options."""
    device: str = "auto"
    """A torch device, such as `cpu` or `cuda:1`. `auto` is CUDA if there is any."""
    threads: int | None = Field(None, ge=1, le=1024)
    """How many threads torch may use. By default, torch's own choice."""
    checkpoint_every: PositiveInt | None = None
    """The steps between checkpoints. By default, a twentieth of `train.steps`."""
    eval: EvalOptions = EvalOptions()
    """Evaluations during training."""
    opponents: OpponentPolicies = {}
    """Agents that are played and do not learn, each with its policy. `self` is the last checkpoint."""
    curriculum: dict[PositiveInt, tuple[Annotated[Override, AfterValidator(_env_or_wrappers)], ...]] = {}
    """For some numbers of steps, overrides that are in force from each env's next reset after them."""
    callbacks: tuple[ImportPath, ...] = ()
    """Functions that are called with each point of the curve, as a mapping."""
    start_from: Annotated[FilePath | None, RUNS_CODE] = None
    """A training run's folder, or one of its checkpoints, whose weights and statistics to start with."""

    def declared(self) -> tuple[LearnerRecord, Algorithm]:
        """What the learner and the algorithm declare. Raises `ConfigError` if either is unknown."""
        try:
            record = LEARNER_REGISTRY.record(self.library)
        except ConfigError as error:
            raise ConfigError(f"train.library: {error}") from None
        try:
            algorithm = record.algorithm(self.algorithm)
        except ConfigError as error:
            raise ConfigError(f"train.algorithm: {self.library} has {error}") from None
        if not algorithm.stochastic and not self.eval.deterministic:
            raise ConfigError(f"train.eval.deterministic: {self.algorithm} has no distribution to sample")
        return record, algorithm

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if stray := self.eval.opponents.keys() - self.opponents.keys():
            raise ValueError(f"eval.opponents.{min(stray)}: that agent is not in train.opponents")
        if self.library in LEARNER_REGISTRY:  # The config's `imports` may yet register another.
            self.declared()
        return self
