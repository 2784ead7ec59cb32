"""Step through replays, each in the version of the game that recorded it."""

from pathlib import Path, PureWindowsPath
from typing import Any, Self

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Client, Frame
from simdeck.envs.sc2.client.game_data import GameData
from simdeck.envs.sc2.client.install import MAX_MAP_BYTES, Build, Install, describe_build
from simdeck.envs.sc2.client.interface import SMALLEST, Size, interface, map_size
from simdeck.envs.sc2.client.server import Server
from simdeck.envs.sc2.options import ServerOptions
from simdeck.envs.sc2.replays.version import MAX_REPLAY_BYTES, replay_build
from simdeck.errors import ConfigError, UnavailableError
from simdeck.stored import read_limited

_REPLAYS_PER_LAUNCH = 10  # The game leaks memory with each.


class ReplayViewer:
    """A game process with one replay open at a time. The stand-in also takes a folder of recorded frames."""

    info: sc_pb.ResponseReplayInfo
    """The open replay's players, length and version."""

    def __init__(self, options: ServerOptions, path: Path | str | None = None) -> None:
        self._options = options
        self._server: Server | None = None
        self._replays_since_launch = 0
        if path is not None:
            try:
                self.open(Path(path))
            except BaseException:
                self.close()
                raise

    def open(self, path: Path) -> None:
        """Change to another replay. The running game is kept if it is of the right version."""
        self._path = path.absolute()
        self._source = _source(self._path, self._options)
        self._map_size: Size | None = None
        self._data: GameData | None = None
        # A game may refuse even to describe a replay of another build, so the file is asked first.
        self._run(replay_build(self._source.get("replay_data", b"")))
        self.info = self._call(replay_info=self._source)
        if self.info.base_build:
            self._run(Build(self.info.base_build, self.info.data_version.upper()))
        self._replays_since_launch += 1
        self._source |= _local_map(self.info, self._options)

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

    def game_data(self) -> sc_pb.ResponseData:
        """The unit types and abilities of the replay that has been started."""
        self._data = self._data or GameData(self._client)
        return self._data.response

    def observe(self) -> Frame:
        return self._client.observe()

    def step(self, loops: int) -> Frame:
        """Advance, and observe. A recording has gaps, so it may advance further than asked."""
        self._client.begin_turn(None, loops)
        return self._client.finish_turn()[1]

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._server, self._replays_since_launch = None, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _client(self) -> Client:
        assert self._server is not None
        return self._server.client

    def _call(self, **request: Any) -> Any:
        try:
            return self._client.call(self._options.launch_timeout_s, **request)
        except ConfigError as error:
            raise ConfigError(f"{self._path}: {error}{self._hint(error)}") from None

    def _hint(self, error: ConfigError) -> str:
        if "ParsingError" not in str(error) or self._server is None:
            return ""
        return (
            f". The running game is {self._server.version.game_version}. A replay needs the version that "
            "recorded it and, on Linux, its maps in the Battle.net cache from Blizzard's replay packs"
        )

    def _run(self, needed: Build | None) -> None:
        """Have a game running, of that build if one is named: another would play a different game."""
        engine = self._options.engine
        needed = None if engine == "standin" else needed
        if self._server:
            worn_out = self._replays_since_launch >= _REPLAYS_PER_LAUNCH and engine != "attach"
            if worn_out or not _is_build(self._server, needed) or not self._server.responds():
                self.close()
        if self._server is None:
            if needed and engine == "launch":
                self._require_installed(Install.find(self._options.game_dir), needed)
            self._server = Server(self._options, build=needed)
        if engine == "attach" and needed and not _is_build(self._server, needed):
            versions = (
                f"{describe_build(needed.base_build)}, and {self._server.version.game_version} is running"
            )
            raise ConfigError(f"{self._path} needs StarCraft II {versions}")

    def _require_installed(self, install: Install, build: Build) -> None:
        try:
            install.command(build)
        except UnavailableError as error:  # The fault is this replay's, and others may still be read.
            raise ConfigError(f"{self._path}: {error}") from None


def _is_build(server: Server, build: Build | None) -> bool:
    running = server.version
    return build is None or (
        build.base_build == running.base_build and build.data_version in ("", running.data_version.upper())
    )


def _source(path: Path, options: ServerOptions) -> dict[str, Any]:
    if path.is_dir() and options.engine == "launch":
        raise ConfigError(f"{path} is a folder; only the stand-in plays recorded frames (engine standin)")
    return (
        {"replay_path": str(path)} if path.is_dir() else {"replay_data": read_limited(path, MAX_REPLAY_BYTES)}
    )


def _local_map(info: sc_pb.ResponseReplayInfo, options: ServerOptions) -> dict[str, bytes]:
    """The map of an offline game, whose replay has only its path on the machine that played it."""
    if options.engine != "launch" or not info.local_map_path:
        return {}
    install, path = Install.find(options.game_dir), PureWindowsPath(info.local_map_path)
    try:
        file = install.maps().get(path.as_posix()) or install.find_map(path.stem)[1]
    except ConfigError:  # The game may still find it.
        return {}
    return {"map_data": read_limited(file, MAX_MAP_BYTES)}
