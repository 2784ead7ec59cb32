"""Keeps the players of one game in step."""

import threading
from collections.abc import Callable, Sequence

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2.world import RefusedError, World

_PATIENCE_S = 300.0


class Match:
    """One game, and the clients that play it.

    Args:
        participants: The ids of the players that connect.
        make: Makes the world from the requests that they joined with.
        sent_map: The map's path if its data came in the request, so that a replay needs it again.
    """

    def __init__(
        self,
        participants: Sequence[int],
        make: Callable[[dict[int, sc_pb.RequestJoinGame]], World],
        sent_map: str = "",
    ) -> None:
        self.sent_map = sent_map
        self.participants = participants
        self.lock = threading.Condition()
        self._make = make
        self._joined: dict[int, sc_pb.RequestJoinGame] = {}
        self._wanted_loop: dict[int, int] = {}
        self._world: World | None = None

    @property
    def world(self) -> World:
        assert self._world is not None
        return self._world

    @property
    def player_names(self) -> list[str]:
        return [request.player_name for _, request in sorted(self._joined.items())]

    def join(self, player: int, request: sc_pb.RequestJoinGame) -> None:
        """Returns once all have joined."""
        with self.lock:
            self._joined[player] = request
            if len(self._joined) == len(self.participants):
                self.restart()
            elif not self.lock.wait_for(lambda: self._world is not None, _PATIENCE_S):
                del self._joined[player]
                raise RefusedError("NetworkError", "the other player did not join")

    def restart(self) -> None:
        with self.lock:
            self._world = self._make(self._joined)
            self._wanted_loop = dict.fromkeys(self.participants, self._world.loop)
            self.lock.notify_all()

    def step(self, player: int, loops: int) -> None:
        """Returns once all have asked to go that far. The caller holds the lock."""
        world = self.world
        self._wanted_loop[player] = wanted = world.loop + loops
        world.advance(min(self._wanted_loop.values()))
        self.lock.notify_all()
        if not self.lock.wait_for(lambda: world.loop >= wanted or world.ended, _PATIENCE_S):
            self.leave(next(other for other in self.participants if other != player))

    def leave(self, player: int) -> None:
        with self.lock:
            if self._world is not None and not self._world.ended:
                self._world.surrender(player)
            self.lock.notify_all()
