"""Cameras and collision sensors, read by frame and not by when their callbacks happen to run."""

import threading
from collections import Counter, deque
from typing import Any

import carla
import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]

_DEPTH, _SEMANTIC = "sensor.camera.depth", "sensor.camera.semantic_segmentation"
# For each camera type: its blueprint, the client's conversion, and the channels that are kept.
CAMERAS = {
    "rgb": ("sensor.camera.rgb", None, 3),
    "depth": (_DEPTH, carla.ColorConverter.Depth, 1),
    "depth_log": (_DEPTH, carla.ColorConverter.LogarithmicDepth, 1),
    "depth_raw": (_DEPTH, None, 3),
    "semantic": (_SEMANTIC, carla.ColorConverter.CityScapesPalette, 3),
    "semantic_raw": (_SEMANTIC, None, 1),
}
_GROUND = ("static.sidewalk", "static.road", "static.roadline")  # CARLA reports a kerb as a collision.
_RED = 2  # Of BGRA. It holds the semantic tag.


def mount(position: str, extent: Any) -> tuple[Any, Any]:
    """A camera's place on an actor of that half size, and how it is attached."""
    if position == "dash":
        return carla.Transform(carla.Location(x=1.8, z=1.7)), carla.AttachmentType.Rigid
    if position == "chase":
        behind = carla.Location(x=-5.5, z=2.8)
        return carla.Transform(behind, carla.Rotation(pitch=-15)), carla.AttachmentType.Rigid
    behind = carla.Location(x=-2 * (0.5 + extent.x), z=2 * (0.5 + extent.z))
    return carla.Transform(behind, carla.Rotation(pitch=8)), carla.AttachmentType.SpringArm


class Camera:
    """Keeps the newest image of a sensor, whose callback is `receive`."""

    def __init__(self, kind: str, width: int, height: int) -> None:
        _, self._converter, self._channels = CAMERAS[kind]
        self._bgra_shape = height, width, 4
        self._newest: Any = None
        self._arrival = threading.Lock()  # Used as a signal: it is several times quicker than an Event.
        self._converted: Any = None
        self.image: Image = np.zeros((height, width, self._channels), np.uint8)

    def receive(self, image: Any) -> None:
        self._newest = image
        if self._arrival.locked():
            self._arrival.release()

    def has(self, frame: int, timeout_s: float) -> bool:
        """Wait for that frame's image, or a later one if the server runs by itself."""
        while self._newest is None or self._newest.frame < frame:
            if not self._arrival.acquire(timeout=timeout_s):
                return False
        return True

    def read(self, frame: int, timeout_s: float) -> None:
        """Put the frame in `image`, as a new array."""
        if not self.has(frame, timeout_s):
            raise RuntimeError(f"no camera image came within {timeout_s:g} s")
        raw = self._newest
        if self._converter is not None and raw is not self._converted:  # The client converts in place.
            raw.convert(self._converter)
            self._converted = raw
        bgra = np.ndarray(self._bgra_shape, np.uint8, raw.raw_data)
        if self._channels == 1:
            self.image = bgra[:, :, _RED : _RED + 1].copy()
        else:
            self.image = cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB)  # type: ignore[assignment]


class Collisions:
    """Counts the distinct vehicles, pedestrians and other things that an actor has hit.

    The stream says nothing when nothing happens, so there is no message to wait for. But the client's one
    thread delivers a frame's first event before that frame's snapshot. Further events of the same frame
    may lag, so they always count at the next step, whether they have come or not.
    """

    def __init__(self) -> None:
        self._events: deque[tuple[int, int, str]] = deque()
        self._hit: set[tuple[int, str]] = set()
        self.counts = (0, 0, 0)

    def receive(self, event: Any) -> None:
        other = event.other_actor
        if other.type_id not in _GROUND:
            self._events.append((event.frame, other.id, other.type_id))

    def forget(self) -> None:
        self._events.clear()

    def update(self, frame: int) -> None:
        events = self._events
        if not events:
            return
        while events and events[0][0] < frame:
            self._hit.add(events.popleft()[1:])  # All scenery has the id 0, so it is told apart by type.
        if events and events[0][0] == frame:
            self._hit.add(events[0][1:])
        kinds = Counter(type_id.partition(".")[0] for _, type_id in self._hit)
        self.counts = (kinds["vehicle"], kinds["walker"], len(self._hit) - kinds["vehicle"] - kinds["walker"])
