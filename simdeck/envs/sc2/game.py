"""The episodes of `sc2` and `sc2_multi`: starting games, taking turns, rewards and endings."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.backend import load_reward
from simdeck.core import info_keys
from simdeck.core.checks import finite_number
from simdeck.envs.sc2.actions import Action, checked
from simdeck.envs.sc2.client.api import Client
from simdeck.envs.sc2.client.game_data import GameData
from simdeck.envs.sc2.client.lobby import Lobby, Setup, make_replay_folder
from simdeck.envs.sc2.features.schema import Array, action_schema
from simdeck.envs.sc2.features.strategy import Strategy, load_strategies
from simdeck.envs.sc2.options import BotOptions, Choice, GameOptions, Race
from simdeck.envs.sc2.player import Player
from simdeck.envs.sc2.rewards import Measurements, measure, score_reward, standard_reward
from simdeck.errors import ConfigError


class Turn(NamedTuple):
    """What one agent gets from a reset or a step."""

    observation: dict[str, Any]
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class Game:
    """Plays episodes for one agent or two. Actions and turns are lists, in the order of `races`."""

    def __init__(
        self, options: GameOptions, races: Sequence[Race], bot: BotOptions | None, value_feature: bool = False
    ) -> None:
        self._options = options
        self._value_feature = value_feature
        self._schema = action_schema(options.feature.spatial_size)
        standard = partial(standard_reward, battle_reward=options.battle_reward)
        built_in = score_reward if options.score_reward else standard
        self._reward = load_reward(options.reward) if options.reward else built_in
        self._z_from_file = load_strategies(options.z_file) if options.z_file else None
        self._is_mini_game = bot is None and len(races) == 1
        setup = Setup(
            races=races, bot=bot, map_name=options.map_name, recording=options.recording, fog=options.fog
        )
        self.lobby = Lobby(options, setup)
        if options.replay_dir:
            make_replay_folder(options.replay_dir)
        self._players: list[Player] = []
        self._measurements: list[Measurements] = []
        self._data_by_map: dict[str, GameData] = {}
        self._map_name = ""
        self._seed = self._steps = 0
        self._running = False

    def reset(self, rng: np.random.Generator, options: Mapping[str, Any] | None, seeded: bool) -> list[Turn]:
        """Start an episode. A mini-game is restarted without loading its map, unless a seed is named."""
        asked = Choice.parse(options)
        choice = self._choose(rng, asked)
        map_name, strategies = choice.get("map", ""), self._strategies
        same_game = self._players and map_name == self._map_name and not seeded and asked.game_seed is None
        self._running, self._players, self._steps = False, [], 0
        self._map_name, self._seed = map_name, choice["game_seed"]
        if self._is_mini_game and same_game and (game_infos := self.lobby.restart(self._restart)):
            del choice["game_seed"]  # A restart takes no seed.
        else:
            game_infos = self.lobby.start(map_name, self._seed)
        if map_name not in self._data_by_map:
            self._data_by_map[map_name] = GameData(self.lobby.clients[0])
        z_rng = np.random.default_rng([self._seed, self._options.feature.seed or 0])
        self._players = [
            Player(client, game_info, self._options, self._data_by_map[map_name], strategies, z_rng)
            for client, game_info in zip(self.lobby.clients, game_infos, strict=True)
        ]
        turns = self._observe()
        for turn in turns:
            turn.info[info_keys.CHOICE] = dict(choice)
        self._running = True
        return turns

    def step(self, actions: Sequence[Any]) -> list[Turn]:
        """Act, and advance until an agent is due again. One that is not due may give None."""
        if not self._running:
            raise ResetNeeded("no episode is running; call reset() first")
        for seat, (player, action) in enumerate(zip(self._players, actions, strict=True), start=1):
            if action is None and player.due and len(actions) > 1:
                raise ValueError(f"player_{seat} is due, and has no action")
        plain: list[Action | None] = [
            None if action is None and not player.due else checked(action, self._schema)
            for player, action in zip(self._players, actions, strict=True)
        ]
        self._running = False  # It stays so if the game fails, or the step is interrupted.
        commands = [player.command(action) for player, action in zip(self._players, plain, strict=True)]
        until = min(self._options.max_game_loops, *(player.due_loop for player in self._players))
        for client, command in zip(self.lobby.clients, commands, strict=True):
            request = None if command is None else sc_pb.RequestAction(actions=[command])
            client.begin_turn(request, max(until - self._players[0].frame.game_loop, 1))
        for player in self._players:
            player.finish_turn()
        self._steps += 1
        turns = self._observe()
        self._running = not (turns[0].terminated or turns[0].truncated)
        if not self._running and self._options.replay_dir:
            saved = self.save_replay(self._options.replay_dir)
            for turn in turns:
                turn.info["replay"] = str(saved)
        return turns

    def render(self) -> Array | None:
        if self._options.render_mode is None:
            return None
        from simdeck.envs.sc2.render import draw  # OpenCV is slow to import.

        return draw(self._started()[0].game_info, [player.frame for player in self._players])

    def save_replay(self, folder: Path) -> Path:
        return self.lobby.save_replay(folder, self._started()[0].game_info.map_name, self._seed)

    def close(self) -> None:
        self._running, self._players = False, []
        self.lobby.close()

    @cached_property
    def _strategies(self) -> list[Strategy] | None:
        """The strategies that z is drawn from, read before the first game takes the only connection."""
        options = self._options
        if options.z_replay is None:
            return self._z_from_file
        from simdeck.envs.sc2.replays.reader import read_strategy
        from simdeck.envs.sc2.replays.viewer import ReplayViewer

        with ReplayViewer(options, options.z_replay) as viewer:
            return [read_strategy(viewer, options.z_player, options.feature)]

    def _restart(self, client: Client) -> list[sc_pb.ResponseGameInfo] | None:
        restarted = client.call(self._options.launch_timeout_s, restart_game={})
        return None if restarted.need_hard_reset else [client.call(game_info={})]

    def _started(self) -> list[Player]:
        if not self._players:
            raise ResetNeeded("no game has been started; call reset() first")
        return self._players

    def _choose(self, rng: np.random.Generator, asked: Choice) -> dict[str, Any]:
        if asked.map:  # The same rules hold as for the option.
            self._options.parse(self._options, map=asked.map)
        drawn = int(rng.integers(2**32))
        choice: dict[str, Any] = {"game_seed": drawn if asked.game_seed is None else asked.game_seed}
        return choice if self._options.recording else {**choice, "map": asked.map or self._options.map_name}

    def _observe(self) -> list[Turn]:
        first = self._steps == 0
        frames = [player.frame for player in self._players]
        results = {player: result for frame in frames for player, result in frame.results.items()}
        ended = any(frame.ended for frame in frames)
        if first and ended:
            raise ConfigError(
                "the game ended as it began; the map may be meant for another number of players"
            )
        late = frames[0].game_loop >= self._options.max_game_loops or self._steps == self._options.max_steps
        terminated = ended and bool(results)
        truncated = (late or ended) and not terminated  # A game that ends without a result was cut short.
        turns, previous, self._measurements = [], self._measurements, []
        for seat, player in enumerate(self._players):
            observation, info = player.observe(frames[1 - seat] if self._value_feature else None)
            now = measure(player.frame, info["battle_score"], results.get(player.id))
            reward = 0.0 if first else finite_number(self._reward(previous[seat], now), "the reward")
            info |= {**vars(now), "win": now.outcome == 1}
            turns.append(Turn(observation, reward, terminated, truncated, info))
            self._measurements.append(now)
        return turns
