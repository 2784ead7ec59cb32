"""Requests and responses of the StarCraft II API."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from google.protobuf.message import DecodeError
from s2clientprotocol import query_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.connection import Connection
from simdeck.envs.sc2.client.exchange import ExchangeWriter
from simdeck.envs.sc2.client.shallow_proto import ShallowObservation, ShallowResponse
from simdeck.errors import ConfigError, SimulatorError

_STUB_LOOP = 2**32 - 1
_ALREADY_ENDED = "game has already ended"  # The game has two wordings, which share this.
# The errors of create_game, join_game, start_replay and replay_info that the user's input causes.
_BAD_INPUT = ("Invalid", "ParsingError", "MapDoesNotExist", "CannotOpenMap")


class Frame:
    """One observation. `data` is the serialised `ResponseObservation`, with its units still unparsed."""

    def __init__(self, data: bytes, *, ended: bool = False) -> None:
        shallow = ShallowObservation.FromString(data)
        self.data = data
        self.game_loop: int = shallow.observation.game_loop
        self.player: sc_pb.PlayerCommon = shallow.observation.player_common
        self.score = shallow.observation.score
        self.actions: Sequence[sc_pb.Action] = shallow.actions
        self.action_errors: Sequence[sc_pb.ActionError] = shallow.action_errors
        self.results: dict[int, int] = {each.player_id: each.result for each in shallow.player_result}
        self.ended = ended or bool(self.results)

    def with_results(self, results: Mapping[int, Any]) -> "Frame":
        """This observation as the game's last, with each player's result."""
        rows = [sc_pb.PlayerResult(player_id=player, result=result) for player, result in results.items()]
        # Serialised messages merge when they are joined.
        return Frame(
            self.data + sc_pb.ResponseObservation(player_result=rows).SerializeToString(), ended=True
        )


class Client:
    """The requests that can be made on one connection to a game. Responses come in the order of the requests.

    Args:
        failure: Turns what went wrong into the error to raise, so that a launcher can add the game's log.
        send_ahead: Whether a turn's requests go out in one write.
        exchange: Records the requests and responses.
    """

    def __init__(
        self,
        connection: Connection,
        timeout_s: float,
        failure: Callable[[str], Exception],
        send_ahead: bool = True,
        exchange: ExchangeWriter | None = None,
    ) -> None:
        self.status: int = sc_pb.unknown
        self._connection = connection
        self._timeout_s = timeout_s
        self._failure = failure
        self._send_ahead = send_ahead
        self._exchange = exchange
        self._last_id = 0
        self._awaited: deque[tuple[str, int]] = deque()
        self._last_frame: Frame | None = None
        self._verdict: sc_pb.ResponseAction | None = None

    def __reduce__(self) -> NoReturn:
        raise SimulatorError(
            "a StarCraft II env cannot be copied or pickled while its game runs in another process; "
            "make a second env, and repeat the seed and the actions there"
        )

    @property
    def idle(self) -> bool:
        """False while a response is outstanding, as after an interrupt or a missed deadline."""
        return not self._awaited

    def call(self, timeout_s: float | None = None, /, **request: Any) -> Any:
        """Send one request, named as in `Request`, and return its response."""
        self.send(**request)
        return self.receive(timeout_s)

    def send(self, **requests: Any) -> None:
        """Send requests in one write, in the order of the keywords."""
        messages = []
        for name, body in requests.items():
            self._last_id += 1
            self._awaited.append((name, self._last_id))
            messages.append(sc_pb.Request(**{name: body}, id=self._last_id).SerializeToString())
            if self._exchange:
                self._exchange.request(messages[-1])
        try:
            self._connection.send(messages, self._timeout_s)
        except OSError as error:
            raise self._failure(f"did not take {next(iter(requests))} ({error})") from None

    def receive(self, timeout_s: float | None = None) -> Any:
        """The next response. It is None for an action or a step that came after the end of the game."""
        name, response = self._next_response(timeout_s or self._timeout_s)
        if not response.HasField(name):  # With the response present, `error` holds only warnings.
            reason = "; ".join(response.error) or "it gave no reason"
            too_late = _ALREADY_ENDED in reason.lower() or self.status == sc_pb.ended
            if too_late and name in ("action", "step", "query"):
                return None
            raise self._failure(f"refused {name} ({reason})")
        body = getattr(response, name)
        if name != "observation" and "error" in body.DESCRIPTOR.fields_by_name and body.HasField("error"):
            raise self._refusal(name, body)
        return body

    def observe(self) -> Frame:
        self.send(observation={})
        return self._receive_frame()

    def begin_turn(self, action: sc_pb.RequestAction | None, loops: int) -> None:
        """Act, and start a step without waiting: it blocks until the other player has sent its own."""
        requests = {"action": action} if action is not None and action.actions else {}
        self._verdict = None
        if self._send_ahead:
            self.send(**requests, step=sc_pb.RequestStep(count=loops), observation={})
            return
        if requests:
            self._verdict = self.call(**requests)
        self.send(step=sc_pb.RequestStep(count=loops))

    def finish_turn(self) -> tuple[int | None, Frame]:
        """The first action's `ActionResult`, if the game judged it, and the observation after the step."""
        verdict = self.receive() if self._awaited[0][0] == "action" else self._verdict
        self.receive()
        frame = self._receive_frame() if self._send_ahead else self.observe()
        return verdict.result[0] if verdict is not None and verdict.result else None, frame

    def abilities(self, tags: Iterable[int]) -> set[int]:
        """The abilities that any of these units can use now."""
        asked = [query_pb2.RequestQueryAvailableAbilities(unit_tag=tag) for tag in tags]
        answer = self.call(query=query_pb2.RequestQuery(abilities=asked)) if asked else None
        units = answer.abilities if answer is not None else ()
        return {ability.ability_id for unit in units for ability in unit.abilities}

    def close(self, farewell: str | None = None) -> None:
        """Hang up, after a last request whose response is not awaited."""
        if farewell:
            last: dict[str, Any] = {farewell: {}}
            with suppress(OSError):
                self._connection.send([sc_pb.Request(**last).SerializeToString()], timeout_s=1.0)
        self._connection.close()

    def _next_response(self, timeout_s: float) -> tuple[str, Any]:
        name, request_id = self._awaited[0]
        try:
            message = self._connection.receive(timeout_s)
            response = ShallowResponse.FromString(message)
        except TimeoutError:
            raise self._failure(f"did not answer {name} within {timeout_s:g} s") from None
        except (OSError, DecodeError) as error:
            raise self._failure(f"did not answer {name} ({error})") from None
        if self._exchange:
            self._exchange.response(message)
        if response.HasField("id") and response.id != request_id:
            raise self._failure(f"answered another request than {name}")
        self._awaited.popleft()
        self.status = response.status
        return name, response

    def _refusal(self, name: str, body: Any) -> Exception:
        code = body.DESCRIPTOR.fields_by_name["error"].enum_type.values_by_number[body.error].name
        details = getattr(body, "error_details", "")
        what = f"refused {name} ({code}{f': {details}' if details else ''})"
        return ConfigError(f"StarCraft II {what}") if code.startswith(_BAD_INPUT) else self._failure(what)

    def _receive_frame(self) -> Frame:
        frame = self._parse_frame(self.receive())
        if frame.ended and not frame.results:  # The game may end one observation before it says who won.
            frame = frame.with_results(self._parse_frame(self.call(observation={})).results)
        if frame.game_loop == _STUB_LOOP:
            frame = self._fill_stub(frame)
        self._last_frame = frame
        return frame

    def _parse_frame(self, data: bytes) -> Frame:
        try:
            return Frame(data, ended=self.status == sc_pb.ended)
        except DecodeError as error:
            raise self._failure(f"sent a malformed observation ({error})") from None

    def _fill_stub(self, stub: Frame) -> Frame:
        """At the end of a game its result may come in an otherwise empty observation."""
        if self._last_frame is None or not stub.results:
            raise SimulatorError("StarCraft II sent an empty observation in the middle of a game")
        filled = sc_pb.ResponseObservation.FromString(stub.data)
        filled.observation.CopyFrom(sc_pb.ResponseObservation.FromString(self._last_frame.data).observation)
        return Frame(filled.SerializeToString())
