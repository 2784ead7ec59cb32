"""Step through a replay, in the version of the game that recorded it."""

from pathlib import Path, PureWindowsPath
from typing import Any, Self

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Frame
from simdeck.envs.sc2.client.install import Build, Install
from simdeck.envs.sc2.client.interface import SMALLEST, Size, interface, map_size
from simdeck.envs.sc2.client.server import Server
from simdeck.envs.sc2.options import ServerOptions
from simdeck.errors import ConfigError


class ReplayViewer:
    """A game with one replay open. The stand-in also takes a folder of recorded frames."""

    def __init__(self, options: ServerOptions, path: Path | str) -> None:
        self._path = Path(path).absolute()
        self._load_timeout_s = options.launch_timeout_s
        self._source = _source(self._path, options)
        self._map_size: Size | None = None
        self._server = Server(options)
        try:
            self.info: sc_pb.ResponseReplayInfo = self._call(replay_info=self._source)
            self._match_version(options)
            self._source |= _local_map(self.info, options)
        except BaseException:
            self.close()
            raise

    def start(self, player_id: int, minimap: bool = True) -> sc_pb.ResponseGameInfo:
        """Go to the beginning, as that player saw it. Without a minimap the game steps faster."""
        players = [each.player_info.player_id for each in self.info.player_info]
        if player_id not in players:
            raise ConfigError(
                f"{self._path} has no player {player_id}, only {' and '.join(map(str, players))}"
            )
        if minimap and self._map_size is None:  # The size is known only once the map is loaded.
            self.start(player_id, minimap=False)
        options = interface(self._map_size if minimap and self._map_size else SMALLEST)
        self._call(start_replay={**self._source, "observed_player_id": player_id, "options": options})
        game_info: sc_pb.ResponseGameInfo = self._call(game_info={})
        self._map_size = map_size(game_info)
        return game_info

    def observe(self) -> Frame:
        return self._server.client.observe()

    def step(self, loops: int) -> Frame:
        """Advance, and observe. A recording has gaps, so it may advance further than asked."""
        self._server.client.begin_turn(None, loops)
        return self._server.client.finish_turn()[1]

    def close(self) -> None:
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _call(self, **request: Any) -> Any:
        try:
            return self._server.client.call(self._load_timeout_s, **request)
        except ConfigError as error:
            raise ConfigError(f"{self._path}: {error}") from None

    def _match_version(self, options: ServerOptions) -> None:
        """A replay holds only the players' input, so another version would play another game."""
        running = self._server.version
        needed = Build(self.info.base_build, self.info.data_version.upper())
        same_data = needed.data_version in ("", running.data_version.upper())
        if options.engine == "standin" or (needed.base_build == running.base_build and same_data):
            return
        if options.engine == "attach":
            versions = f"{self.info.game_version}, and {running.game_version} is running"
            raise ConfigError(f"{self._path} needs StarCraft II {versions}")
        self._server.close()
        self._server = Server(options, build=needed)


def _source(path: Path, options: ServerOptions) -> dict[str, Any]:
    if path.is_dir() and options.engine == "launch":
        raise ConfigError(f"{path} is a folder; only the stand-in plays recorded frames (engine standin)")
    if path.is_dir():
        return {"replay_path": str(path)}
    try:
        return {"replay_data": path.read_bytes()}
    except OSError as error:
        raise ConfigError(f"cannot read the replay {path}: {error.strerror}") from None


def _local_map(info: sc_pb.ResponseReplayInfo, options: ServerOptions) -> dict[str, bytes]:
    """An offline game's replay only names its map, and the game may look in `maps` for one in `Maps`."""
    if options.engine != "launch" or not info.local_map_path:
        return {}
    file = Install.find(options.game_dir).maps().get(PureWindowsPath(info.local_map_path).as_posix())
    return {"map_data": file.read_bytes()} if file else {}
