"""The protocol's state machine, for one player."""

import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from google.protobuf.message import DecodeError
from s2clientprotocol import query_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.connection import Connection
from simdeck.envs.sc2.client.install import Build
from simdeck.processes import LOOPBACK
from simdeck.standins.sc2 import catalog
from simdeck.standins.sc2.match import Match
from simdeck.standins.sc2.transport import Answer, Endpoint
from simdeck.standins.sc2.world import RefusedError

GAME_VERSION = "simdeck stand-in"
NO_BUILD = Build(0)
_FIRST_BUILD_THAT_CROPS = 74071
_ALREADY_ENDED = {"action": "Game has already ended", "step": "Not supported if game has already ended"}
_HOST_PATIENCE_S = 300.0
_RETRY_S = 0.005

_RUNNING = (sc_pb.in_game, sc_pb.in_replay)
_LOADED = (*_RUNNING, sc_pb.ended)
_ANY = (sc_pb.launched, sc_pb.init_game, *_LOADED)
# The table in sc2api.proto, widened where pysc2 relies on more from the game.
_VALID_IN = {
    "create_game": (sc_pb.launched, *_LOADED),
    "join_game": (sc_pb.launched, sc_pb.init_game),
    "restart_game": (sc_pb.in_game, sc_pb.ended),
    "start_replay": (sc_pb.launched, *_LOADED),
    "leave_game": (sc_pb.in_game, sc_pb.ended),
    "game_info": _LOADED,
    "observation": _LOADED,
    "step": _RUNNING,
    "action": (sc_pb.in_game,),
    "debug": (sc_pb.in_game,),
    "data": _LOADED,
    "query": _LOADED,
    "save_replay": _LOADED,
    "replay_info": _ANY,
    "available_maps": _ANY,
    "save_map": _ANY,
    "ping": _ANY,
    "quit": _ANY,
}
_NEED_THE_WORLD = ("game_info", "observation", "step", "action", "debug", "data", "query", "save_replay")


class _MisuseError(Exception):
    """A request that is wrong whatever its fields hold. It is answered with only `Response.error`."""


class Session:
    """Answers one client's requests.

    With two players, each has its own process, as in the game. The host runs the world, and gives the guest
    a second session on its game port. The guest's process only relays to it.

    Args:
        build: The build of the game that it poses as; by default none.
    """

    def __init__(
        self,
        on_quit: Callable[[], None] = lambda: None,
        guest_of: Match | None = None,
        build: Build = NO_BUILD,
    ) -> None:
        self._build = build
        self._result_is_late = False
        self._udp_ports = ExitStack()
        self._on_quit = on_quit
        self._is_guest = guest_of is not None
        self._match = guest_of
        self._status: Any = sc_pb.launched
        self._player = 0
        self._options = sc_pb.InterfaceOptions()
        self._game_port: Endpoint | None = None
        self._host: Connection | None = None

    def __del__(self) -> None:
        self._udp_ports.close()

    def answer(self, message: bytes) -> bytes:
        try:
            request = sc_pb.Request.FromString(message)
        except DecodeError:
            request = sc_pb.Request()
        name = request.WhichOneof("request") or "an empty request"
        response = sc_pb.Response(id=request.id)
        try:
            if name != "quit" and self._is_for_host(request):
                return self._relay(message)
            self._check_state(name)
            with self._match.lock if self._match and name in _NEED_THE_WORLD else nullcontext():
                body = getattr(self, f"_{name}")(getattr(request, name))
                if self._status in _RUNNING and self._playing.world.ended:
                    self._status = sc_pb.ended
            getattr(response, name).SetInParent()
            if body is not None:
                getattr(response, name).CopyFrom(body)
        except RefusedError as refusal:
            _put_refusal(response, name, refusal)
        except _MisuseError as misuse:
            response.error.append(str(misuse))
        response.status = self._status
        return bytes(response.SerializeToString())

    @property
    def _playing(self) -> Match:
        assert self._match is not None
        return self._match

    def _check_state(self, name: str) -> None:
        if name not in _VALID_IN:
            raise _MisuseError(f"the stand-in does not implement {name}")
        if self._status == sc_pb.ended and name in _ALREADY_ENDED:
            raise _MisuseError(_ALREADY_ENDED[name])
        two_players = self._match is not None and len(self._match.participants) > 1
        shared = two_players and name in ("create_game", "restart_game", "start_replay")
        if shared or self._status not in _VALID_IN[name]:
            state = "a game of two players" if shared else f"the state {sc_pb.Status.Name(self._status)}"
            raise _MisuseError(f"{name} is not valid in {state}")

    def _is_for_host(self, request: sc_pb.Request) -> bool:
        joins_another = request.join_game.HasField("server_ports") and self._match is None
        if self._host is None and joins_another:
            self._hold_udp_ports(request.join_game.client_ports)
            self._host = _connect_to_host(request.join_game.server_ports.game_port)
        return self._host is not None

    def _relay(self, message: bytes) -> bytes:
        assert self._host is not None
        try:
            self._host.send([message], _HOST_PATIENCE_S)
            answer = self._host.receive(_HOST_PATIENCE_S)
        except OSError as error:
            self._part()
            raise _MisuseError(f"lost the host: {error}") from None
        if sc_pb.Response.FromString(answer).status == sc_pb.launched:
            self._part()
        return answer

    def _part(self) -> None:
        if self._match is not None and self._status == sc_pb.in_game:
            self._match.leave(self._player)
        if self._host is not None:
            self._host.close()
        self._udp_ports.close()
        self._match = self._host = None
        self._status = sc_pb.launched

    def _hold_udp_ports(self, port_sets: Iterable[sc_pb.PortSet]) -> None:
        """The game talks to the other player on these. The stand-in only takes them, and talks over TCP."""
        self._udp_ports.close()
        try:
            for port in (port for each in port_sets for port in (each.game_port, each.base_port)):
                self._udp_ports.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((LOOPBACK, port))
        except (OSError, OverflowError) as error:
            raise RefusedError("NetworkError", str(error)) from None

    def _open_game_port(self, request: sc_pb.RequestJoinGame) -> None:
        if not request.HasField("server_ports"):
            raise RefusedError("MissingPorts", "a game of two players needs server_ports")
        self._hold_udp_ports([request.server_ports])
        old, port = self._game_port, request.server_ports.game_port
        if old is not None and old.port == port:
            return
        try:
            self._game_port = Endpoint(port, self._attend_guest)
        except OSError as error:
            raise RefusedError("NetworkError", str(error)) from None
        if old is not None:
            old.close()

    @contextmanager
    def _attend_guest(self) -> Iterator[Answer]:
        guest = Session(guest_of=self._match)
        try:
            yield guest.answer
        finally:
            guest._part()

    def _create_game(self, request: sc_pb.RequestCreateGame) -> None:
        self._match, self._status = catalog.create_match(request), sc_pb.init_game
        self._result_is_late = request.random_seed % 4 == 3

    def _join_game(self, request: sc_pb.RequestJoinGame) -> sc_pb.ResponseJoinGame:
        if self._match is None:
            raise RefusedError("MissingPorts", "create a game first, or give its host's ports")
        if not request.race:
            raise RefusedError("MissingParticipation", "the stand-in is joined with a race")
        if not request.HasField("options"):
            raise RefusedError("MissingOptions", "give the interface options")
        if len(self._match.participants) > 1 and not self._is_guest:
            self._open_game_port(request)
        self._player = self._match.participants[self._is_guest]
        self._match.join(self._player, request)
        self._options, self._status = request.options, sc_pb.in_game
        if 0 < self._build.base_build < _FIRST_BUILD_THAT_CROPS:
            self._options.ClearField("raw_crop_to_playable_area")
        return sc_pb.ResponseJoinGame(player_id=self._player)

    def _restart_game(self, request: object) -> None:
        self._playing.restart()
        self._status = sc_pb.in_game

    def _start_replay(self, request: sc_pb.RequestStartReplay) -> None:
        world, map_path = catalog.open_replay(request, self._build.base_build)
        if map_path and not request.map_data:
            raise RefusedError("LaunchError", "Unable to open map.")
        player = request.observed_player_id
        if player not in [each.player_info.player_id for each in world.replay_info().player_info]:
            raise RefusedError("InvalidObservedPlayerId", f"the replay has no player {player}")
        if not request.HasField("options"):
            raise RefusedError("MissingOptions", "give the interface options")
        self._match = Match([player], lambda joined: world)
        self._match.restart()
        self._player, self._options, self._status = player, request.options, sc_pb.in_replay

    def _leave_game(self, request: object) -> None:
        self._part()

    def _game_info(self, request: object) -> sc_pb.ResponseGameInfo:
        return self._playing.world.game_info(self._player, self._options)

    def _observation(self, request: sc_pb.RequestObservation) -> sc_pb.ResponseObservation:
        if request.disable_fog:
            raise _MisuseError("the stand-in lifts the fog only in create_game")
        observation = self._playing.world.observe(self._player, self._options)
        if self._result_is_late and observation.player_result:  # The game may end before it says who won.
            self._result_is_late = False
            observation.ClearField("player_result")
        return observation

    def _step(self, request: sc_pb.RequestStep) -> sc_pb.ResponseStep:
        self._playing.step(self._player, request.count if request.HasField("count") else 1)
        return sc_pb.ResponseStep(simulation_loop=self._playing.world.loop)

    def _action(self, request: sc_pb.RequestAction) -> sc_pb.ResponseAction:
        world = self._playing.world
        return sc_pb.ResponseAction(result=[world.act(self._player, action) for action in request.actions])

    def _debug(self, request: sc_pb.RequestDebug) -> None:
        if not request.debug:
            raise _MisuseError("the stand-in does not implement debug without a command")
        for command in request.debug:
            self._playing.world.debug(command)

    def _data(self, request: object) -> sc_pb.ResponseData:
        return self._playing.world.data()

    def _query(self, request: query_pb2.RequestQuery) -> query_pb2.ResponseQuery:
        if request.pathing or request.placements:
            raise _MisuseError("the stand-in answers queries only about abilities")
        response = query_pb2.ResponseQuery()
        for asked in request.abilities:
            unit = response.abilities.add(unit_tag=asked.unit_tag)
            for ability in self._playing.world.abilities(self._player, asked.unit_tag):
                unit.abilities.add(ability_id=ability)
        return response

    def _save_replay(self, request: object) -> sc_pb.ResponseSaveReplay:
        return sc_pb.ResponseSaveReplay(data=catalog.save_replay(self._playing))

    def _replay_info(self, request: sc_pb.RequestReplayInfo) -> sc_pb.ResponseReplayInfo:
        world, map_path = catalog.open_replay(request, self._build.base_build)
        info = world.replay_info()
        info.game_version, info.local_map_path = GAME_VERSION, map_path
        for player in info.player_info:  # The game does not say here which side is its bot.
            player.player_info.ClearField("type")
        return info

    def _available_maps(self, request: object) -> sc_pb.ResponseAvailableMaps:
        return sc_pb.ResponseAvailableMaps(local_map_paths=catalog.MAP_PATHS)

    def _save_map(self, request: object) -> None:
        """Nothing is kept: a map is known by its name."""

    def _ping(self, request: object) -> sc_pb.ResponsePing:
        base_build, data_version = self._build.base_build, self._build.data_version
        return sc_pb.ResponsePing(
            game_version=GAME_VERSION, data_version=data_version, data_build=base_build, base_build=base_build
        )

    def _quit(self, request: object) -> None:
        self._part()
        self._status = sc_pb.quit
        self._on_quit()


def _put_refusal(response: sc_pb.Response, name: str, refusal: RefusedError) -> None:
    body = getattr(response, name)
    if hasattr(body, "Error") and refusal.code in body.Error.DESCRIPTOR.values_by_name:
        body.error, body.error_details = body.Error.Value(refusal.code), str(refusal)
    else:
        response.error.append(str(refusal))


def _connect_to_host(port: int) -> Connection:
    """The guest may be asked to join before the host is."""
    deadline = time.monotonic() + _HOST_PATIENCE_S
    while True:
        try:
            return Connection(LOOPBACK, port, _HOST_PATIENCE_S)
        except OSError as error:
            if time.monotonic() > deadline:
                raise RefusedError("NetworkError", f"found no host: {error}") from None
            time.sleep(_RETRY_S)
