"""CARLA and its Traffic Manager listen on all interfaces, with no password. This keeps other machines out."""

from simdeck.envs.carla.options import CarlaOptions
from simdeck.errors import ConfigError
from simdeck.processes import network

_REMEDY = "Behind a firewall that keeps other machines out, set server.exposed: true"


def must_confine_server(options: CarlaOptions) -> bool:
    """Whether the server needs a private network. Raises `ConfigError` if it does and can get none."""
    if options.engine != "launch" or options.server.exposed or network.is_private():
        return False
    _require_namespaces("CARLA")
    return True


def require_confined_manager(options: CarlaOptions) -> None:
    """The Traffic Manager is part of the client, so this process must be in a private network."""
    if options.autopilot != "traffic_manager" or options.server.exposed or network.is_private():
        return
    if options.engine == "attach":
        cause = "from a private network it could not reach an attached server"
    else:
        _require_namespaces("The Traffic Manager")
        cause = "only an env from simdeck.make or make_vec can be given a private network"
    raise ConfigError(f"The Traffic Manager listens on all interfaces, and {cause}. {_REMEDY}")


def _require_namespaces(program: str) -> None:
    if reason := network.why_forbidden():
        raise ConfigError(
            f"{program} listens on all interfaces, and this system allows no network namespace to keep it "
            f"private ({reason}). {_REMEDY}"
        )
