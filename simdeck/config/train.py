"""The `train` section."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from simdeck.config.vector import Override
from simdeck.registry import Options
from simdeck.registry.options import absolute_import_path


def _storable(value: Any) -> Any:
    """As a run folder's config can hold it, and mean the same."""
    if isinstance(value, dict):
        return {name: _storable(each) for name, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"numbers should be finite, not {value}")
    return absolute_import_path(value) if isinstance(value, str) and ".py:" in value else value


class EvalOptions(Options):
    episodes: NonNegativeInt = 10
    """How many episodes an evaluation plays, the same ones each time. With 0 there are no evaluations."""
    every: PositiveInt | None = None
    """The steps between evaluations. By default, a fifth of `train.steps`."""
    overrides: tuple[Override, ...] = ()
    """What differs from training, such as `env.start_seed=1000` for maps that it has not seen."""
    deterministic: bool = True
    """Take the best action. If false, PPO samples its actions."""


class TrainOptions(Options):
    library: Literal["sb3", "ding"] = "sb3"
    """The library that trains: Stable-Baselines3 or DI-engine."""
    algorithm: Literal["ppo", "dqn"] = "ppo"
    """DQN needs discrete actions."""
    steps: PositiveInt = 100_000
    """The steps to train for, summed over envs and agents. The last batch is always finished."""
    hyperparameters: Annotated[dict[str, Any], BeforeValidator(_storable)] = {}
    """The arguments of Stable-Baselines3's algorithm, or DI-engine's `policy` config."""
    device: str = "auto"
    """A torch device, such as `cpu` or `cuda:1`. `auto` is CUDA if there is any."""
    threads: int | None = Field(None, ge=1, le=1024)
    """How many threads torch may use. By default, torch's own choice."""
    checkpoint_every: PositiveInt | None = None
    """The steps between checkpoints. By default, a twentieth of `train.steps`."""
    eval: EvalOptions = EvalOptions()
    """Evaluations during training."""

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if self.algorithm == "dqn" and not self.eval.deterministic:
            raise ValueError("eval.deterministic: false is for ppo; dqn has no distribution to sample")
        return self
