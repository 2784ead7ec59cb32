"""What each integration needs, so that a missing library is an error that gives the command."""

from importlib.util import find_spec

from simdeck.errors import UnavailableError
from simdeck.registry import Requirements

TORCH = Requirements(modules=("torch",), extra="train")
SB3 = Requirements(modules=("stable_baselines3", "tensorboard"), extra="train")
RLLIB = Requirements(modules=("ray", "tree"), packages=("ray[rllib]",))


def require_ding(user: str) -> None:
    """Installing it here would not do: it would take numpy back to 1.26."""
    if find_spec("ding") is None:
        raise UnavailableError(
            f"{user} needs DI-engine, which needs an environment of its own; "
            "in a clone of simdeck, run `.ci/environment ding` and then use .venvs/ding/bin/simdeck"
        )
