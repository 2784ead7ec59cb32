"""A worker process: `main` answers requests until the parent hangs up."""

import contextlib
import faulthandler
import json
import os
import select
import signal
import socket
import sys
import time
from pathlib import Path

from simdeck.workers import pickling
from simdeck.workers.env_host import EnvHost
from simdeck.workers.executors.channel import Channel, Frame
from simdeck.workers.placement import place_for_pool
from simdeck.workers.protocol import Failure, dump_results

# Answers go out at least this often, so that the parent's deadline is for one request, not for a batch.
_HOLD_S = 0.05
_STAY_AWAKE_S = 0.0005


def main() -> None:
    settings = json.loads(sys.argv.pop())
    channel = Channel(socket.socket(fileno=settings["socket"]))
    channel.socket.set_inheritable(False)  # The parent learns of this process's end when it closes.
    _print_to(settings["output"])
    host, requests = EnvHost(place_for_pool), select.poll()
    requests.register(channel.socket, select.POLLIN)
    with Path(settings["stack"]).open("w") as stack, contextlib.closing(host):
        faulthandler.enable(stack, all_threads=False)
        faulthandler.register(signal.SIGUSR1, stack, all_threads=False)
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                _stay_awake(requests)
                for frame in channel.receive():
                    _answer(host, channel, frame)


def _stay_awake(requests: "select.poll") -> None:
    """Watch for the next request for a moment, giving way to any process that wants the core.

    A sleeping worker takes longer to wake than a quick env takes to step, and often wakes on a busy core.
    """
    until = time.monotonic() + _STAY_AWAKE_S
    while not requests.poll(0) and time.monotonic() < until:
        os.sched_yield()


def _answer(host: EnvHost, channel: Channel, frame: Frame) -> None:
    payload, count, eager = frame
    if not count:
        channel.socket.sendall(payload)
        return
    try:
        requests = pickling.loads(payload)
    except Exception as error:
        channel.send(dump_results([Failure(error)] * count), count)
        return
    results = []
    due = time.monotonic() + _HOLD_S
    for request in requests:
        results.append(host.answer(request))
        count -= 1
        if eager or not count or time.monotonic() > due:
            channel.send(dump_results(results), len(results))
            results = []
            due = time.monotonic() + _HOLD_S


def _print_to(descriptor: int) -> None:
    """Until now output went to a log, for the parent to quote if this process could not start."""
    os.dup2(descriptor, sys.stdout.fileno())
    os.dup2(descriptor, sys.stderr.fileno())
    os.close(descriptor)
