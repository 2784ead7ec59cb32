"""A run's scalars as a TensorBoard event file, written without torch.

It uses TensorBoard's own writer, since tensorboardX's hangs once a write has failed, as on a full disk.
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
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        self._event, self._writer = Event, EventFileWriter(str(folder))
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
        self._writer.add_event(self._event(wall_time=time.time(), **fields))
