"""One YAML builds, wraps, vectorises, runs, trains on and benchmarks an env from any of four simulators."""

from typing import TYPE_CHECKING

from lazy_loader import attach as _attach

from simdeck.integrations.ids import register_ids as _register_ids

if TYPE_CHECKING:
    from simdeck.api import make, make_vec
    from simdeck.config import load_config
    from simdeck.core.batch import batched
    from simdeck.core.step import AnyEnv
    from simdeck.errors import BadResultError, ConfigError, SimulatorError, UnavailableError
    from simdeck.registry import ENV_REGISTRY, LEARNER_REGISTRY, POLICY_REGISTRY, WRAPPER_REGISTRY

__version__ = "0.2.0"

__all__ = [
    "ENV_REGISTRY",
    "LEARNER_REGISTRY",
    "POLICY_REGISTRY",
    "WRAPPER_REGISTRY",
    "AnyEnv",
    "BadResultError",
    "ConfigError",
    "SimulatorError",
    "UnavailableError",
    "batched",
    "load_config",
    "make",
    "make_vec",
]

# Every stand-in server and worker imports this package, and most need little of it.
if not TYPE_CHECKING:  # A checker that saw it would accept any name.
    __getattr__, __dir__, _ = _attach(
        __name__,
        submod_attrs={
            "api": ["make", "make_vec"],
            "config": ["load_config"],
            "core.batch": ["batched"],
            "core.step": ["AnyEnv"],
            "errors": ["BadResultError", "ConfigError", "SimulatorError", "UnavailableError"],
            "registry": ["ENV_REGISTRY", "LEARNER_REGISTRY", "POLICY_REGISTRY", "WRAPPER_REGISTRY"],
        },
    )

_register_ids()
