import gc
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from simdeck.errors import SimulatorError
from simdeck.processes import LOOPBACK, Child, accepts_connections, free_ports, ports
from tests.vector.support import eventually, is_gone

# It prints the id of a grandchild. Both ignore a polite request to end.
STUBBORN = "trap '' TERM; sleep 600 & echo $!; wait"


def shell(script, **options):
    return Child(["sh", "-c", script], name="the server", **options)


def test_stopping_ends_a_stubborn_child_its_own_children_and_its_folder():
    child = shell(STUBBORN, grace_s=0.05)
    grandchild = int(eventually(child.log_tail))
    child.stop()
    child.stop()
    assert not child.alive
    assert not child.scratch.exists()
    eventually(lambda: is_gone(grandchild))


def test_a_child_may_tidy_up_before_it_is_killed_even_if_it_was_stopped(tmp_path):
    script = "trap 'touch tidied; exit' TERM; echo ready; while :; do sleep 0.05; done"
    with shell(script, cwd=tmp_path, grace_s=60) as child:
        eventually(child.log_tail)
        os.kill(child.pid, signal.SIGSTOP)
    assert (tmp_path / "tidied").exists()


def test_a_child_ends_with_its_object():
    pid = shell("exec sleep 600").pid
    gc.collect()
    assert is_gone(pid)


def test_the_command_can_use_a_private_scratch_folder():
    with Child(lambda scratch: ["touch", scratch / "made"], name="touch") as child:
        assert child.wait(60) == 0
        assert (child.scratch / "made").exists()
        assert child.scratch.stat().st_mode & 0o777 == 0o700


def test_a_missing_program_is_named_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    children = set(psutil.Process().children())
    with pytest.raises(SimulatorError, match=r"the server could not be started: .*no-such-program"):
        Child(["no-such-program"], name="the server")
    assert not any(tmp_path.iterdir())
    assert set(psutil.Process().children()) <= children


@pytest.mark.parametrize(
    ("ending", "told"), [("exit 3", "exited with code 3"), ("kill -SEGV $$", "was killed by SIGSEGV")]
)
def test_a_child_that_ends_while_awaited_is_reported_with_its_log(ending, told):
    child = shell(f"seq 100; printf 'bad \\377 byte'; {ending}")
    with pytest.raises(SimulatorError) as raised:
        child.wait_until(lambda: None, 60, "open its port")
    first, _, *log = str(raised.value).splitlines()
    assert first == f"the server did not open its port: it {told}"
    assert log == [*map(str, range(82, 101)), "bad \N{REPLACEMENT CHARACTER} byte"]


def test_a_wait_has_a_deadline_after_which_the_child_is_stopped():
    child = shell("exec sleep 600")
    assert child.wait(0.01) is None
    assert child.wait_until(lambda: "ready", 0, "answer") == "ready"
    with pytest.raises(SimulatorError, match=r"did not answer within 0\.05 s$"):
        child.wait_until(lambda: None, 0.05, "answer")
    assert not child.alive


def test_the_log_is_read_in_whole_lines_and_each_only_once():
    with shell("printf 'one\\ntwo\\nthr'") as child:
        child.wait(60)
        assert (child.read_log(), child.read_log()) == ("one\ntwo\n", "")


def test_a_child_inherits_only_what_it_is_given():
    reader, writer = os.pipe()
    source = f"import os; os.write({writer}, os.environ['WORD'].encode()); os.fstat({reader})"
    with Child(
        [sys.executable, "-S", "-c", source], name="it", env={"WORD": "hi"}, pass_fds=[writer]
    ) as child:
        os.close(writer)
        assert child.wait(60) == 1
        assert "Bad file descriptor" in child.log_tail()
    with os.fdopen(reader) as pipe:
        assert pipe.read() == "hi"


OWNER = f"""
import os, sys, time
from simdeck.processes import Child
child = Child(["sh", "-c", {STUBBORN!r}], name="server")
grandchild = child.wait_until(child.log_tail, 60, "start")
if os.fork() == 0:
    sys.exit()  # This copy runs its exit handlers.
os.wait()
if (lingering := os.fork()) == 0:
    sys.stdin.read()
    os._exit(0)
print(child.pid, grandchild, child.scratch, flush=True)
sys.stdin.read()
"""


def test_children_end_with_a_killed_owner_and_not_with_its_forks():
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        child, grandchild, scratch = owner.stdout.readline().decode().split()
        assert not is_gone(int(child))
        assert Path(scratch).exists()
        owner.kill()
        eventually(lambda: is_gone(int(child)) and is_gone(int(grandchild)) and not Path(scratch).exists())


def test_on_windows_a_child_is_refused(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    with pytest.raises(ImportError, match="use WSL"):
        shell("true")


def test_free_ports_are_consecutive_and_can_be_listened_on():
    found = free_ports(3)
    assert list(found) == [found[0], found[0] + 1, found[0] + 2]
    with socket.socket() as server:
        server.bind((LOOPBACK, found[2]))
        assert not accepts_connections(LOOPBACK, found[2])
        server.listen()
        assert accepts_connections(LOOPBACK, found[2])


def test_a_port_in_use_is_never_offered(monkeypatch):
    with socket.create_server((LOOPBACK, 0)) as server:
        taken = server.getsockname()[1]
        monkeypatch.setattr(ports, "_PORTS", range(taken, taken + 1))
        with pytest.raises(SimulatorError, match="no 1 free ports"):
            free_ports()
