"""What an engine shows of its worlds, for the sensors of one road user in each."""

from typing import Any, NamedTuple


class Views(NamedTuple):
    """Tables whose first axis is the world."""

    users: Any
    """Each world's `RoadUser`s."""
    points: Any
    """Each world's `RoutePoint`s."""
    progress: Any
    """The ego's `Progress` in each world."""
    ego: int
    """The ego's row among the road users."""
