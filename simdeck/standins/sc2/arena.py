"""A small deterministic fight. A player who has lost the town hall or every soldier is beaten."""

import random
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from s2clientprotocol import common_pb2, error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2 import bot, minimap
from simdeck.standins.sc2.battle import Battle
from simdeck.standins.sc2.commands import SOLDIER_ABILITIES, obey
from simdeck.standins.sc2.terrain import BASES, HEIGHT, MAP_NAME, OPEN_GROUND, WIDTH
from simdeck.standins.sc2.units import ARMIES
from simdeck.standins.sc2.view import View, unit_data
from simdeck.standins.sc2.world import END_OF_TIME_LOOPS, RefusedError


@dataclass(frozen=True)
class Player:
    """One side of the arena."""

    race: Any
    difficulty: Any = None
    """None for a participant."""


class Arena:
    """One game in the arena. It is fixed by its seed, players and actions, and a replay holds just those."""

    def __init__(self, seed: int, players: Sequence[Player], fog: bool) -> None:
        rng = random.Random(seed)
        self._seed = seed
        self._players = dict(enumerate(players, start=1))
        drawn = {player: rng.choice(sorted(ARMIES)) for player in self._players}
        self._races: dict[int, Any] = {
            player: each.race if each.race in ARMIES else drawn[player]
            for player, each in self._players.items()
        }
        armies = {}
        for player, each in self._players.items():
            army = ARMIES[self._races[player]]
            armies[player] = [army.hall, *bot.handicap(army.soldiers, each.difficulty or sc_pb.Medium)]
        self._battle = Battle(rng.sample(BASES, 2), armies, rng, fog)
        self._views = {player: View(self._battle, player) for player in self._players}
        self._results: dict[int, Any] = {}
        self._log: list[tuple[int, sc_pb.Action]] = []
        self._script: deque[tuple[int, sc_pb.Action]] = deque()
        self._last_loop = END_OF_TIME_LOOPS
        self._final_results: dict[int, Any] = dict.fromkeys(self._players, sc_pb.Tie)
        self.loop = 0

    @classmethod
    def create(cls, request: sc_pb.RequestCreateGame, joined: Mapping[int, sc_pb.RequestJoinGame]) -> "Arena":
        players = [
            Player(joined[player].race) if player in joined else Player(setup.race, setup.difficulty)
            for player, setup in enumerate(request.player_setup, start=1)
        ]
        seed = request.random_seed if request.HasField("random_seed") else random.getrandbits(32)
        return cls(seed, players, fog=not request.disable_fog)

    @classmethod
    def from_replay(cls, saved: Mapping[str, Any]) -> "Arena":
        arena = cls(saved["seed"], [Player(**each) for each in saved["players"]], saved["fog"])
        try:
            arena._script.extend(
                (player, ParseDict(each, sc_pb.Action())) for player, each in saved["actions"]
            )
        except ParseError as error:
            raise ValueError(error) from None
        arena._last_loop = int(saved["loops"])
        arena._final_results = dict(
            zip(arena._players, map(sc_pb.Result.Value, saved["results"]), strict=True)
        )
        return arena

    @property
    def ended(self) -> bool:
        return bool(self._results)

    def advance(self, to_loop: int) -> None:
        while self.loop < to_loop and not self._results:
            while self._script and self._script[0][1].game_loop <= self.loop:
                self.act(*self._script.popleft())
            if self.loop % bot.THINK_LOOPS == 0:
                self._think()
            self._battle.tick()
            self.loop = self._battle.loop
            for view in self._views.values():
                view.scout()
            if beaten := [player for player, side in self._battle.sides.items() if side.beaten]:
                self._decide(beaten)
            elif self.loop >= self._last_loop:
                self._results = self._final_results

    def surrender(self, player: int) -> None:
        self._decide([player])

    def game_info(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseGameInfo:
        info = sc_pb.ResponseGameInfo(map_name=MAP_NAME, local_map_path=f"{MAP_NAME}.SC2Map", options=options)
        for each in self._players:
            info.player_info.append(self._describe(each, with_race=each == player))
        if options.raw:
            start, enemy_base = info.start_raw, self._battle.foe(player).hall.position
            start.map_size.CopyFrom(common_pb2.Size2DI(x=WIDTH, y=HEIGHT))
            start.playable_area.p0.CopyFrom(common_pb2.PointI(x=0, y=0))
            start.playable_area.p1.CopyFrom(common_pb2.PointI(x=WIDTH, y=HEIGHT))
            start.start_locations.add(x=enemy_base.real, y=enemy_base.imag)
            minimap.put_image(start.pathing_grid, OPEN_GROUND, 1)
            minimap.put_image(start.placement_grid, OPEN_GROUND, 1)
            minimap.put_image(start.terrain_height, minimap.TERRAIN_HEIGHT, 8)
        return info

    def observe(self, player: int, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseObservation:
        observation = self._views[player].observe(options)
        for each, result in self._results.items():
            observation.player_result.add(player_id=each, result=result)
        return observation

    def act(self, player: int, action: sc_pb.Action) -> Any:
        view, raw = self._views[player], action.action_raw
        if raw.HasField("camera_move"):
            centre = raw.camera_move.center_world_space
            view.camera, result = complex(centre.x, centre.y), error_pb2.Success
        elif raw.HasField("unit_command"):
            result = obey(self._battle, player, raw.unit_command, view.known_units())
        else:
            result = error_pb2.NotSupported
        if result == error_pb2.Success:
            done = sc_pb.Action(action_raw=raw, game_loop=self.loop)
            view.new_actions.append(done)
            self._log.append((player, done))
        return result

    def debug(self, command: Any) -> None:
        raise RefusedError("", "the stand-in does not implement debug on this map")

    def abilities(self, player: int, tag: int) -> Sequence[int]:
        unit = self._battle.units.get(tag)
        return SOLDIER_ABILITIES if unit and unit.owner == player and unit.kind.weapon else ()

    def data(self) -> sc_pb.ResponseData:
        return unit_data()

    def replay_info(self) -> sc_pb.ResponseReplayInfo:
        info = sc_pb.ResponseReplayInfo(map_name=MAP_NAME, game_duration_loops=self._last_loop)
        for player, result in self._final_results.items():
            info.player_info.add(
                player_info=self._describe(player, with_race=True),
                player_result=sc_pb.PlayerResult(player_id=player, result=result),
            )
        return info

    def replay(self) -> dict[str, Any]:
        # Two players' actions of one loop arrive in either order.
        log = sorted(self._log, key=lambda entry: (entry[1].game_loop, entry[0]))
        return {
            "seed": self._seed,
            "players": [asdict(each) for each in self._players.values()],
            "fog": self._battle.fog,
            "loops": self.loop,
            "results": [
                sc_pb.Result.Name(self._results.get(each, sc_pb.Undecided)) for each in self._players
            ],
            "actions": [[player, MessageToDict(action)] for player, action in log],
        }

    def _think(self) -> None:
        for player, each in self._players.items():
            if each.difficulty:
                bot.think(self._battle, player)

    def _decide(self, beaten: Sequence[int]) -> None:
        loss = sc_pb.Tie if len(beaten) == len(self._players) else sc_pb.Defeat
        self._results = {player: loss if player in beaten else sc_pb.Victory for player in self._players}

    def _describe(self, player: int, with_race: bool) -> sc_pb.PlayerInfo:
        each = self._players[player]
        return sc_pb.PlayerInfo(
            player_id=player,
            type=sc_pb.Computer if each.difficulty else sc_pb.Participant,
            race_requested=each.race,
            race_actual=self._races[player] if with_race else None,
            difficulty=each.difficulty,
        )
