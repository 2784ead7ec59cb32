"""Writes frames to an MP4 file that browsers and notebooks play."""

import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from simdeck.errors import ConfigError

DEFAULT_FPS = 30.0
# This preset at a fixed quantiser is five times as fast as the next ones, for files about twice as large.
# With one thread the encoder leaves the other cores to the envs. Unless it is told to be independent of the
# CPU, its AVX-512 code reads memory that was never written, and equal frames give other bytes.
_ENCODER_OPTIONS = {"qp": "25", "preset": "ultrafast", "threads": "1", "x264-params": "cpu-independent=1"}
# The matrix that frames are converted with, by FFmpeg's number. Players guess if a file does not say.
_BT_601 = 6


class Video:
    """An H.264 video that is written frame by frame. The first frame creates the file and sets its size.

    Args:
        path: The file to write. Its folder is created if need be.
        fps: Frames a second; 30 if None.
    """

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self._rate = Fraction(fps or DEFAULT_FPS).limit_denominator(1001)
        self._open_parts = ExitStack()
        self._stream: Any = None
        self._finish: Callable[[], object] = lambda: None
        self._shape: tuple[int, ...] = ()

    def add(self, frame: Any) -> None:
        """Append an RGB frame, resized if its size is not the first one's; or each frame of a list.

        Raises:
            ConfigError: If the frame is not a uint8 array of the shape (H, W, 3).
            OSError: If the file cannot be written. It is then removed, since it would not play.
        """
        import av
        import cv2

        if isinstance(frame, list):  # As `render` returns in the mode `rgb_array_list`.
            for each in frame:
                self.add(each)
            return
        require_frame(frame)
        self._shape = self._shape or frame.shape
        if frame.shape != self._shape:
            frame = cv2.resize(frame, self._shape[1::-1])
        # Browsers play only 4:2:0 colour, which needs even sizes.
        if (below := frame.shape[0] % 2) | (right := frame.shape[1] % 2):
            frame = cv2.copyMakeBorder(frame, 0, below, 0, right, cv2.BORDER_REPLICATE)
        planes = av.VideoFrame.from_numpy_buffer(
            cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420), format="yuv420p"
        )
        with self._writing():
            if self._stream is None:
                self._open(*frame.shape[:2])
            self._stream.container.mux(self._stream.encode(planes))

    def close(self) -> None:
        """Finish the file. It is safe to call twice, and raises `OSError` as `add` does."""
        if self._stream is not None:
            with self._writing():
                self._finish()

    def _open(self, height: int, width: int) -> None:
        import av

        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Python opens the file, since FFmpeg takes some names for URLs and others not at all.
        file = self._open_parts.enter_context(self.path.open("wb"))
        container = self._open_parts.enter_context(av.open(file, "w", format="mp4"))
        stream = container.add_stream("h264", self._rate, options=_ENCODER_OPTIONS)
        stream.height, stream.width, stream.pix_fmt = height, width, "yuv420p"
        stream.codec_context.colorspace = _BT_601
        self._stream = stream
        # A video plays only once it is finished, and programs often end without closing their env.
        self._finish = weakref.finalize(self, _finish, stream, self._open_parts, os.getpid())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        import av

        try:
            yield
        except (OSError, av.FFmpegError) as error:
            for clean_up in (self._finish, self._open_parts.close):
                with suppress(OSError, av.FFmpegError):
                    clean_up()
            self._stream = None
            with suppress(OSError):
                self.path.unlink()
            raise OSError(error.errno, f"cannot write a video: {error.strerror}", str(self.path)) from None


def _finish(stream: Any, open_parts: ExitStack, owner: int) -> None:
    if os.getpid() == owner:  # A forked child shares the file.
        with open_parts:
            stream.container.mux(stream.encode(None))  # The frames that the encoder still holds.


def require_frame(frame: Any) -> None:
    """Raise `ConfigError` unless this is what `render` should return in the mode `rgb_array`."""
    is_array = isinstance(frame, np.ndarray)
    if not is_array or frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
        found = f"{frame.dtype} {frame.shape}" if is_array else type(frame).__name__
        raise ConfigError(f"a video needs render() to return uint8 (H, W, 3), not {found}")
