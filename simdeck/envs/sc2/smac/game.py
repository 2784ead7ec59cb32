"""The game behind `smac`. It plays many battles on one loading of the map."""

from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Client, Frame
from simdeck.envs.sc2.client.lobby import Lobby, Setup
from simdeck.envs.sc2.options import LAST_SAFE_LOOP, BotOptions, Race
from simdeck.envs.sc2.smac.actions import add_commands
from simdeck.envs.sc2.smac.options import MAP_SOURCE, SmacOptions
from simdeck.envs.sc2.smac.units import AGENT, BOT, Ground, Units
from simdeck.errors import ConfigError, SimulatorError

_RACES: dict[str, Race] = {"T": "terran", "P": "protoss", "Z": "zerg"}
_RESPAWN_LOOPS = 2
_MOST_LOOPS_TO_SPAWN = 100


class SmacGame:
    """Starts battles and steps them. A map's trigger creates both armies again when no unit is left."""

    ground: Ground

    def __init__(self, options: SmacOptions) -> None:
        self._options = options
        self._battle = battle = options.battle
        bot = BotOptions(race=_RACES[battle.b_race], difficulty=options.difficulty)
        setup = Setup(
            races=[_RACES[battle.a_race]], bot=bot, map_name=options.map, map_source=MAP_SOURCE, minimap=False
        )
        self.lobby = Lobby(options, setup)
        self._observation = b""
        self._loop = self._seed = 0

    def new_game(self, seed: int) -> Units:
        """Load the map, and start its first battle."""
        (game_info,) = self.lobby.start(self._options.map, seed)
        self.ground, self._seed = Ground.read(game_info), seed
        client = self.lobby.clients[0]
        self._take(client.observe())
        allies, enemies = map(len, self._armies())
        if units := self._await_armies(client):
            return units
        self.lobby.close()
        raise ConfigError(
            f"map: {self._options.map} gives the agents {allies} units and the bot {enemies}, not "
            f"{self._battle.n_agents} and {self._battle.n_enemies}; SMAC's maps are at {MAP_SOURCE}"
        )

    def next_battle(self) -> Units | None:
        """Start another battle in the running game. None if there is none, or its clock would run out."""
        last_loop = self._loop + _MOST_LOOPS_TO_SPAWN + self._options.episode_limit * self._options.step_mul
        return self.lobby.restart(self._respawn) if last_loop < LAST_SAFE_LOOP else None

    def step(self, actions: Sequence[int], units: Units) -> None:
        """Give each agent's unit its order, advance by one step, and update the units."""
        client, request = self.lobby.clients[0], sc_pb.RequestAction()
        add_commands(request, actions, units, self._options.move_amount)
        client.begin_turn(request, self._options.step_mul)
        self._take(client.finish_turn()[1])
        units.update(self._observation)

    def save_replay(self, folder: Path) -> Path:
        return self.lobby.save_replay(folder, self._options.map_stem, self._seed)

    def _take(self, frame: Frame) -> None:
        if frame.ended:
            self.lobby.close()
            raise SimulatorError(
                f"StarCraft II ended the game on {self._options.map}, which a SMAC map never does"
            )
        self._observation, self._loop = frame.data, frame.game_loop

    def _armies(self) -> list[list[Any]]:
        shown = sc_pb.ResponseObservation.FromString(self._observation).observation.raw_data.units
        return [[unit for unit in shown if unit.owner == owner] for owner in (AGENT, BOT)]

    def _respawn(self, client: Client) -> Units | None:
        old = {unit.tag for army in self._armies() for unit in army}
        client.call(debug={"debug": [{"kill_unit": {"tag": sorted(old)}}]})
        client.begin_turn(None, _RESPAWN_LOOPS)
        self._take(client.finish_turn()[1])
        return self._await_armies(client, old)

    def _await_armies(self, client: Client, old_tags: Set[int] = frozenset()) -> Units | None:
        """The game may take some loops to create all the units."""
        for _ in range(_MOST_LOOPS_TO_SPAWN):
            allies, enemies = self._armies()
            whole = (len(allies), len(enemies)) == (self._battle.n_agents, self._battle.n_enemies)
            if whole and old_tags.isdisjoint(unit.tag for unit in allies + enemies):
                return Units(allies, enemies, self._battle)
            client.begin_turn(None, 1)
            self._take(client.finish_turn()[1])
        return None
