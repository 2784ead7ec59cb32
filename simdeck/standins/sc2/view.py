"""The battle as one player's observations show it."""

import cmath
import math
from collections.abc import Iterable, Mapping
from typing import Any

from s2clientprotocol import data_pb2, raw_pb2, score_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.combat.kinds import Kind
from simdeck.standins.sc2.battle import Battle, Side, Unit
from simdeck.standins.sc2.minimap import Minimap
from simdeck.standins.sc2.units import KINDS

_GROUND_Z = 8.0


class View:
    """Makes one player's observations, and remembers what it has scouted."""

    def __init__(self, battle: Battle, player: int) -> None:
        self.camera = battle.sides[player].hall.position
        self.new_actions: list[sc_pb.Action] = []
        self._battle = battle
        self._player = player
        self._minimap = Minimap(battle, player)
        self._hall_found = not battle.fog
        self._last_shown: list[Unit] = []

    def scout(self) -> None:
        self._hall_found = self._hall_found or self._battle.sees(self._player, self._foe.hall)

    def known_units(self) -> list[Unit]:
        """Those in sight, and the enemy's town hall once it has been."""
        hall = self._foe.hall if self._hall_found else None
        return [
            unit
            for unit in self._battle.units.values()
            if unit is hall or self._battle.sees(self._player, unit)
        ]

    def observe(self, options: sc_pb.InterfaceOptions) -> sc_pb.ResponseObservation:
        response = sc_pb.ResponseObservation(actions=self.new_actions)
        self.new_actions.clear()
        observation, own = response.observation, self._battle.sides[self._player]
        observation.game_loop = self._battle.loop
        _put_player(observation.player_common, own, self._player)
        shown, visibility = self.known_units(), self._minimap.look()
        if options.score:
            _put_score(observation.score, own, self._foe)
        if options.raw:
            self._put_raw(observation.raw_data, shown)
            self._minimap.put_map_state(observation.raw_data.map_state, visibility)
        size = options.feature_layer.minimap_resolution
        if size.x > 0 and size.y > 0:
            self._minimap.put_layers(observation.feature_layer_data.minimap_renders, size, visibility, shown)
        self._last_shown = shown
        return response

    @property
    def _foe(self) -> Side:
        return self._battle.foe(self._player)

    def _put_raw(self, raw: raw_pb2.ObservationRaw, shown: Iterable[Unit]) -> None:
        raw.player.camera.x, raw.player.camera.y = self.camera.real, self.camera.imag
        raw.event.dead_units.extend(unit.tag for unit in self._last_shown if unit.health <= 0)
        for unit in shown:
            in_fog = unit is self._foe.hall and not self._battle.sees(self._player, unit)
            message = raw.units.add(
                display_type=raw_pb2.Snapshot if in_fog else raw_pb2.Visible,
                alliance=raw_pb2.Self if unit.owner == self._player else raw_pb2.Enemy,
                tag=unit.tag,
                unit_type=unit.kind.id,
                owner=unit.owner,
                facing=cmath.phase(unit.heading) % math.tau,
                radius=unit.kind.radius,
                build_progress=1.0,
                cloak=raw_pb2.CloakedUnknown if in_fog else raw_pb2.NotCloaked,
            )
            position = message.pos
            position.x, position.y, position.z = unit.position.real, unit.position.imag, _GROUND_Z
            if not in_fog:
                message.health, message.health_max = unit.health, unit.kind.health
                message.shield, message.shield_max = unit.shield, unit.kind.shield
            if unit.owner == self._player:
                _put_private(message, unit)


def unit_data(kinds: Mapping[int, Kind] | None = None) -> sc_pb.ResponseData:
    """Of these types by their ids, or of the arena's. As in the game, a type's id is its place."""
    data, kinds = sc_pb.ResponseData(), kinds or {kind.id: kind for kind in KINDS}
    for type_id in range(max(kinds) + 1):
        if not (kind := kinds.get(type_id)):
            data.units.add(unit_id=type_id)
            continue
        unit = data.units.add(
            unit_id=type_id,
            name=kind.name,
            available=True,
            attributes=[data_pb2.Armored if kind.armored else data_pb2.Light],
            movement_speed=kind.speed,
            armor=kind.armor,
            sight_range=kind.sight,
            mineral_cost=kind.minerals,
            vespene_cost=kind.vespene,
            food_required=max(kind.food, 0),
            food_provided=max(-kind.food, 0),
        )
        if weapon := kind.weapon:
            bonus = data_pb2.DamageBonus(attribute=data_pb2.Armored, bonus=weapon.bonus_to_armored)
            unit.weapons.add(
                damage=weapon.damage,
                attacks=weapon.hits,
                range=weapon.range,
                speed=weapon.period_s,
                damage_bonus=[bonus] if weapon.bonus_to_armored else [],
            )
    return data


def _put_private(message: raw_pb2.Unit, unit: Unit) -> None:
    """What only a unit's owner is told."""
    message.weapon_cooldown = max(unit.cooldown_loops, 0.0)
    message.is_active = bool(unit.orders or unit.engaged)
    if unit.engaged:
        message.engaged_target_tag = unit.engaged.tag
    for order in unit.orders:
        shown = message.orders.add(ability_id=order.verb)
        if order.target:
            shown.target_unit_tag = order.target.tag
        elif order.point is not None:
            shown.target_world_space_pos.x = order.point.real
            shown.target_world_space_pos.y = order.point.imag


def _put_player(common: sc_pb.PlayerCommon, side: Side, player: int) -> None:
    soldiers = side.soldiers
    common.player_id = player
    common.food_used = common.food_army = math.ceil(sum(unit.kind.food for unit in soldiers))
    common.food_cap = int(-side.hall.kind.food) if side.hall.health > 0 else 0
    common.army_count = len(soldiers)


def _put_score(score: score_pb2.Score, own: Side, foe: Side) -> None:
    score.score_type = score_pb2.Score.Melee
    score.score = _value(own.units)
    details = score.score_details
    details.killed_value_units = _value(unit for unit in foe.lost if unit.kind.weapon)
    details.killed_value_structures = _value(unit for unit in foe.lost if not unit.kind.weapon)
    _put_losses(foe, details.killed_minerals, details.killed_vespene, details.total_damage_dealt)
    _put_losses(own, details.lost_minerals, details.lost_vespene, details.total_damage_taken)


def _put_losses(side: Side, minerals: Any, vespene: Any, damage: Any) -> None:
    minerals.army = sum(unit.kind.minerals for unit in side.lost if unit.kind.weapon)
    minerals.economy = sum(unit.kind.minerals for unit in side.lost if not unit.kind.weapon)
    vespene.army = sum(unit.kind.vespene for unit in side.lost)
    damage.life, damage.shields = side.health_lost, side.shield_lost


def _value(units: Iterable[Unit]) -> int:
    return sum(unit.kind.minerals + unit.kind.vespene for unit in units)
