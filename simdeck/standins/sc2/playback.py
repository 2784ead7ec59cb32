"""Recorded frames, played as a game or as a replay.

They are a recorded exchange, or a folder of gzipped protobuf: `game_info.pb.gz`,
`p<player>_<loop>.obs.pb.gz`, and perhaps `data.pb.gz`.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.message import DecodeError, Message
from s2clientprotocol import error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.exchange import MAX_MESSAGE_BYTES, read_exchange
from simdeck.errors import ConfigError
from simdeck.standins.sc2.world import RefusedError
from simdeck.stored import MIB, read_limited

M = TypeVar("M", bound=Message)
_FRAME = re.compile(r"p(\d+)_(\d+)\.obs\.pb\.gz")
_MAX_GAME_BYTES = 1024 * MIB


class Playback:
    """A recorded game. A step goes to the first frame at or after its loop, and commands change nothing."""

    def __init__(self, path: Path, error_code: str) -> None:
        self._path = path
        self._error_code = error_code
        self._frames: dict[int, dict[int, Callable[[], sc_pb.ResponseObservation]]] = {}
        self._game_info, self._data = sc_pb.ResponseGameInfo(), sc_pb.ResponseData()
        try:
            (self._open_folder if path.is_dir() else self._open_exchange)()
        except ConfigError as error:
            raise RefusedError(error_code, str(error)) from None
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
        observation = frames[shown]()
        # As in the game, each action is reported once, even if its frame was stepped over.
        actions = [each for loop in news for each in frames[loop]().actions]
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

    def debug(self, command: Any) -> None:
        raise RefusedError("", "the stand-in does not implement debug on this map")

    def abilities(self, player: int, tag: int) -> Sequence[int]:
        return ()

    def data(self) -> sc_pb.ResponseData:
        return self._data

    def replay_info(self) -> sc_pb.ResponseReplayInfo:
        info = sc_pb.ResponseReplayInfo(
            map_name=self._game_info.map_name, game_duration_loops=self._loops[-1]
        )
        described = {each.player_id: each for each in self._game_info.player_info}
        for player, frames in sorted(self._frames.items()):
            results = frames[max(frames)]().player_result
            undecided = sc_pb.PlayerResult(player_id=player, result=sc_pb.Undecided)
            info.player_info.add(
                player_info=described.get(player, sc_pb.PlayerInfo(player_id=player)),
                player_result=next((each for each in results if each.player_id == player), undecided),
            )
        return info

    def replay(self) -> dict[str, Any]:
        return {"recording": str(self._path)}

    def _open_folder(self) -> None:
        for file in self._path.glob("p*.obs.pb.gz"):
            if name := _FRAME.fullmatch(file.name):
                read = partial(self._read, sc_pb.ResponseObservation, file)
                self._frames.setdefault(int(name[1]), {})[int(name[2])] = read
        if not self._frames:
            raise ConfigError(f"{self._path} has no frames named like p1_00050.obs.pb.gz")
        self._game_info = self._read(sc_pb.ResponseGameInfo, self._path / "game_info.pb.gz")
        if (file := self._path / "data.pb.gz").is_file():
            self._data = self._read(sc_pb.ResponseData, file)

    def _open_exchange(self) -> None:
        """Take the first game in which anything was observed."""
        size = 0
        for response in read_exchange(self._path):
            if not isinstance(response, sc_pb.Response):
                continue
            name = response.WhichOneof("response")
            if self._frames and name in ("create_game", "restart_game", "start_replay", "leave_game"):
                break
            if name == "game_info":
                self._game_info = response.game_info
            elif name == "data":
                self._data = response.data
            elif name == "observation":
                seen, data = response.observation.observation, response.observation.SerializeToString()
                read = partial(sc_pb.ResponseObservation.FromString, data)
                self._frames.setdefault(seen.player_common.player_id, {})[seen.game_loop] = read
                if (size := size + len(data)) > _MAX_GAME_BYTES:
                    raise ConfigError(
                        f"{self._path}: a game is over the limit of {_MAX_GAME_BYTES // MIB} MiB"
                    )
        if not self._frames:
            raise ConfigError(f"{self._path} holds no observation")

    def _read(self, kind: type[M], file: Path) -> M:
        try:
            return kind.FromString(read_limited(file, MAX_MESSAGE_BYTES, gzipped=True))
        except (ConfigError, DecodeError) as error:
            details = str(error) if isinstance(error, ConfigError) else f"{file}: {error}"
            raise RefusedError(self._error_code, details) from None
