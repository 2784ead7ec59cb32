"""Episodes for one agent or two. The Gymnasium and the PettingZoo env are thin faces of this."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from simdeck.backend import load_reward
from simdeck.envs.sc2.actions import Action, checked
from simdeck.envs.sc2.client.game_data import Rules
from simdeck.envs.sc2.client.lobby import Lobby
from simdeck.envs.sc2.features.schema import Array, action_schema
from simdeck.envs.sc2.features.strategy import Strategy, load_strategies
from simdeck.envs.sc2.match.player import Player
from simdeck.envs.sc2.options import BotOptions, Choice, GameOptions, Race
from simdeck.envs.sc2.rewards import Measurements, measure, standard_reward
from simdeck.errors import ConfigError
from simdeck.stored import claim


class Turn(NamedTuple):
    observation: dict[str, Any]
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class Game:
    def __init__(
        self, options: GameOptions, races: Sequence[Race], bot: BotOptions | None, value_feature: bool = False
    ) -> None:
        self._options = options
        self._value_feature = value_feature
        self._schema = action_schema(options.feature.spatial_size)
        standard = partial(standard_reward, battle_reward=options.battle_reward)
        self._reward = load_reward(options.reward) if options.reward else standard
        self._z_from_file = load_strategies(options.z_file) if options.z_file else None
        self.lobby = Lobby(options, races, bot)
        if options.replay_dir:
            _make_folder(options.replay_dir)
        self._players: list[Player] = []
        self._standings: list[Measurements] = []
        self._rules_by_map: dict[str, Rules] = {}
        self._seed = self._steps = 0
        self._running = False

    def reset(self, chance: np.random.Generator, options: Mapping[str, Any] | None) -> list[Turn]:
        choice = self._choose(chance, options)
        self._running, self._players, self._seed, self._steps = False, [], choice["game_seed"], 0
        strategies = self._strategies
        map_name = choice.get("map", "")
        game_infos = self.lobby.start(map_name, self._seed)
        rules = self._rules(map_name)
        draws = np.random.default_rng([self._seed, self._options.feature.seed or 0])
        self._players = [
            Player(client, game_info, self._options, rules, strategies, draws)
            for client, game_info in zip(self.lobby.clients, game_infos, strict=True)
        ]
        turns = self._observe()
        for turn in turns:
            turn.info["choice"] = dict(choice)
        self._running = True
        return turns

    def step(self, actions: Sequence[Any]) -> list[Turn]:
        """An agent that is not due may give None. The game advances until one of them is due again."""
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
            client.begin_turn(command, max(until - self._players[0].frame.game_loop, 1))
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
        map_name = re.sub(r"\W", "", self._started()[0].game_info.map_name)
        if not all(client.idle for client in self.lobby.clients):
            raise RuntimeError("the last step did not finish, so there is no game to save")
        data = self.lobby.clients[0].call(save_replay={}).data
        suffix = ".json" if self._options.engine == "standin" else ".SC2Replay"
        _make_folder(folder)
        names = (f"{map_name}_{self._seed}{f'_{copy}' if copy > 1 else ''}{suffix}" for copy in count(1))
        path = claim(folder / name for name in names)
        path.write_bytes(data)
        return path

    def close(self) -> None:
        self._running, self._players = False, []
        self.lobby.close()

    @cached_property
    def _strategies(self) -> list[Strategy] | None:
        """Read before the first game: one that is attached to takes a single connection."""
        options = self._options
        if options.z_replay is None:
            return self._z_from_file
        from simdeck.envs.sc2.replays.reader import read_strategy
        from simdeck.envs.sc2.replays.viewer import ReplayViewer

        with ReplayViewer(options, options.z_replay) as viewer:
            return [read_strategy(viewer, options.z_player, options.feature)]

    def _rules(self, map_name: str) -> Rules:
        if map_name not in self._rules_by_map:
            data = self.lobby.clients[0].call(data={"unit_type_id": True, "ability_id": True})
            self._rules_by_map[map_name] = Rules(data)
        return self._rules_by_map[map_name]

    def _started(self) -> list[Player]:
        if not self._players:
            raise ResetNeeded("no game has been started; call reset() first")
        return self._players

    def _choose(self, chance: np.random.Generator, options: Mapping[str, Any] | None) -> dict[str, Any]:
        asked = Choice.parse(options)
        if asked.map:  # The same rules hold as for the option.
            self._options.parse(self._options, map=asked.map)
        drawn = int(chance.integers(2**32))
        choice: dict[str, Any] = {"game_seed": drawn if asked.game_seed is None else asked.game_seed}
        return choice if self._options.recording else {**choice, "map": asked.map or self._options.map_name}

    def _observe(self) -> list[Turn]:
        first = self._steps == 0
        frames = [player.frame for player in self._players]
        results = {player: result for frame in frames for player, result in frame.results.items()}
        terminated = any(frame.ended for frame in frames)
        if first and terminated:
            raise ConfigError(
                "the game ended as it began; the map may be meant for another number of players"
            )
        late = frames[0].game_loop >= self._options.max_game_loops or self._steps == self._options.max_steps
        truncated = late and not terminated
        turns, standings = [], []
        for seat, player in enumerate(self._players):
            observation, info = player.observe(frames[1 - seat] if self._value_feature else None)
            now = measure(player.frame, info["battle_score"], results.get(player.id))
            reward = 0.0 if first else float(self._reward(self._standings[seat], now))
            turns.append(
                Turn(
                    observation, reward, terminated, truncated, {**info, **vars(now), "win": now.outcome == 1}
                )
            )
            standings.append(now)
        self._standings = standings
        return turns


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"cannot keep replays in {folder}: {error.strerror}") from None
