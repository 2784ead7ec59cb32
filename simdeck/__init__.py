"""One YAML builds, wraps, vectorises, runs, trains on and benchmarks an env from any of four simulators."""

from typing import TYPE_CHECKING

from simdeck.errors import BadResultError, ConfigError, SimulatorError, UnavailableError
from simdeck.integrations.ids import register_ids as _register_ids
from simdeck.lazy import lazy_exports as _lazy_exports

if TYPE_CHECKING:
    from simdeck.api import make, make_vec
    from simdeck.config import load_config
    from simdeck.core.batch import batched
    from simdeck.core.step import AnyEnv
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
_HOMES = {
    "ENV_REGISTRY": "registry",
    "LEARNER_REGISTRY": "registry",
    "POLICY_REGISTRY": "registry",
    "WRAPPER_REGISTRY": "registry",
    "AnyEnv": "core.step",
    "batched": "core.batch",
    "load_config": "config",
    "make": "api",
    "make_vec": "api",
}

if not TYPE_CHECKING:  # A checker that saw it would accept any name.
    __getattr__, __dir__ = _lazy_exports(__name__, _HOMES)

_register_ids()
