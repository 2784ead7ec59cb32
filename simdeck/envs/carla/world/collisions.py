"""Counts an actor's collisions by frame, and not by when their callbacks happen to run."""

from collections import Counter, deque
from typing import Any

_GROUND = ("static.sidewalk", "static.road", "static.roadline")  # CARLA reports a kerb as a collision.


class Collisions:
    """Counts the distinct vehicles, pedestrians and other things that an actor has hit.

    The stream says nothing when nothing happens, so there is no message to wait for. But the client's one
    thread delivers a frame's first event before that frame's snapshot. Further events of the same frame
    may lag, so they always count at the next step, whether they have come or not.
    """

    def __init__(self) -> None:
        self._events: deque[tuple[int, int, str]] = deque()
        self._hit: set[tuple[int, str]] = set()
        self._counted: object = None
        self.counts = (0, 0, 0)

    def receive(self, event: Any) -> None:
        other = event.other_actor
        if other.type_id not in _GROUND:
            self._events.append((event.frame, other.id, other.type_id))

    def forget(self) -> None:
        self._events.clear()

    def update(self, frame: int) -> list[tuple[int, str]]:
        """Set `counts`, and return the id and type of what it has touched since the last call."""
        events = self._events
        if not events:
            return []
        touched = []
        while events and events[0][0] < frame:
            if (event := events.popleft()) is not self._counted:
                touched.append(event[1:])
        if events and events[0][0] == frame:
            self._counted = events[0]
            touched.append(events[0][1:])
        self._hit.update(touched)  # All scenery has the id 0, so it is told apart by type.
        kinds = Counter(type_id.partition(".")[0] for _, type_id in self._hit)
        self.counts = (kinds["vehicle"], kinds["walker"], len(self._hit) - kinds["vehicle"] - kinds["walker"])
        return touched
