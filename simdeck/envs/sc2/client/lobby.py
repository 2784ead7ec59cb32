"""Keeps a game process for each agent, and starts games on them."""

import re
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from s2clientprotocol import common_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Client
from simdeck.envs.sc2.client.install import DOWNLOADS, MAX_MAP_BYTES, Install, match_map
from simdeck.envs.sc2.client.interface import (
    RAW_ONLY,
    SMALLEST,
    Size,
    interface,
    map_size,
    warn_if_not_cropped,
)
from simdeck.envs.sc2.client.server import Server
from simdeck.envs.sc2.options import BotOptions, LobbyOptions, Race, is_map_file
from simdeck.errors import ConfigError, SimulatorError
from simdeck.processes import LOOPBACK, free_ports
from simdeck.stored import claim, read_limited

T = TypeVar("T")
_PORT_DRAWS = 50


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Who plays an env's games, and what they are shown."""

    races: Sequence[Race]
    """One for each agent."""
    bot: BotOptions | None
    map_name: str
    """The map that is looked for at once."""
    map_data: bytes | None = None
    """That map's content, if it has no file."""
    map_source: str = DOWNLOADS
    """Where to get a map that is missing."""
    recording: Path | None = None
    fog: bool = True
    minimap: bool = True
    """Whether to ask for DI-star's interface, or else for raw units only."""


@dataclass
class _Map:
    """A map as `create_game` names it."""

    path: str
    data: bytes | None = None
    on_battle_net: bool = False
    size: Size | None = None
    """Known once the map has been loaded."""


class Lobby:
    """An env's game processes. None starts before the first game, but a missing game or map fails at once."""

    def __init__(self, options: LobbyOptions, setup: Setup) -> None:
        self.servers: list[Server] = []
        self._options = options
        self._setup = setup
        self._maps: dict[str, _Map] = {}
        self._episodes_since_launch = 0
        self._install = Install.find(options.game_dir) if options.engine == "launch" else None
        if self._install:
            self._install.command(self._install.build(options.version))
        if self._install or is_map_file(setup.map_name):
            self._find_map(setup.map_name)

    @property
    def clients(self) -> list[Client]:
        return [server.client for server in self.servers]

    def start(self, map_name: str, seed: int) -> list[sc_pb.ResponseGameInfo]:
        """Load the map and start a game, on new processes if the old ones have died or hung."""
        if self._worn_out or not all(server.responds() for server in self.servers):
            self.close()
        if self.servers:
            try:
                return self._start(map_name, seed)
            except SimulatorError:  # It answers a ping, but can no longer load a map.
                self.close()
        for seat in range(len(self._setup.races)):
            try:
                self.servers.append(Server(self._options, seat))
            except BaseException:
                self.close()
                raise
        return self._start(map_name, seed)

    def restart(self, begin_again: Callable[[Client], T | None]) -> T | None:
        """Begin a new episode of a one-agent game without loading its map again.

        Returns:
            What `begin_again` returns, or None if the game cannot go on and `start` is needed.
        """
        if self.servers and self.servers[0].ready and not self._worn_out:
            with suppress(SimulatorError):
                if (begun := begin_again(self.servers[0].client)) is not None:
                    self._episodes_since_launch += 1
                    return begun
        return None

    def save_replay(self, folder: Path, map_name: str, seed: int) -> Path:
        """Save the game so far as a new file in that folder, and return the file."""
        if not all(client.idle for client in self.clients):
            raise RuntimeError("the last step did not finish, so there is no game to save")
        data = self.clients[0].call(save_replay={}).data
        stem = re.sub(r"\W", "", f"{map_name}_{seed}")
        suffix = ".json" if self._options.engine == "standin" else ".SC2Replay"
        make_replay_folder(folder)
        path = claim(folder / f"{stem}{f'_{copy}' if copy > 1 else ''}{suffix}" for copy in count(1))
        path.write_bytes(data)
        return path

    def close(self) -> None:
        while self.servers:
            self.servers.pop().close()
        self._episodes_since_launch = 0

    @property
    def _worn_out(self) -> bool:
        return self._episodes_since_launch == self._options.relaunch_every

    def _start(self, map_name: str, seed: int) -> list[sc_pb.ResponseGameInfo]:
        chosen = self._find_map(map_name)
        # The minimap must have a pixel for each cell, and its size is asked for before the map is loaded.
        if self._setup.minimap and chosen.size is None:
            game_info = self._create_and_join(chosen, seed)[0]
            chosen.size = map_size(game_info)
            if not self._setup.recording:
                warn_if_not_cropped(game_info)
        self._episodes_since_launch += 1
        return self._create_and_join(chosen, seed)

    def _find_map(self, name: str) -> _Map:
        if name not in self._maps:
            self._maps[name] = self._look_up(name)
        return self._maps[name]

    def _look_up(self, name: str) -> _Map:
        if self._setup.recording:
            return _Map(str(self._setup.recording))
        if self._setup.map_data:
            return _Map(name, self._setup.map_data)
        if is_map_file(name):
            return _Map(Path(name).name, read_limited(Path(name), MAX_MAP_BYTES))
        if self._install:
            path, file = self._install.find_map(name, self._setup.map_source)
            return _Map(path, read_limited(file, MAX_MAP_BYTES))
        offered = self.clients[0].call(available_maps={})
        cached = {f"{each}.SC2Map": each for each in offered.battlenet_map_names}
        where = f"in the running game (map packs: {self._setup.map_source})"
        path = match_map(name, [*offered.local_map_paths, *cached], where)
        return _Map(path) if path in offered.local_map_paths else _Map(cached[path], on_battle_net=True)

    def _create_and_join(self, chosen: _Map, seed: int) -> list[sc_pb.ResponseGameInfo]:
        clients, timeout_s = self.clients, self._options.launch_timeout_s
        shared = len(clients) > 1
        if shared:
            playing = [each for each in clients if each.status in (sc_pb.in_game, sc_pb.ended)]
            _together(playing, timeout_s, leave_game={})
        # One at a time: on Windows all games share one temporary folder.
        if shared and chosen.data:
            for client in clients:
                client.call(timeout_s, save_map={"map_path": chosen.path, "map_data": chosen.data})
        clients[0].call(timeout_s, create_game=self._create_request(chosen, seed))
        ports = _game_ports() if shared else {}
        for seat, (client, race) in enumerate(zip(clients, self._setup.races, strict=True), start=1):
            options = interface(chosen.size or SMALLEST) if self._setup.minimap else RAW_ONLY
            # The game confuses players of the same name, and an underscore in one can spoil the replay.
            client.send(
                join_game={"race": _race(race), "player_name": f"player{seat}", "options": options, **ports}
            )
        for client in clients:
            client.receive(timeout_s)
        return _together(clients, timeout_s, game_info={})

    def _create_request(self, chosen: _Map, seed: int) -> sc_pb.RequestCreateGame:
        request = sc_pb.RequestCreateGame(random_seed=seed, disable_fog=not self._setup.fog, realtime=False)
        if chosen.on_battle_net:
            request.battlenet_map_name = chosen.path
        else:
            request.local_map.map_path = chosen.path
            if chosen.data and len(self._setup.races) == 1:
                request.local_map.map_data = chosen.data
        for _ in self._setup.races:
            request.player_setup.add(type=sc_pb.Participant)
        if bot := self._setup.bot:
            request.player_setup.add(
                type=sc_pb.Computer,
                race=_race(bot.race),
                difficulty=sc_pb.Difficulty.Value(bot.difficulty.title().replace("_", "")),
                ai_build=sc_pb.AIBuild.Value("RandomBuild" if bot.build == "random" else bot.build.title()),
            )
        return request


def _together(clients: Sequence[Client], timeout_s: float, **request: Any) -> list[Any]:
    for client in clients:
        client.send(**request)
    return [client.receive(timeout_s) for client in clients]


def _game_ports() -> dict[str, sc_pb.PortSet | list[sc_pb.PortSet]]:
    """The ports on which two games talk to each other, over UDP."""
    for _ in range(_PORT_DRAWS):
        ports = free_ports(4)
        with suppress(OSError), ExitStack() as probes:
            for port in ports:
                probes.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((LOOPBACK, port))
            return {
                "server_ports": sc_pb.PortSet(game_port=ports[0], base_port=ports[1]),
                "client_ports": [sc_pb.PortSet(game_port=ports[2], base_port=ports[3])],
            }
    raise SimulatorError("found no 4 free UDP ports in a row for a game of two players")


def _race(name: Race) -> Any:
    return common_pb2.Race.Value(name.title())


def make_replay_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"cannot keep replays in {folder}: {error.strerror}") from None
