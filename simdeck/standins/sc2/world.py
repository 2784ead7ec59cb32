"""What the protocol needs from something that can be played."""

from collections.abc import Sequence
from typing import Any, Protocol

from s2clientprotocol import sc2api_pb2 as sc_pb

END_OF_TIME_LOOPS = 1 << 19


class RefusedError(Exception):
    """A request failed. `code` names a value of its response's `Error` enum."""

    def __init__(self, code: str, details: str) -> None:
        super().__init__(details)
        self.code = code


class World(Protocol):
    """A game in progress, or a replay."""

    loop: int

    @property
    def ended(self) -> bool: ...

    def advance(self, to_loop: int) -> None:
        """Run until that loop, or the end."""

    def surrender(self, player: int) -> None: ...

    def game_info(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseGameInfo: ...

    def observe(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseObservation: ...

    def act(self, player: int, action: sc_pb.Action) -> Any:
        """Returns an `ActionResult`."""

    def debug(self, command: Any) -> None:
        """Carry out a `DebugCommand`."""

    def abilities(self, player: int, tag: int) -> Sequence[int]: ...

    def data(self) -> sc_pb.ResponseData: ...

    def replay_info(self) -> sc_pb.ResponseReplayInfo:
        """The map, the players and the length, when this is a replay."""

    def replay(self) -> dict[str, Any]:
        """What a replay file needs to repeat the game."""
