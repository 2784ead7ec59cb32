"""The real game or the stand-in, behind `smac` and `smacv2`. It loads a map once for many battles."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Client, Frame
from simdeck.envs.sc2.client.lobby import Lobby, Setup
from simdeck.envs.sc2.combat.tables import NOBODY
from simdeck.envs.sc2.options import LAST_SAFE_LOOP, BotOptions, Race
from simdeck.envs.sc2.smac.battles import capabilities
from simdeck.envs.sc2.smac.battles.maps import OWN_BATTLE
from simdeck.envs.sc2.smac.engines import messages
from simdeck.envs.sc2.smac.options import SmacOptions, TeamOptions
from simdeck.envs.sc2.smac.tables import Ground, Tables
from simdeck.errors import ConfigError, SimulatorError
from simdeck.kernels import Array

_RACES: dict[str, Race] = {"T": "terran", "P": "protoss", "Z": "zerg"}
_MAP_SOURCES = (
    "https://github.com/oxwhirl/smac#smac-maps",
    "https://github.com/oxwhirl/smacv2#getting-started",
)
_RESPAWN_LOOPS = 2
_MOST_LOOPS_TO_SPAWN = 100


class GameEngine:
    """One game. When no unit is left, a SMAC map creates both armies again. On SMACv2's, this does."""

    ground: Ground

    def __init__(self, options: TeamOptions) -> None:
        self._options, self._roster = options, options.roster
        self._creates_units = not isinstance(options, SmacOptions)
        self._map, data = capabilities.MAP_FILE, None
        if isinstance(options, SmacOptions):
            self._map = options.map
            if options.battle or options.shuffle_enemies:
                self._map, data = OWN_BATTLE, options.chosen_battle.model_dump_json().encode()
        own_race, bot_race = (_RACES[race] for race in self._roster.races)
        setup = Setup(
            races=[own_race],
            bot=BotOptions(race=bot_race, difficulty=options.difficulty),
            map_name=self._map,
            map_data=data,
            map_source=_MAP_SOURCES[self._creates_units],
            minimap=False,
        )
        self.lobby = Lobby(options, setup)
        self._observation = b""
        self._loop = self._seed = 0
        self._first_id: int | None = None

    def start(self, tables: Tables, active: Array, seeds: Mapping[int, int], lineups: Array) -> None:
        """Without a seed, the running game goes on if it can and its clock allows."""
        shown, lineup = tables.shown[0], lineups[0]
        last_loop = self._loop + _MOST_LOOPS_TO_SPAWN + self._options.episode_limit * self._options.step_mul
        can_go_on = not seeds and last_loop < LAST_SAFE_LOOP
        armies = self.lobby.restart(lambda client: self._respawn(client, lineup)) if can_go_on else None
        if armies is None:
            seed = seeds[0] if seeds else int(np.random.default_rng(self._seed).integers(2**32))
            armies = self._new_game(seed, lineup)
        self._tags = messages.read_armies(shown, armies[0], armies[1], self._roster.own_types, self._first_id)
        messages.read_units(shown, self._tags, self._observation)

    def step(self, tables: Tables, active: Array) -> None:
        request = messages.commands(tables.agents[0], tables.shown[0], self._tags)
        self._advance(self.lobby.clients[0], self._options.step_mul, request)
        messages.read_units(tables.shown[0], self._tags, self._observation)

    def targets(self, tables: Tables, env: int) -> Array:
        """The game does not tell the bot's."""
        return np.concatenate([tables.agents[0]["target"], [NOBODY] * self._roster.n_enemies])

    def save_replay(self, folder: Path) -> Path:
        return self.lobby.save_replay(folder, self._options.title, self._seed)

    def saved(self, env: int) -> Any:
        """A running game refuses to be copied."""
        return vars(self)

    def restore(self, env: int, saved: Any) -> None:
        vars(self).update(saved)

    def close(self) -> None:
        self.lobby.close()

    def _new_game(self, seed: int, lineup: Array) -> list[list[Any]]:
        (game_info,) = self.lobby.start(self._map, seed)
        self.ground, self._seed = messages.read_ground(game_info), seed
        client = self.lobby.clients[0]
        self._take(client.observe())
        if self._creates_units:  # The map's own types are the last.
            self._first_id = len(client.call(data={"unit_type_id": True}).units) - len(self._roster.own_types)
            self._create(client, lineup)
        allies, enemies = map(len, self._armies())
        if armies := self._await_armies(client):
            return armies
        self.lobby.close()
        raise ConfigError(
            f"map: {self._map} gives the agents {allies} units and the bot {enemies}, "
            f"not {self._roster.n_agents} and {self._roster.n_enemies}; "
            f"the maps are at {_MAP_SOURCES[self._creates_units]}"
        )

    def _respawn(self, client: Client, lineup: Array) -> list[list[Any]] | None:
        old = {unit.tag for army in self._armies() for unit in army}
        client.call(debug={"debug": [{"kill_unit": {"tag": sorted(old)}}]})
        self._advance(client, _RESPAWN_LOOPS)
        if self._creates_units:
            self._create(client, lineup)
        return self._await_armies(client, old)

    def _create(self, client: Client, lineup: Array) -> None:
        roster = self._roster
        client.call(
            debug={
                "debug": messages.creations(lineup, roster.n_agents, roster.own_types, self._first_id or 0)
            }
        )
        self._advance(client, 1)

    def _await_armies(self, client: Client, old_tags: Set[int] = frozenset()) -> list[list[Any]] | None:
        """The game may take some loops to create all the units."""
        for _ in range(_MOST_LOOPS_TO_SPAWN):
            allies, enemies = armies = self._armies()
            whole = (len(allies), len(enemies)) == (self._roster.n_agents, self._roster.n_enemies)
            if whole and old_tags.isdisjoint(unit.tag for unit in allies + enemies):
                return armies
            self._advance(client, 1)
        return None

    def _advance(self, client: Client, loops: int, request: sc_pb.RequestAction | None = None) -> None:
        client.begin_turn(request, loops)
        self._take(client.finish_turn()[1])

    def _take(self, frame: Frame) -> None:
        if frame.ended:
            self.lobby.close()
            raise SimulatorError(f"StarCraft II ended the game on {self._map}, which a SMAC map never does")
        self._observation, self._loop = frame.data, frame.game_loop

    def _armies(self) -> list[list[Any]]:
        shown = sc_pb.ResponseObservation.FromString(self._observation).observation.raw_data.units
        return [[unit for unit in shown if unit.owner == owner] for owner in (messages.AGENT, messages.BOT)]
