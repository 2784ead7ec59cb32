"""Lines of text under a video's frame."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.core.video import require_frame

Picture = NDArray[np.uint8]

BACKGROUND, TEXT = (32, 32, 36), (220, 220, 220)
_TONES = {"plain": BACKGROUND, "neutral": (70, 74, 84), "good": (24, 120, 64), "bad": (180, 40, 36)}
_LEAST_WIDTH, _WIDE = 256, 480


class Caption(NamedTuple):
    """A line of text. Its tone is the colour behind it."""

    text: str
    tone: Literal["plain", "neutral", "good", "bad"] = "plain"


def with_caption(frame: Any, lines: Sequence[Caption]) -> Picture:
    """The frame with these lines under it. A frame that is too narrow for text is enlarged."""
    require_frame(frame)
    frame = enlarged(frame, -(-_LEAST_WIDTH // frame.shape[1]))
    return np.concatenate([frame, *(_strip(line, frame.shape[1]) for line in lines)])


def enlarged(picture: Picture, zoom: int) -> Picture:
    """Each pixel as a square of `zoom` pixels."""
    import cv2

    if zoom == 1:
        return picture
    return np.asarray(cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST))


def write(picture: Any, text: str, left: int, baseline: int, size: float = 0.38) -> None:
    import cv2

    cv2.putText(picture, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, size, TEXT, 1, cv2.LINE_AA)


def filled(height: int, width: int, colour: tuple[int, int, int] = BACKGROUND) -> Picture:
    """A picture of one colour. Repeating a row is ten times as fast as `np.full` with a colour."""
    return np.tile(np.array(colour, np.uint8), (1, width, 1)).repeat(height, axis=0)


@lru_cache(maxsize=64)
def _strip(line: Caption, width: int) -> Picture:
    height, size = (18, 0.5) if width >= _WIDE else (14, 0.38)
    strip = filled(height, width, _TONES[line.tone])
    write(strip, line.text, 6, height - 4, size)
    return strip
