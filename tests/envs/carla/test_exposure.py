"""Who can reach a launched server and its Traffic Manager. Two network namespaces stand for two machines."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from simdeck import ConfigError, make
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.processes import network

PATIENCE_S = 120
HOST, NEIGHBOUR = "192.0.2.1", "192.0.2.2"
OPEN_STANDIN = """#!{python}
import runpy, socket
bind = socket.socket.bind
socket.socket.bind = lambda self, address: bind(self, ("0.0.0.0", address[1]))  # As CARLA does.
runpy.run_module("simdeck.standins.carla", run_name="__main__")
"""
OWNER = """
import json, sys, simdeck
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.actions import FORWARD
way, options = sys.argv[1], json.loads(sys.argv[2])
config = {"env": {"type": "carla_multi", **options}}
if way == "make_vec":
    env = simdeck.make_vec(config | {"vector": {"num_envs": 1, "executor": "process"}})
    env.reset(seed=0)
    steps = [env.step([FORWARD] * env.num_envs) for _ in range(20)]
    picture, earned = steps[-1][0][0], sum(step[1][0] for step in steps)
else:
    env = CarlaMultiEnv(options) if way == "class" else simdeck.make(config)
    env.reset(seed=0)
    steps = [env.step({"car1": FORWARD}) for _ in range(20)]
    picture, earned = steps[-1][0]["car1"], sum(step[1]["car1"] for step in steps)
print("drives" if picture.std() > 0 and earned > 0 else "stands", flush=True)
sys.stdin.read()
env.close()
"""
REACH = """
import socket, sys
print([port for port in map(int, sys.argv[2:]) if not socket.socket().connect_ex((sys.argv[1], port))])
"""


def inside(namespace, *command):
    return ["nsenter", "--target", str(namespace.pid), "--net", *map(str, command)]


@pytest.fixture
def machines():
    """Two processes, each in a new namespace, with a cable between them."""
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        idle = ["unshare", "--net", "sh", "-c", "echo ready; read _"]
        host, neighbour = (stack.enter_context(subprocess.Popen(idle, **pipes)) for _ in range(2))
        assert host.stdout.readline() == neighbour.stdout.readline() == b"ready\n"
        for namespace, line in [
            (host, f"link add cable type veth peer name cable netns {neighbour.pid}"),
            (host, f"address add {HOST}/24 dev cable"),
            (neighbour, f"address add {NEIGHBOUR}/24 dev cable"),
            (host, "address add 1.0.0.127/32 dev lo"),  # An exposed Traffic Manager needs a route to it.
            (host, "link set lo up"),
            (host, "link set cable up"),
            (neighbour, "link set cable up"),
        ]:
            subprocess.run(inside(namespace, "ip", *line.split()), check=True, timeout=PATIENCE_S)
        yield host, neighbour


@pytest.fixture
def binary(tmp_path):
    file = tmp_path / "CarlaUE4.sh"
    file.write_text(OPEN_STANDIN.format(python=sys.executable))
    file.chmod(0o755)
    return str(file)


def listening_ports(owner):
    """In the namespaces of a process and of all that it has started."""
    family = [owner, *psutil.Process(owner.pid).children(recursive=True)]
    tables = (Path(f"/proc/{each.pid}/net/tcp").read_text() for each in family)
    rows = [line.split() for table in tables for line in table.splitlines()]
    return sorted({int(row[1].partition(":")[2], 16) for row in rows if row[3] == "0A"})


@pytest.mark.isolated
@pytest.mark.parametrize(
    ("way", "autopilot", "exposed", "reachable"),
    [
        ("class", "follower", False, 0),
        ("make", "follower", False, 0),
        ("make", "traffic_manager", False, 0),
        ("make_vec", "traffic_manager", False, 0),
        ("make", "traffic_manager", True, 3),  # The calls, the streams and the manager.
    ],
)
def test_another_machine_reaches_only_an_exposed_server(machines, binary, way, autopilot, exposed, reachable):
    host, neighbour = machines
    server = {"binary": binary} | ({"exposed": True} if exposed else {})
    options = {"scenarios": "DEMO_JUNCTION", "autopilot": autopilot, "num_vehicles": 2, "server": server}
    command = inside(host, sys.executable, "-c", OWNER, way, json.dumps(options))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"drives\n"
        ports = listening_ports(owner)
        reach = inside(neighbour, sys.executable, "-c", REACH, HOST, *ports)
        reached = json.loads(subprocess.check_output(reach, timeout=PATIENCE_S))
        started = psutil.Process(owner.pid).children(recursive=True)
    assert len(ports) >= 3
    assert len(reached) == reachable
    assert owner.returncode == 0
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(started, 5)[1])


@pytest.fixture
def on_a_network(monkeypatch):
    monkeypatch.setattr(network, "is_private", lambda: False)
    monkeypatch.setattr(network, "why_forbidden", lambda: None)


@pytest.mark.usefixtures("on_a_network")
@pytest.mark.parametrize("autopilot", ["follower", "traffic_manager"])
def test_where_namespaces_are_forbidden_a_launch_needs_exposed(monkeypatch, binary, autopilot):
    monkeypatch.setattr(network, "why_forbidden", lambda: "unshare: Operation not permitted")
    config = {"env": {"type": "carla_multi", "autopilot": autopilot, "server": {"binary": binary}}}
    with pytest.raises(ConfigError, match=r"Operation not permitted.*server\.exposed: true"):
        make(config)
    make(config, ["env.server.exposed=true"]).close()


@pytest.mark.usefixtures("on_a_network")
@pytest.mark.parametrize(("engine", "cause"), [("attach", "an attached server"), ("standin", "simdeck.make")])
def test_a_traffic_manager_that_cannot_be_hosted_needs_exposed(engine, cause):
    options = {"engine": engine, "scenarios": "DEMO_JUNCTION", "autopilot": "traffic_manager"}
    with pytest.raises(ConfigError, match=rf"{cause}.*server\.exposed: true"):
        CarlaMultiEnv(options)
    CarlaMultiEnv(options, server={"exposed": True}).close()


def test_exposed_is_refused_where_nothing_would_listen():
    with pytest.raises(ConfigError, match=r"server\.exposed is for engine: launch"):
        CarlaMultiEnv(engine="standin", scenarios="DEMO_JUNCTION", server={"exposed": True})
