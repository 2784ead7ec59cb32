import sys

import pytest

from simdeck import SimulatorError
from simdeck.processes import Child, free_ports, launch


def starter(program, children):
    def start(port):
        children.append(Child([sys.executable, "-c", program], name="the game"))
        return children[-1]

    return start


def test_a_server_that_crashes_as_it_starts_gets_three_tries():
    children = []
    with pytest.raises(SimulatorError, match=r"(?s)the game did not answer: it exited with code 1.*no GPU"):
        launch.launch_server(starter("raise SystemExit('no GPU')", children), lambda port: None, 60)
    assert len(children) == 3


def test_a_server_that_hangs_gets_one_try_and_is_ended():
    children = []
    with pytest.raises(SimulatorError, match=r"within 0\.1 s"):
        launch.launch_server(starter("import time; time.sleep(600)", children), lambda port: None, 0.1)
    assert [child.alive for child in children] == [False]


def test_a_port_is_not_given_to_a_second_launch_while_the_first_is_starting(monkeypatch):
    first, _, other = free_ports(3)
    draws = iter([range(first, first + 2), range(first + 1, first + 2), range(other, other + 1)])
    monkeypatch.setattr(launch, "free_ports", lambda count: next(draws))
    start = starter("", [])
    _, port, (_, second_port, _) = launch.launch_server(
        start, lambda port: launch.launch_server(start, lambda port: True, 60), 60, port_count=2
    )
    assert (port, second_port) == (first, other)
