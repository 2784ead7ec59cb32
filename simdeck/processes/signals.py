"""Turns a scheduler's request to stop into the same interrupt as Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


class Terminated(KeyboardInterrupt):
    """The process was sent SIGTERM or SIGHUP."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.exit_code = 128 + number


@contextmanager
def stop_signals_as_interrupts() -> Iterator[None]:
    """Within the block, the first SIGTERM or SIGHUP raises `Terminated`.

    Later ones are ignored, so that results can be saved: schedulers and shells often send several.
    A signal that the program handles or ignores itself, as under `nohup`, is left alone.
    """
    stopping = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            raise Terminated(number)

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if signal.getsignal(number) is signal.SIG_DFL:
                    restore.callback(signal.signal, number, signal.signal(number, interrupt))
        yield
