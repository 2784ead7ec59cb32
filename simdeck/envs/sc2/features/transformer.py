"""`Features`, which translates between one player's side of a game and DI-star's model."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from s2clientprotocol import sc2api_pb2

from simdeck.envs.sc2.features import commands, spatial, strategy
from simdeck.envs.sc2.features.commands import Grid, ReversedAction, Tags
from simdeck.envs.sc2.features.entities import Entities
from simdeck.envs.sc2.features.ids import Renumbering
from simdeck.envs.sc2.features.options import FeatureOptions
from simdeck.envs.sc2.features.schema import OWN, Array, observation_schema
from simdeck.envs.sc2.features.strategy import Strategy, Z
from simdeck.envs.sc2.features.wire import Decoded, decode
from simdeck.errors import ConfigError

# Command centre, nexus and hatchery, then what they become; a first frame need not be the game's first.
TOWN_HALLS = (18, 59, 86, 130, 132, 100, 101)
VESPENE_WEIGHT = 1.5


class TagArray(np.ndarray[Any, Any]):
    """An array of units' tags that, like the list which DI-star's agent expects, has `index`."""

    def index(self, tag: int) -> int:
        """The row of a tag. Raises `ValueError` if it is absent."""
        return int(self.tolist().index(tag))


class Features:
    """Turns the game's observations into DI-star's features, and DI-star's actions into the game's.

    Args:
        game_info: The game's `ResponseGameInfo`, or its bytes.
        first_observation: Like every observation, a `ResponseObservation` or, faster, its bytes.
        cfg: Holds `FeatureOptions` under the key `feature`.
        game_data: The game's `ResponseData`. With it, ids that changed after version 4.10 are recognised.

    >>> info = sc2api_pb2.ResponseGameInfo(start_raw={"map_size": {"x": 64, "y": 64}})
    >>> frame = sc2api_pb2.ResponseObservation()
    >>> marine = frame.observation.raw_data.units.add(tag=7, unit_type=48, pos={"x": 10, "y": 4})
    >>> Features(info, frame).transform_obs(frame)["entity_info"]["y"]
    array([60], dtype=uint8)
    """

    def __init__(
        self,
        game_info: Any,
        first_observation: Any,
        cfg: Mapping[str, Any] | None = None,
        *,
        game_data: Any = None,
    ) -> None:
        self._ids = Renumbering(game_data)
        self._options = options = FeatureOptions.parse((cfg or {}).get("feature"))
        info = _game_info(game_info)
        self._map_name: str = info.map_name
        self._map_file = PureWindowsPath(info.local_map_path).stem
        self._map_size = info.start_raw.map_size
        self._start_location = next(iter(info.start_raw.start_locations), None)
        self._races: dict[int, int] = {
            player.player_id: player.race_requested
            for player in info.player_info
            if player.type != sc2api_pb2.Observer
        }
        self._grid = Grid(options.spatial_size[1], self._map_size.x, self._map_size.y)
        self._location_dtype = observation_schema(options.spatial_size)["scalar_info"]["bo_location"].dtype

        first = decode(first_observation)
        self._player_id = int(first.frame["player_id"][0])
        home = _home(first.units) or (self._map_size.x / 2, self._map_size.y / 2)
        away = home if self._start_location is None else (self._start_location.x, self._start_location.y)
        self._home, self._away = self._born_location(*home), self._born_location(*away)

        draws = np.random.default_rng(
            zlib.crc32(first.data.data) if options.seed is None else options.seed
        ).random(2)
        self._shows_order = draws[0] < options.beginning_order_prob
        self._shows_cumulative = draws[1] < options.cumulative_stat_prob

    @property
    def home_born_location(self) -> int:
        return self._home

    @property
    def away_born_location(self) -> int:
        """The location of `start_location`; the player's own if there is none."""
        return self._away

    @property
    def start_location(self) -> Any:
        """The first place where the enemy may have started, as a `Point2D`; None on a map with none."""
        return self._start_location

    @property
    def map_name(self) -> str:
        return self._map_name

    @property
    def map_size(self) -> Any:
        return self._map_size

    @property
    def requested_races(self) -> dict[int, int]:
        return self._races

    @property
    def spatial_size(self) -> tuple[int, int]:
        return self._options.spatial_size

    @property
    def player_id(self) -> int:
        """Whose the first observation was."""
        return self._player_id

    @property
    def races(self) -> tuple[int, int]:
        """That player's requested race, and the opponent's."""
        return self._races_of(self._player_id)

    def require_map_fits(self) -> None:
        """Raise `ConfigError` unless every cell of the map has a location on the grid."""
        height, width = self.spatial_size
        if self._grid.map_height > height or self._grid.map_width > width:
            raise ConfigError(
                f"the map {self._map_name} is {self._grid.map_height} x {self._grid.map_width} "
                f"(height x width), which does not fit the option spatial_size, {height} x {width}"
            )

    def transform_obs(
        self, obs: Any, padding_spatial: bool = False, opponent_obs: Any = None
    ) -> dict[str, Any]:
        """The features of an observation. With the opponent's own, also `value_feature` for a critic."""
        decoded, grid = self._decode(obs), self._grid
        layers = spatial.minimap(decoded, self.spatial_size, padding_spatial)
        tolerates_unknown = self._options.unknown_ids == "zero"
        entities = Entities(decoded, grid.map_height, tolerates_unknown)
        game_loop = int(decoded.frame["game_loop"][0])
        home_race, away_race = self._races_of(int(decoded.frame["player_id"][0]))
        result: dict[str, Any] = {
            "spatial_info": layers
            | spatial.effects(decoded, grid.map_height, grid.width, self._location_dtype, tolerates_unknown),
            "scalar_info": {
                "time": np.array(game_loop, np.float32),
                "home_race": np.array(home_race, np.uint8),
                "away_race": np.array(away_race, np.uint8),
                **entities.scalar_info,
            },
            "entity_num": np.array(entities.count, np.int64),
            "entity_info": entities.entity_info,
            "game_info": {
                "map_name": self._map_name,
                "action_result": decoded.errors["result"].astype(np.int64),
                "game_loop": game_loop,
                "tags": entities.tags.view(TagArray),
                "battle_score": battle_score(decoded),
                "opponent_battle_score": 0.0,
            },
        }
        if opponent_obs is not None:
            opponent = self._decode(opponent_obs)
            result["value_feature"] = {
                **entities.value_feature(opponent),
                "own_units_spatial": layers["player_relative"][None] == OWN,
                "enemy_units_spatial": self._own_cells(opponent, padding_spatial),
            }
            result["game_info"]["opponent_battle_score"] = battle_score(opponent)
        return result

    def transform_action(self, action: Any, tags: Tags = ()) -> Any:
        """The game's `Action` for DI-star's action dict, a pysc2 raw function call, or an `Action`.

        `tags` is `game_info["tags"]` of the observation that the action answers. Raises `ValueError`
        for an argument out of range. The game takes no delay: step it by that many loops afterwards.
        """
        if isinstance(action, sc2api_pb2.Action):
            return action
        if isinstance(action, Mapping):
            return self._message(commands.from_action(action, tags, self._grid))
        if hasattr(action, "function") and hasattr(action, "arguments"):
            return self._message(commands.from_function_call(action, tags, self._grid))
        raise TypeError(f"expected an action dict, a FunctionCall or an Action, not {type(action).__name__}")

    def reverse_raw_action(self, action: Any, tags: Tags) -> ReversedAction:
        """DI-star's labels for the game's `Action`: the inverse of `transform_action`."""
        command = commands.from_message(action)
        if command is not None and command.ability_id in self._ids.abilities:
            command = command._replace(ability_id=self._ids.abilities[command.ability_id])
        return commands.to_action(command, tags, self._grid)

    def get_z(self, traj_data: Iterable[Mapping[str, Any]]) -> Z:
        """The z of a game's steps, each with its action under `action_info`."""
        actions = (step["action_info"] for step in traj_data)
        pairs = ((int(action["action_type"]), int(action["target_location"])) for action in actions)
        return self._as_shown(self.summarise(pairs))

    def summarise(self, actions: Iterable[tuple[int, int]]) -> Z:
        """The z of (action type, location) pairs, with no part hidden."""
        return strategy.summarise(actions, self._home, self._away, self._options)

    def choose_z(self, strategies: Sequence[Strategy], rng: np.random.Generator) -> Z:
        """The z of one of the strategies that are for this map, matchup and start."""
        return self.choose_strategy(strategies, rng).z

    def choose_strategy(self, strategies: Sequence[Strategy], rng: np.random.Generator) -> Strategy:
        """One of the strategies that are for this map, matchup and start, with z as the agent is shown it."""
        # The map's title is in the language of the game, and its file's name is not.
        names, races = (self._map_name, self._map_file), strategy.matchup(*self.races)
        found = strategy.matching(strategies, names, races, self._home, self.spatial_size)
        chosen = found[rng.integers(len(found))]
        return replace(chosen, z=self._as_shown(chosen.z, chosen.hidden))

    def _decode(self, observation: Any) -> Decoded:
        decoded = decode(observation)
        self._ids.apply(decoded)
        return decoded

    def _message(self, command: commands.Command) -> Any:
        ability_id = self._ids.game_abilities.get(command.ability_id, command.ability_id)
        return command._replace(ability_id=ability_id).message()

    def _as_shown(self, z: Z, hidden: int = 0) -> Z:
        blank = strategy.blank_z(self._options)
        order = z if self._shows_order and not hidden & strategy.HIDE_ORDER else blank
        cumulative = z if self._shows_cumulative and not hidden & strategy.HIDE_CUMULATIVE else blank
        return Z(order.beginning_order, cumulative.cumulative_stat, z.bo_len, order.bo_location)

    def _races_of(self, player_id: int) -> tuple[int, int]:
        """The player's race and the opponent's; 0, protobuf's `NoRace`, for one who is absent."""
        others = [race for other, race in self._races.items() if other != player_id]
        return self._races.get(player_id, 0), others[-1] if others else 0

    def _born_location(self, x: float, y: float) -> int:
        # DI-star flips y before it rounds here, and after for a target; its z files are keyed by this one.
        return int(x) + int(self._grid.map_height - y) * self._grid.width

    def _own_cells(self, decoded: Decoded, pad: bool) -> Array:
        (layer,) = spatial.minimap(decoded, self.spatial_size, pad, ("player_relative",)).values()
        cells: Array = layer[None] == OWN
        return cells


def battle_score(decoded: Decoded) -> float:
    minerals: float = sum(decoded.frame["killed_minerals"][0].tolist())
    vespene: float = sum(decoded.frame["killed_vespene"][0].tolist())
    return minerals + VESPENE_WEIGHT * vespene


def compute_battle_score(obs: Any) -> float:
    """The minerals, plus 1.5 times the gas, of all that was killed; 0 for no observation.

    >>> compute_battle_score(None)
    0.0
    """
    return 0.0 if obs is None else battle_score(decode(obs))


def _game_info(game_info: Any) -> Any:
    if isinstance(game_info, bytes | bytearray | memoryview):
        try:
            game_info = sc2api_pb2.ResponseGameInfo.FromString(bytes(game_info))
        except DecodeError as error:
            raise ConfigError(f"game_info is not a ResponseGameInfo: {error}") from None
    if not isinstance(game_info, sc2api_pb2.ResponseGameInfo):
        raise TypeError(
            f"game_info should be a ResponseGameInfo or its bytes, not {type(game_info).__name__}"
        )
    if min(game_info.start_raw.map_size.x, game_info.start_raw.map_size.y) <= 0:
        raise ConfigError("game_info has no map size; start the game with the raw interface on")
    return game_info


def _home(units: Array) -> tuple[float, float] | None:
    """The player's town hall or, where it has none, the middle of its units."""
    own = units[(units["alliance"] == OWN) & np.isfinite(units["x"]) & np.isfinite(units["y"])]
    halls = own[np.isin(own["unit_type"], TOWN_HALLS)]
    chosen = halls[:1] if len(halls) else own
    return (
        (float(chosen["x"].mean(dtype=float)), float(chosen["y"].mean(dtype=float))) if len(chosen) else None
    )
