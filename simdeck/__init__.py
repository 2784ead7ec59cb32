"""One YAML builds, wraps, vectorises, runs, trains on and benchmarks an env from any of four simulators."""

from simdeck.api import make, make_vec
from simdeck.config import load_config
from simdeck.errors import ConfigError, SimulatorError, UnavailableError
from simdeck.registry import ENV_REGISTRY, POLICY_REGISTRY, WRAPPER_REGISTRY

__all__ = [
    "ENV_REGISTRY",
    "POLICY_REGISTRY",
    "WRAPPER_REGISTRY",
    "ConfigError",
    "SimulatorError",
    "UnavailableError",
    "load_config",
    "make",
    "make_vec",
]
