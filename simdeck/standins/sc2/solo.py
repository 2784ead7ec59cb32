"""What the maps that a script runs for one agent have in common: the clock, the replay and the ground."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Self

from google.protobuf.json_format import MessageToDict, ParseDict
from s2clientprotocol import debug_pb2, error_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2.minimap import put_image
from simdeck.standins.sc2.terrain import Grid
from simdeck.standins.sc2.view import unit_data
from simdeck.standins.sc2.world import END_OF_TIME_LOOPS, RefusedError

AGENT = 1


class SoloWorld:
    """Base class of such maps. A subclass gives `_run`, `_obey` and `_show`, and perhaps `_debug`."""

    players: Sequence[sc_pb.PlayerInfo]
    open_ground: Grid
    heights: Grid
    border = 0
    """Cells around the playable area."""
    last_loop = END_OF_TIME_LOOPS

    def __init__(self, map_name: str, seed: int) -> None:
        self.map_name = map_name
        self.loop = 0
        self._seed = seed
        self._result: Any = None
        self._final_result: Any = sc_pb.Tie
        # Each entry has a loop, and a serialised `Action` or a `DebugCommand`.
        self._log: list[tuple[int, Any]] = []
        self._script: deque[tuple[int, Any]] = deque()
        self._reported = 0
        self._origin = 0j
        """The point that the agent's coordinates count from."""

    @classmethod
    def new_for_replay(cls, saved: Mapping[str, Any]) -> Self:
        return cls(saved["map"], saved["seed"])

    @classmethod
    def from_replay(cls, saved: Mapping[str, Any]) -> Self:
        world = cls.new_for_replay(saved)
        world.last_loop, world._final_result = int(saved["loops"]), sc_pb.Result.Value(saved["result"])
        for loop, event in saved["events"]:
            message = debug_pb2.DebugCommand() if "debug" in event else sc_pb.Action()
            world._script.append((int(loop), ParseDict(event.get("debug", event), message)))
        return world

    @property
    def ended(self) -> bool:
        return self._result is not None

    def advance(self, to_loop: int) -> None:
        while self.loop < to_loop and not self.ended:
            while self._script and self._script[0][0] <= self.loop:
                event = self._script.popleft()[1]
                if isinstance(event, sc_pb.Action):
                    self.act(AGENT, event)
                else:
                    self.debug(event)
            stop = min(to_loop, self.last_loop, self._script[0][0] if self._script else to_loop)
            self._run(max(stop - self.loop, 0))
            self.loop = max(stop, self.loop)
            if self.loop >= self.last_loop:
                self._result = self._final_result

    def surrender(self, player: int) -> None:
        self._result = sc_pb.Defeat

    def game_info(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseGameInfo:
        info = sc_pb.ResponseGameInfo(
            map_name=self.map_name,
            local_map_path=f"{self.map_name}.SC2Map",
            options=options,
            player_info=self.players,
        )
        cut, start = self._cropped_cells(options), info.start_raw
        height, width = self.open_ground.shape
        shown = slice(cut, height - cut), slice(cut, width - cut)
        ground, border = self.open_ground[shown], self.border - cut
        start.map_size.y, start.map_size.x = ground.shape
        start.playable_area.p0.x = start.playable_area.p0.y = border
        start.playable_area.p1.x = ground.shape[1] - border
        start.playable_area.p1.y = ground.shape[0] - border
        put_image(start.pathing_grid, ground, 1)
        put_image(start.placement_grid, ground, 1)
        put_image(start.terrain_height, self.heights[shown], 8)
        return info

    def observe(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseObservation:
        response = sc_pb.ResponseObservation()
        response.observation.game_loop = self.loop
        response.observation.player_common.player_id = AGENT
        for loop, event in self._log[self._reported :]:
            if isinstance(event, bytes):
                response.actions.add(game_loop=loop).MergeFromString(event)
        self._reported = len(self._log)
        self._origin = self._cropped_cells(options) * (1 + 1j)
        self._show(response.observation, options)
        if self.ended:
            response.player_result.add(player_id=AGENT, result=self._result)
        return response

    def act(self, player: int, action: sc_pb.Action) -> Any:
        if not action.action_raw.HasField("unit_command"):
            return error_pb2.Success if action.action_raw.HasField("camera_move") else error_pb2.NotSupported
        result = self._obey(action.action_raw.unit_command)
        if result == error_pb2.Success:
            self._log.append((self.loop, action.SerializeToString()))
        return result

    def debug(self, command: debug_pb2.DebugCommand) -> None:
        self._debug(command)
        self._log.append((self.loop, command))

    def data(self) -> sc_pb.ResponseData:
        return unit_data()

    def replay_info(self) -> sc_pb.ResponseReplayInfo:
        info = sc_pb.ResponseReplayInfo(map_name=self.map_name, game_duration_loops=self.last_loop)
        result = sc_pb.PlayerResult(player_id=AGENT, result=self._final_result)
        info.player_info.add(player_info=self.players[0], player_result=result)
        return info

    def replay(self) -> dict[str, Any]:
        return {
            "map": self.map_name,
            "seed": self._seed,
            "loops": self.loop,
            "result": sc_pb.Result.Name(self._result or sc_pb.Undecided),
            "events": [[loop, _as_dict(event)] for loop, event in self._log],
        }

    def _cropped_cells(self, options: sc_pb.InterfaceOptions) -> int:
        return self.border if options.raw_crop_to_playable_area else 0

    def abilities(self, player: int, tag: int) -> Sequence[int]:
        raise NotImplementedError

    def _run(self, loops: int) -> None:
        raise NotImplementedError

    def _obey(self, command: raw_pb2.ActionRawUnitCommand) -> Any:
        """Returns an `ActionResult`."""
        raise NotImplementedError

    def _show(self, observation: sc_pb.Observation, options: sc_pb.InterfaceOptions) -> None:
        raise NotImplementedError

    def _debug(self, command: debug_pb2.DebugCommand) -> None:
        raise RefusedError(
            "", f"the stand-in does not implement debug on this map for {command.WhichOneof('command')}"
        )


def _as_dict(event: Any) -> dict[str, Any]:
    if isinstance(event, bytes):
        return MessageToDict(sc_pb.Action.FromString(event))
    return {"debug": MessageToDict(event)}
