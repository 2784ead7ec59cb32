from importlib.util import find_spec
from typing import NamedTuple

import pytest

collect_ignore_glob = [] if find_spec("carla") else ["test_*.py"]


class Server(NamedTuple):
    child: object
    port: int
    maps: object
    client: object


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    from tests.standins.carla.driving import connect, running

    maps = tmp_path_factory.mktemp("maps")
    unreal_flags = ["-RenderOffScreen", "-nosound", "-quality-level=Low", "-ini:[/Script/Engine]:r.Adapter=0"]
    with running("--maps-dir", maps, *unreal_flags) as (child, port):
        yield Server(child, port, maps, connect(port))


@pytest.fixture
def stage_in(server):
    from tests.standins.carla.driving import Stage

    stages = []

    def load(town="DemoTown", **options):
        if stages:
            stages.pop().clear()
        stages.append(Stage(server.client, town, **options))
        return stages[0]

    yield load
    for stage in stages:
        stage.clear()


@pytest.fixture
def stage(stage_in):
    return stage_in()
