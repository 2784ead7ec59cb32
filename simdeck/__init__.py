"""One YAML builds, wraps, vectorises, runs, trains on and benchmarks an env from any of four simulators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simdeck.errors import ConfigError, SimulatorError, UnavailableError
from simdeck.integrations.ids import register_ids as _register_ids

if TYPE_CHECKING:
    from simdeck.api import make, make_vec
    from simdeck.config import load_config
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

# Every stand-in server and worker imports this package, and most need little of it.
_HOMES = {
    "ENV_REGISTRY": "registry",
    "POLICY_REGISTRY": "registry",
    "WRAPPER_REGISTRY": "registry",
    "load_config": "config",
    "make": "api",
    "make_vec": "api",
}

if not TYPE_CHECKING:  # A checker that saw it would accept any name.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_register_ids()
