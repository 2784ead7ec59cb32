"""One agent's side of one game: from frames to observations, and from actions to commands."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from s2clientprotocol import error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.actions import END_OF_SELECTION, Action
from simdeck.envs.sc2.client.api import Client, Frame
from simdeck.envs.sc2.client.game_data import GameData
from simdeck.envs.sc2.client.interface import map_size
from simdeck.envs.sc2.features.history import History, z_fields
from simdeck.envs.sc2.features.schema import MAX_SELECTED_UNITS_NUM, Array, pad_entities
from simdeck.envs.sc2.features.strategy import Strategy, Z, blank_z
from simdeck.envs.sc2.features.tables import ACTIONS, BEGINNING_ORDER_ACTIONS
from simdeck.envs.sc2.features.transformer import Features
from simdeck.envs.sc2.observations import action_type_mask, location_mask, selectable, targetable
from simdeck.envs.sc2.options import GameOptions
from simdeck.envs.sc2.scripted import focus_target


class Player:
    """One agent in one game: its latest frame, its z, and what it has done so far.

    Args:
        strategies: What its z is drawn from; None for a blank z.
        rng: Draws the z, and which parts of it are shown.
    """

    def __init__(
        self,
        client: Client,
        game_info: sc_pb.ResponseGameInfo,
        options: GameOptions,
        data: GameData,
        strategies: Sequence[Strategy] | None,
        rng: np.random.Generator,
    ) -> None:
        self.game_info = game_info
        self.frame = client.observe()
        self.id = self.frame.player.player_id
        self.due_loop = self.frame.game_loop
        """When its next action counts."""
        self.action_result = ""
        self._client = client
        self._options = options
        self._data = data
        feature = options.feature.model_copy(update={"seed": int(rng.integers(2**32))})
        self._features = Features(game_info, self.frame.data, {"feature": feature}, game_data=data.response)
        self._features.require_map_fits()
        self._on_map = location_mask(map_size(game_info), options.feature.spatial_size)
        self._history = History(remember_enemies=options.enemy_types == "ever_seen")
        self._strategy = None if strategies is None else self._features.choose_strategy(strategies, rng)
        self._blank_z = blank_z(feature)
        self._sent = (0, 0)
        """The type and location of the last command."""
        self._builds: list[tuple[int, int]] = []
        """Those of each command that the game took and that z counts."""
        self._built = self._features.summarise(())
        self._tags: Array = np.zeros(0, np.uint64)
        self._selectable = self._targetable = np.zeros(0, bool)

    @property
    def due(self) -> bool:
        return self.frame.game_loop >= self.due_loop

    def command(self, action: Action | None) -> sc_pb.Action | None:
        """What to send for an action in the space. None if there is nothing that the game could take."""
        if action is None or not self.due:
            self.action_result = "NotDue"
            return None
        self.due_loop = self.frame.game_loop + max(action["delay"], 1)
        kind, target = ACTIONS[action["action_type"]], action["target_unit"]
        named = list(
            takewhile(len(self._tags).__gt__, action["selected_units"] if kind.selected_units else ())
        )
        selected = [row for row in dict.fromkeys(named) if self._selectable[row]]
        has_target = kind.target_unit and self._targetable[target]
        target_tag = int(self._tags[target]) if has_target else None
        self._history.record(
            action["action_type"], action["delay"], action["queued"], self._tags[named], target_tag
        )
        if kind.selected_units and not selected:
            self.action_result = "NoUnitSelected"
        elif kind.target_unit and not has_target:
            self.action_result = "NoSuchTarget"
        elif kind.target_location and not self._on_map[action["target_location"]]:
            self.action_result = "OffTheMap"
        elif kind.kind == "no_op":
            self.action_result = "Success"
        else:
            self.action_result = "GameOver"  # Unless the game gives its verdict.
            self._sent = action["action_type"], action["target_location"] * kind.target_location
            return self._features.transform_action({**action, "selected_units": selected}, self._tags)
        return None

    def finish_turn(self) -> None:
        verdict, self.frame = self._client.finish_turn()
        if verdict is not None:
            self.action_result = error_pb2.ActionResult.Name(verdict)
        if verdict == error_pb2.Success and self._sent[0] in BEGINNING_ORDER_ACTIONS:
            self._builds.append(self._sent)
            self._built = self._features.summarise(self._builds)

    def observe(self, opponent: Frame | None) -> tuple[dict[str, Any], dict[str, Any]]:
        """The observation of the current frame, and the part of `info` that does not come from the score."""
        observation = self._features.transform_obs(
            self.frame.data, padding_spatial=True, opponent_obs=opponent.data if opponent else None
        )
        self._history.fill(observation, self._z())
        if opponent:
            observation["value_feature"] |= z_fields(self._built)
        extras = observation.pop("game_info")
        observation["entity_info"] = entities = pad_entities(observation["entity_info"])
        self._tags = np.asarray(extras["tags"])
        self._selectable, self._targetable = selectable(entities), targetable(entities)
        if self._options.masks:
            observation["masks"] = {
                "action_type": action_type_mask(self._abilities()),
                "selected_units": self._selectable.astype(np.int8),
                "target_unit": self._targetable.astype(np.int8),
                "target_location": self._on_map.copy(),
            }
        late_errors = dict.fromkeys(
            error_pb2.ActionResult.Name(each.result) for each in self.frame.action_errors
        )
        return observation, {
            "due": self.due,
            "action_result": self.action_result,
            "action_errors": " ".join(late_errors),
            "battle_score": float(extras["battle_score"]),
            **self._tactics(entities),
        }

    def _z(self) -> Z:
        if self._strategy is None:
            return self._blank_z
        outdated = self._options.zero_z_exceed_loop and self.frame.game_loop > self._strategy.loop
        return self._blank_z if outdated else self._strategy.z

    def _abilities(self) -> set[int] | None:
        if self.frame.ended:
            return set()
        if not self._options.ask_abilities:
            return None
        own = self._tags[self._selectable[: len(self._tags)]]
        return self._data.with_general(self._client.abilities(own.tolist()))

    def _tactics(self, entities: dict[str, Array]) -> dict[str, Any]:
        is_soldier = self._data.soldier_types[entities["unit_type"]]
        rows = np.flatnonzero(self._selectable & is_soldier)[:MAX_SELECTED_UNITS_NUM]
        army = np.full(MAX_SELECTED_UNITS_NUM, END_OF_SELECTION, np.int64)
        army[: len(rows)] = rows
        return {
            "army": army,
            "focus_target": focus_target(entities, rows, is_soldier),
            "home_location": int(self._features.home_born_location),
            "enemy_location": int(self._features.away_born_location),
        }
