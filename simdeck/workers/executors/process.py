"""`executor: process`: hosts in worker processes, of this Python or another."""

import contextlib
import json
import os
import selectors
import signal
import socket
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from simdeck.config import Config
from simdeck.config.vector import VectorOptions
from simdeck.processes import Child, network
from simdeck.processes.child import Command
from simdeck.workers import pickling
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.executors.base import Link, spread, thread_limits
from simdeck.workers.executors.channel import Channel
from simdeck.workers.protocol import Request, WorkerLostError, load_results
from simdeck.workers.recipes import Recipe
from simdeck.workers.runtimes.interpreter import Interpreter, interpreter_for

_CLOSE_TIMEOUT_S = 10.0
_STACK_LINES = 12
_STDERR = 2


class ProcessExecutor:
    """Runs each env host in a worker process."""

    in_process = False

    def __init__(self, options: VectorOptions) -> None:
        self._options = options
        self._selector = selectors.DefaultSelector()
        self.memory: SharedMemory | None = SharedMemory.create()
        self._free_memory = weakref.finalize(self, self.memory.close)

    def place(self, configs: Sequence[Config]) -> list[list[int]]:
        return spread(configs, self._options.workers or usable_cores())

    def pack(self, config: Config) -> Recipe:
        return Recipe.of(config)

    def start(self, name: str, config: Config) -> Link:
        assert self.memory is not None
        limits = thread_limits(self._options.threads)
        confined = config.engine.private_network and network.can_confine()
        return ProcessLink(name, interpreter_for(config), limits, self.memory, self._selector, confined)

    def wait(self, timeout_s: float) -> list[Link]:
        if ready := self._selector.select(timeout_s):
            return [key.data for key, _ in ready]
        # A process that a worker forked can hold its socket open.
        return [key.data for key in self._selector.get_map().values() if not key.data.child.alive]

    def close(self) -> None:
        self._selector.close()
        self._free_memory()


class ProcessLink:
    """One worker process and the socket to it.

    The worker is a new program, never a fork: the parent may hold a simulator, or threads.
    """

    def __init__(
        self,
        name: str,
        interpreter: Interpreter,
        variables: dict[str, str],
        memory: SharedMemory,
        selector: selectors.BaseSelector,
        confined: bool = False,
    ) -> None:
        ours, theirs = socket.socketpair()
        with contextlib.ExitStack() as started:
            started.enter_context(theirs)
            output = os.dup(_STDERR)  # The parent's stdout may be a JSON document.
            started.callback(os.close, output)
            inherited = [theirs.fileno(), output, memory.descriptor]

            def command(scratch: Path) -> Command:
                settings = {"socket": theirs.fileno(), "output": output, "stack": str(scratch / "stack")}
                start = interpreter.command("simdeck.workers.executors.worker_main", scratch)
                start.append(json.dumps(settings))
                return network.in_private_network(start) if confined else start

            environment = interpreter.environment() | variables
            self.child = Child(command, name=name, env=environment, pass_fds=inherited, grace_s=0)
        ours.setblocking(False)
        self._hint = interpreter.hint
        self._channel = Channel(ours)
        self._selector = selector
        self._writing = False
        self._answered = False
        selector.register(ours, selectors.EVENT_READ, self)
        self._finish = weakref.finalize(self, _finish, os.getpid(), ours, self.child)

    def send(self, requests: Sequence[Request], eager: bool) -> None:
        try:
            self._channel.send(pickling.dumps(requests), len(requests), eager)
        except ConnectionError:
            return  # `receive` will find that it is gone.
        if self._channel.unsent:
            self._watch_writing()

    def receive(self) -> list[Any]:
        try:
            if self._writing:
                self._channel.flush()
                self._watch_writing()
            frames = self._channel.receive()
            if not frames and not self.child.alive:
                raise EOFError
        except (EOFError, ConnectionError):
            cause = self._end("was lost") if self._answered else self._end("did not start") + self._hint
            raise WorkerLostError(cause) from None
        results = []
        for payload, count, _ in frames:
            results += load_results(payload, count)
            self._answered = True
        return results

    def discard_answers(self, timeout_s: float) -> bool:
        return self._finish.alive and self._channel.resynchronize(timeout_s)

    def abandon(self, what: str) -> str:
        if self._answered and self.child.alive:
            os.kill(self.child.pid, signal.SIGUSR1)  # It writes down where it is.
            self.child.wait(0.1)
        return self._end(what)

    def hang_up(self) -> None:
        _hang_up(self._channel.socket)

    def close(self) -> None:
        if self._finish.alive:
            self._selector.unregister(self._channel.socket)
            self._finish()

    def _watch_writing(self) -> None:
        self._writing = bool(self._channel.unsent)
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._writing else 0)
        self._selector.modify(self._channel.socket, events, self)

    def _end(self, what: str) -> str:
        file = self.child.scratch / "stack"
        stack = file.read_text(errors="replace").partition("\nExtension modules")[0] if file.exists() else ""
        cause = str(self.child.failure(what))
        self.close()
        return "\n".join([cause, *filter(None, stack.splitlines()[:_STACK_LINES])])


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _finish(owner: int, connection: socket.socket, child: Child) -> None:
    """Give the envs time to close: a video is not complete until then."""
    if os.getpid() == owner:
        with connection, child:
            _hang_up(connection)
            child.wait(_CLOSE_TIMEOUT_S)


def usable_cores() -> int:
    """How many cores this process may run on."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
