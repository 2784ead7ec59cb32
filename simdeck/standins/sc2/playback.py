"""A folder of recorded frames, played as a game or as a replay.

It holds gzipped protobuf: `game_info.pb.gz`, `p<player>_<loop>.obs.pb.gz`, and perhaps `data.pb.gz`.
"""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.message import DecodeError, Message
from s2clientprotocol import error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2.world import RefusedError

M = TypeVar("M", bound=Message)
_FRAME = re.compile(r"p(\d+)_(\d+)\.obs\.pb\.gz")


class Playback:
    """A step goes to the first frame at or after the loop asked for. Commands change nothing."""

    def __init__(self, folder: Path, error_code: str) -> None:
        self._folder = folder
        self._error_code = error_code
        self._frames: dict[int, dict[int, Path]] = {}
        for file in folder.glob("p*.obs.pb.gz"):
            if name := _FRAME.fullmatch(file.name):
                self._frames.setdefault(int(name[1]), {})[int(name[2])] = file
        if not self._frames:
            raise RefusedError(error_code, f"{folder} has no frames named like p1_00050.obs.pb.gz")
        self._game_info = self._read(sc_pb.ResponseGameInfo, folder / "game_info.pb.gz")
        self._loops = sorted({loop for frames in self._frames.values() for loop in frames})
        self._reported: dict[int, int] = {}
        self.players = sorted(self._frames)
        self.loop = self._loops[0]
        self.ended = False

    def advance(self, to_loop: int) -> None:
        self.ended |= to_loop > self._loops[-1]
        self.loop = next((loop for loop in self._loops if loop >= max(to_loop, self.loop)), self._loops[-1])

    def surrender(self, player: int) -> None:
        self.ended = True

    def game_info(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseGameInfo:
        return self._game_info

    def observe(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseObservation:
        frames = self._frames[player]
        shown = max((loop for loop in frames if loop <= self.loop), default=min(frames))
        news = [loop for loop in sorted(frames) if self._reported.get(player, -1) < loop <= shown]
        observation = self._read(sc_pb.ResponseObservation, frames[shown])
        # As in the game, each action is reported once, even if its frame was stepped over.
        actions = [
            each for loop in news for each in self._read(sc_pb.ResponseObservation, frames[loop]).actions
        ]
        del observation.actions[:]
        observation.actions.extend(actions)
        self._reported[player] = shown
        self.ended |= bool(observation.player_result)
        if self.ended and not observation.player_result:
            for each in self.players:
                observation.player_result.add(player_id=each, result=sc_pb.Undecided)
        return observation

    def act(self, player: int, action: sc_pb.Action) -> Any:
        return error_pb2.NotSupported

    def abilities(self, player: int, tag: int) -> Sequence[int]:
        return ()

    def data(self) -> sc_pb.ResponseData:
        file = self._folder / "data.pb.gz"
        return self._read(sc_pb.ResponseData, file) if file.is_file() else sc_pb.ResponseData()

    def replay_info(self) -> sc_pb.ResponseReplayInfo:
        info = sc_pb.ResponseReplayInfo(
            map_name=self._game_info.map_name, game_duration_loops=self._loops[-1]
        )
        described = {each.player_id: each for each in self._game_info.player_info}
        for player, frames in sorted(self._frames.items()):
            results = self._read(sc_pb.ResponseObservation, frames[max(frames)]).player_result
            undecided = sc_pb.PlayerResult(player_id=player, result=sc_pb.Undecided)
            info.player_info.add(
                player_info=described.get(player, sc_pb.PlayerInfo(player_id=player)),
                player_result=next((each for each in results if each.player_id == player), undecided),
            )
        return info

    def replay(self) -> dict[str, Any]:
        return {"recording": str(self._folder)}

    def _read(self, kind: type[M], file: Path) -> M:
        try:
            return kind.FromString(gzip.decompress(file.read_bytes()))
        except (OSError, EOFError, zlib.error, DecodeError) as error:
            raise RefusedError(self._error_code, f"cannot read {file}: {error}") from None
