"""One server for most tests: CARLA itself where CARLA_SERVER is set, or else the stand-in."""

from contextlib import ExitStack, closing
from importlib.util import find_spec

import pytest

from simdeck.envs.carla import CarlaMultiEnv, CarlaOptions
from tests.envs.carla.helpers import REAL

if find_spec("carla") is None:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def own_server():
    """The options of an env that starts a server for itself. CARLA builds DemoTown from its OpenDRIVE."""
    if not REAL:
        return {"engine": "standin", "scenarios": "DEMO_JUNCTION"}
    return {"engine": "launch", "scenarios": "DEMO_JUNCTION"}


@pytest.fixture(scope="session")
def shared_server(own_server):
    """The options of an env that attaches to the shared server."""
    from simdeck.envs.carla.server.launch import LaunchedServer

    with closing(LaunchedServer(CarlaOptions.parse(own_server))) as server:
        server.connect()
        yield own_server | {"engine": "attach", "server": {"port": server.port}}


@pytest.fixture
def closed_later():
    with ExitStack() as stack:
        yield lambda env: stack.enter_context(closing(env))


@pytest.fixture
def make_env(shared_server, closed_later):
    """Builds envs on the shared server. It serves one at a time, so each closes the one before."""
    made = []

    def make(**options):
        for env in made:
            env.close()
        made.append(closed_later(CarlaMultiEnv(shared_server, **options)))
        return made[-1]

    return make


@pytest.fixture
def towns(test_data):
    """The options for CARLA's own towns."""
    return {"engine": "launch"} if REAL else {"engine": "standin", "maps_dir": test_data / "carla" / "towns"}
