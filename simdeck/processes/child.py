"""One child process, with a log, a scratch folder and deadlines."""

import os
import shutil
import signal
import subprocess
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Self, TypeVar

from simdeck.errors import SimulatorError
from simdeck.processes.group import Group
from simdeck.processes.scratch import scratch_path

T = TypeVar("T")
Command = Sequence[str | Path]

_POLL_S = 0.02
_LOG_TAIL_BYTES = 4000
_LOG_TAIL_LINES = 20
_EXIT_NOTICE_S = 0.2
_KILL_TIMEOUT_S = 10.0


class Child:
    """A child process that, with all that it starts, outlives neither this object nor this program.

    `command` may be a function of the scratch folder, which is removed when the child ends.
    With `capture=False` the child writes to this program's stdout and stderr instead of a log.
    """

    def __init__(
        self,
        command: Command | Callable[[Path], Command],
        *,
        name: str,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
        capture: bool = True,
        grace_s: float = 2.0,
    ) -> None:
        self.name = name
        self.scratch = scratch_path()
        self._log = self.scratch / "log"
        self._log_read_bytes = 0
        group = Group(self.scratch)  # First, so that the folder never exists unguarded.
        try:
            self.scratch.mkdir(mode=0o700)
            with self._log.open("ab") as log:
                self._process = subprocess.Popen(
                    command(self.scratch) if callable(command) else command,
                    stdin=subprocess.DEVNULL,
                    stdout=log if capture else None,
                    stderr=log if capture else None,
                    env=env,
                    cwd=cwd,
                    process_group=group.id,
                    pass_fds=pass_fds,
                )
        except BaseException as error:
            group.kill()
            shutil.rmtree(self.scratch, ignore_errors=True)
            if isinstance(error, OSError):
                raise SimulatorError(f"{name} could not be started: {error}") from error
            raise
        self._reap = weakref.finalize(self, _reap, os.getpid(), self._process, group, self.scratch, grace_s)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait(self, timeout_s: float) -> int | None:
        """The exit code, or None if the child is still running at the deadline."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(timeout_s)
        return None

    def wait_until(self, ready: Callable[[], T | None], timeout_s: float, awaited: str) -> T:
        """Poll `ready` for a true value. `awaited` completes "did not ...", as in "open its port"."""
        deadline = time.monotonic() + timeout_s
        while not (result := ready()):
            if not self.alive:
                raise self.failure(f"did not {awaited}")
            if time.monotonic() > deadline:
                raise self.failure(f"did not {awaited} within {timeout_s:g} s")
            time.sleep(_POLL_S)
        return result

    def failure(self, what: str) -> SimulatorError:
        """Stop the child, and return an error with how it ended and the end of its log."""
        code = self.wait(_EXIT_NOTICE_S)  # A socket breaks a moment before its process is gone.
        ending = "" if code is None else f": it {_describe_exit(code)}"
        tail = self.log_tail()
        self.stop()
        log = f"\nThe end of its log:\n{tail}" if tail else ""
        return SimulatorError(f"{self.name} {what}{ending}{log}")

    def log_tail(self) -> str:
        if not self._log.exists():
            return ""
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _LOG_TAIL_BYTES))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-_LOG_TAIL_LINES:])

    def read_log(self) -> str:
        """The whole lines that the child has written since the last call."""
        with self._log.open("rb") as log:
            log.seek(self._log_read_bytes)
            lines, newline, _ = log.read().rpartition(b"\n")
        self._log_read_bytes += len(lines + newline)
        return (lines + newline).decode(errors="replace")

    def stop(self) -> None:
        """Ask the child to end, then kill what remains. It is safe to call twice."""
        self._reap()

    def __reduce__(self) -> NoReturn:
        raise SimulatorError(
            f"an env cannot be copied or pickled while {self.name} runs in another process; "
            "make a second env, and repeat the seed and the actions there"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _reap(owner: int, process: subprocess.Popen[bytes], group: Group, scratch: Path, grace_s: float) -> None:
    if os.getpid() != owner:  # A forked copy of the owner is exiting.
        return
    try:
        group.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace_s)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)  # Before the guard goes, in case this process is killed.
        group.kill()
        process.kill()  # It may have left the group.
        process.wait(_KILL_TIMEOUT_S)
        shutil.rmtree(scratch, ignore_errors=True)


def _describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was killed by {next((each.name for each in signal.Signals if each == -code), f'signal {-code}')}"
