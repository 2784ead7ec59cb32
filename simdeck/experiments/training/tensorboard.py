"""A run's scalars as a TensorBoard event file, written without torch.

The usual writers have a thread, which on a full disk prints a traceback or hangs. This one has none.
"""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any


class EventFile:
    """Writes scalars for `tensorboard --logdir`, if TensorBoard is installed.

    Args:
        folder: Where the file goes.
        forget_after: For a resumed run, the steps after which earlier files' scalars no longer count.
    """

    def __init__(self, folder: Path, forget_after: int | None) -> None:
        self._writer: Any = None
        if find_spec("tensorboard") is None:  # A learner of one's own need not have it.
            return
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.record_writer import RecordWriter

        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"events.out.tfevents.{time.time():.6f}"  # They are read in the order of their names.
        self._event, self._writer = Event, RecordWriter(path.open("wb"))
        self._write(file_version="brain.Event:2")
        if forget_after is not None:
            self._write(step=forget_after + 1, session_log={"status": SessionLog.START})

    def log(self, name: str, value: float, steps: int) -> None:
        if self._writer:
            self._write(step=steps, summary={"value": [{"tag": name, "simple_value": value}]})

    def flush(self) -> None:
        if self._writer:
            self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _write(self, **fields: Any) -> None:
        self._writer.write(self._event(wall_time=time.time(), **fields).SerializeToString())
