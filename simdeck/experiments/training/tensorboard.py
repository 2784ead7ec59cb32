"""A run's scalars as a TensorBoard event file, written without torch."""

import os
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
        self._records: Any = None
        if find_spec("tensorboard") is None:
            return
        from tensorboard.compat.proto import event_pb2
        from tensorboard.summary.writer.record_writer import RecordWriter

        self._event = event_pb2.Event
        folder.mkdir(exist_ok=True)
        self._records = RecordWriter(
            (folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}").open("wb")
        )
        self._write(file_version="brain.Event:2")
        if forget_after is not None:
            self._write(step=forget_after + 1, session_log={"status": event_pb2.SessionLog.START})

    def log(self, name: str, value: float, steps: int) -> None:
        if self._records:
            self._write(step=steps, summary={"value": [{"tag": name, "simple_value": value}]})

    def flush(self) -> None:
        if self._records:
            self._records.flush()

    def close(self) -> None:
        if self._records:
            self._records.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(self._event(wall_time=time.time(), **fields).SerializeToString())
