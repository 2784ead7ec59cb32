"""Frames to an MP4 file, one at a time."""

from pathlib import Path
from typing import Any

import numpy as np

from simdeck.errors import ConfigError

DEFAULT_FPS = 30.0


class Video:
    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self._fps = round(fps or DEFAULT_FPS, 2)  # MPEG-4 limits the time base's denominator.
        self._writer: Any = None
        self._shape: tuple[int, ...] = ()

    def add(self, frame: Any) -> None:
        import cv2

        if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            found = f"{frame.dtype} {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
            raise ConfigError(f"a video needs render() to return uint8 (H, W, 3), not {found}")
        if self._writer is None:
            self._open(frame.shape)
        if frame.shape != self._shape:
            frame = cv2.resize(frame, self._shape[1::-1])
        # The codec takes only even sizes.
        frame = cv2.copyMakeBorder(frame, 0, frame.shape[0] % 2, 0, frame.shape[1] % 2, cv2.BORDER_REPLICATE)
        self._writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()

    def _open(self, shape: tuple[int, ...]) -> None:
        import cv2

        self._shape = shape
        size = (shape[1] + shape[1] % 2, shape[0] + shape[0] % 2)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._writer = cv2.VideoWriter(str(self.path), cv2.VideoWriter.fourcc(*"mp4v"), self._fps, size)
        if not self._writer.isOpened():
            raise OSError(f"cannot write the video {self.path}")
