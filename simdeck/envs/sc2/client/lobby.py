"""Keeps a game process for each agent, and starts games on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from s2clientprotocol import common_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Client
from simdeck.envs.sc2.client.install import Install, match_map
from simdeck.envs.sc2.client.interface import SMALLEST, Size, interface, map_size
from simdeck.envs.sc2.client.server import Server
from simdeck.envs.sc2.options import BotOptions, GameOptions, Race, is_map_file
from simdeck.errors import ConfigError, SimulatorError
from simdeck.processes import free_ports


@dataclass
class _Map:
    path: str
    data: bytes | None = None
    on_battle_net: bool = False
    size: Size | None = None
    """Known once the map has been loaded."""


class Lobby:
    """Nothing starts before the first game, but a missing installation or map is reported at once."""

    def __init__(self, options: GameOptions, races: Sequence[Race], bot: BotOptions | None) -> None:
        self.servers: list[Server] = []
        self._options = options
        self._races = races
        self._bot = bot
        self._maps: dict[str, _Map] = {}
        self._games_since_launch = 0
        self._install = Install.find(options.game_dir) if options.engine == "launch" else None
        if self._install:
            self._install.command(self._install.build(options.version))
        if self._install or is_map_file(options.map_name):
            self._find_map(options.map_name)

    @property
    def clients(self) -> list[Client]:
        return [server.client for server in self.servers]

    def start(self, map_name: str, seed: int) -> list[sc_pb.ResponseGameInfo]:
        """Start a game, on new processes if the old ones have died or hung."""
        worn_out = self._games_since_launch == self._options.relaunch_every
        if worn_out or not all(server.responds() for server in self.servers):
            self.close()
        if self.servers:
            try:
                return self._start(map_name, seed)
            except SimulatorError:  # It answers a ping, but can no longer load a map.
                self.close()
        for seat in range(len(self._races)):
            try:
                self.servers.append(Server(self._options, seat))
            except BaseException:
                self.close()
                raise
        return self._start(map_name, seed)

    def close(self) -> None:
        while self.servers:
            self.servers.pop().close()
        self._games_since_launch = 0

    def _start(self, map_name: str, seed: int) -> list[sc_pb.ResponseGameInfo]:
        chosen = self._find_map(map_name)
        # The minimap must have a pixel for each cell, and its size is asked for before the map is loaded.
        if chosen.size is None:
            chosen.size = map_size(self._create_and_join(chosen, seed)[0])
        self._games_since_launch += 1
        return self._create_and_join(chosen, seed)

    def _find_map(self, name: str) -> _Map:
        if name not in self._maps:
            self._maps[name] = self._look_up(name)
        return self._maps[name]

    def _look_up(self, name: str) -> _Map:
        if self._options.recording:
            return _Map(str(self._options.recording))
        if is_map_file(name):
            return _Map(Path(name).name, _read_map(Path(name)))
        if self._install:
            path, file = self._install.find_map(name)
            return _Map(path, _read_map(file))
        offered = self.clients[0].call(available_maps={})
        cached = {f"{each}.SC2Map": each for each in offered.battlenet_map_names}
        path = match_map(name, [*offered.local_map_paths, *cached], "in the running game")
        return _Map(path) if path in offered.local_map_paths else _Map(cached[path], on_battle_net=True)

    def _create_and_join(self, chosen: _Map, seed: int) -> list[sc_pb.ResponseGameInfo]:
        clients, timeout_s = self.clients, self._options.launch_timeout_s
        shared = len(clients) > 1
        if shared:
            playing = [each for each in clients if each.status in (sc_pb.in_game, sc_pb.ended)]
            _together(playing, timeout_s, leave_game={})
        # One at a time: on Windows all games share one temporary folder.
        for client in clients if shared and chosen.data else ():
            client.call(timeout_s, save_map={"map_path": chosen.path, "map_data": chosen.data})
        clients[0].call(timeout_s, create_game=self._create_request(chosen, seed))
        ports = _game_ports() if shared else {}
        for seat, (client, race) in enumerate(zip(clients, self._races, strict=True), start=1):
            options = interface(chosen.size or SMALLEST)
            # The game confuses players of the same name.
            client.send(
                join_game={"race": _race(race), "player_name": f"player_{seat}", "options": options, **ports}
            )
        for client in clients:
            client.receive(timeout_s)
        return _together(clients, timeout_s, game_info={})

    def _create_request(self, chosen: _Map, seed: int) -> sc_pb.RequestCreateGame:
        request = sc_pb.RequestCreateGame(random_seed=seed, disable_fog=not self._options.fog, realtime=False)
        if chosen.on_battle_net:
            request.battlenet_map_name = chosen.path
        else:
            request.local_map.map_path = chosen.path
            if chosen.data and len(self._races) == 1:
                request.local_map.map_data = chosen.data
        for _ in self._races:
            request.player_setup.add(type=sc_pb.Participant)
        if bot := self._bot:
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
    """The ports on which two games talk to each other."""
    ports = free_ports(4)
    return {
        "server_ports": sc_pb.PortSet(game_port=ports[0], base_port=ports[1]),
        "client_ports": [sc_pb.PortSet(game_port=ports[2], base_port=ports[3])],
    }


def _race(name: Race) -> Any:
    return common_pb2.Race.Value(name.title())


def _read_map(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise ConfigError(f"map: cannot read {file}: {error.strerror}") from None
