"""Gives an actor's collisions by frame, and not by when their callbacks happen to run."""

from collections import deque
from typing import Any

from simdeck.driving.road_users import CAR, OBSTACLE, WALKER

_GROUND = ("static.sidewalk", "static.road", "static.roadline")  # CARLA reports a kerb as a collision.
_UNTAGGED = "static.unknown"
_KINDS = {"vehicle": CAR, "walker": WALKER}


class Collisions:
    """Reads a collision sensor. A generated town has no tags and no scenery, so there all untagged is ground.

    The stream says nothing when nothing happens, so there is no message to wait for. But the client's one
    thread delivers a frame's first event before that frame's snapshot. Further events of the same frame
    may lag, so they always count at the next step, whether they have come or not.
    """

    def __init__(self, in_generated_town: bool = False) -> None:
        self._ground = (*_GROUND, _UNTAGGED) if in_generated_town else _GROUND
        self._events: deque[tuple[int, int, str]] = deque()
        self._scenery: dict[str, int] = {}
        self._counted: object = None

    def receive(self, event: Any) -> None:
        other = event.other_actor
        if other.type_id not in self._ground:
            self._events.append((event.frame, other.id, other.type_id))

    def forget(self) -> None:
        self._events.clear()

    def update(self, frame: int) -> list[tuple[int, int]]:
        """The number and the kind of each thing that it has touched since the last call."""
        events, touched = self._events, []
        while events and events[0][0] < frame:
            if (event := events.popleft()) is not self._counted:
                touched.append(self._identify(*event[1:]))
        if events and events[0][0] == frame:
            self._counted = events[0]
            touched.append(self._identify(*events[0][1:]))
        return touched

    def _identify(self, actor_id: int, type_id: str) -> tuple[int, int]:
        """All scenery has the id 0, so each type of it gets a negative number."""
        number = actor_id or self._scenery.setdefault(type_id, -1 - len(self._scenery))
        return number, _KINDS.get(type_id.partition(".")[0], OBSTACLE)
