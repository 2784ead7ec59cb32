"""The maps of SMAC and SMACv2 as the protocol sees them, around the native engine's battles."""

import cmath
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from s2clientprotocol import common_pb2, error_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.combat.battle import advance, give_order
from simdeck.envs.sc2.combat.ground import GROUND
from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.combat.tables import ATTACK_UNIT, IDLE, MOVE, NOBODY, Unit
from simdeck.envs.sc2.smac.battles import capabilities, maps
from simdeck.envs.sc2.smac.battles.deploying import Trigger, blank_fields, deploy, grids_of
from simdeck.envs.sc2.smac.battles.lineups import Recruit, lineup_of
from simdeck.envs.sc2.smac.engines.messages import AGENT, BOT, HEAL
from simdeck.envs.sc2.smac.roster import GENERATED_TYPES, Roster
from simdeck.kernels import new_table, table_of
from simdeck.standins.sc2.battle import Verb
from simdeck.standins.sc2.commands import STOPS, VERBS
from simdeck.standins.sc2.solo import SoloWorld
from simdeck.standins.sc2.view import unit_data
from simdeck.standins.sc2.world import RefusedError

_FIRST_OWN_TYPE = 1970
"""A map gives the agent types of its own, which are numbered after the game's."""
_FIRST_TAG, _TAG_STEP = 0x1_0000_0001, 0x4_0000
_RACES = {"T": common_pb2.Terran, "P": common_pb2.Protoss, "Z": common_pb2.Zerg}
_SHOWN = ["position", "health", "shield", "cooldown", "energy"]
_ALONE = np.ones(1, np.bool_)
_KINDS = list(KINDS.values())


class Skirmish(SoloWorld):
    """A game that never ends. The agent's units take the commands move, attack or heal a unit, and stop.

    On SMAC's maps both armies appear again when no unit is left. On SMACv2's, the client creates them.

    Args:
        battle: A battle that is not one of SMAC's maps.
    """

    border = maps.BORDER

    def __init__(self, map_name: str, seed: int, battle: maps.Battle | None = None) -> None:
        super().__init__(map_name, seed)
        self._own_battle = battle
        self._battle = battle or (None if map_name == capabilities.MAP_FILE else maps.battle_of(map_name))
        self._ground = self._battle.rows if self._battle else maps.ground_rows(capabilities.GROUND)
        flags, heights = grids_of(self._ground)
        self.open_ground, self.heights = (flags.T & GROUND).astype(np.uint8), heights.T
        roster = self._battle and Roster.of(self._battle)
        self._own_types = roster.own_types if roster else GENERATED_TYPES
        own_race, bot_race = (_RACES[race] for race in roster.races) if roster else (common_pb2.Random,) * 2
        self.players = [
            sc_pb.PlayerInfo(player_id=AGENT, type=sc_pb.Participant, race_requested=own_race),
            sc_pb.PlayerInfo(player_id=BOT, type=sc_pb.Computer, race_requested=bot_race),
        ]
        self.units = new_table(Unit, 0)
        self._rows: dict[int, int] = {}
        self._unchanging: list[raw_pb2.Unit] = []
        self._created: dict[int, list[tuple[int, complex]]] = {AGENT: [], BOT: []}
        self._next_tag, self._resets, self._empty_loops = _FIRST_TAG, 0, 1
        self._run(1)

    @classmethod
    def new_for_replay(cls, saved: Mapping[str, Any]) -> Self:
        return cls(
            saved["map"], saved["seed"], maps.Battle.parse(saved["battle"]) if "battle" in saved else None
        )

    def replay(self) -> dict[str, Any]:
        return super().replay() | ({"battle": self._own_battle.model_dump()} if self._own_battle else {})

    def abilities(self, player: int, tag: int) -> Sequence[int]:
        if (row := self._own_row(tag)) is None:
            return ()
        return STOPS[0], Verb.MOVE, HEAL if self._heals(row) else Verb.ATTACK

    def data(self) -> sc_pb.ResponseData:
        own = enumerate((KINDS[name] for name in self._own_types), _FIRST_OWN_TYPE)
        return unit_data({kind.id: kind for kind in _KINDS} | dict(own))

    def _run(self, loops: int) -> None:
        while loops:
            if not self.units["health"].any():
                self._create_armies()
            ran = advance(self._fields, _ALONE, loops) if self.units["health"].any() else 0
            self._empty_loops = 0 if ran else self._empty_loops + 1
            loops -= ran or 1

    def _create_armies(self) -> None:
        """A map's trigger takes a loop to notice that no unit is left."""
        if self._battle and self._empty_loops:
            self._deploy(lineup_of(self._battle.allies + self._battle.enemies), Trigger.of(self._battle))
        elif any(self._created.values()):
            allies, enemies = self._created[AGENT], self._created[BOT]
            self._created = {AGENT: [], BOT: []}
            self._deploy(table_of(Recruit, allies + enemies), Trigger(len(allies)))

    def _deploy(self, lineup: Any, trigger: Trigger) -> None:
        if len(lineup) != len(self.units):
            self._fields = blank_fields(1, len(lineup), self._ground)
            self.units = self._fields.units[0]
        deploy(self._fields, 0, lineup, trigger, self._seed, self._resets)
        tags = range(self._next_tag, self._next_tag + len(lineup) * _TAG_STEP, _TAG_STEP)
        self._next_tag, self._rows = tags.stop, {tag: row for row, tag in enumerate(tags)}
        self._unchanging = []
        for tag, (number, is_the_bots) in zip(tags, self.units[["kind", "side"]].tolist(), strict=True):
            kind = _KINDS[number]
            type_id = kind.id if is_the_bots else _FIRST_OWN_TYPE + self._own_types.index(kind.name.lower())
            unit = raw_pb2.Unit(tag=tag, unit_type=type_id, display_type=raw_pb2.Visible, build_progress=1.0)
            unit.owner, unit.alliance = (BOT, raw_pb2.Enemy) if is_the_bots else (AGENT, raw_pb2.Self)
            unit.radius, unit.health_max, unit.shield_max = kind.radius, kind.health, kind.shield
            unit.is_flying = kind.flies
            self._unchanging.append(unit)

    def _debug(self, command: Any) -> None:
        if command.HasField("kill_unit"):
            self._resets += 1
            rows = [self._rows[tag] for tag in command.kill_unit.tag if tag in self._rows]
            self.units["health"][rows] = 0
        elif command.HasField("create_unit") and not self._battle:
            self._create(command.create_unit)
        else:
            super()._debug(command)

    def _create(self, wanted: Any) -> None:
        own = {_FIRST_OWN_TYPE + place: name for place, name in enumerate(self._own_types)}
        names = {AGENT: own, BOT: {kind.id: name for name, kind in KINDS.items()}}.get(wanted.owner, {})
        point = complex(wanted.pos.x, wanted.pos.y)
        if wanted.unit_type not in names or not cmath.isfinite(point):
            raise RefusedError(
                "", f"player {wanted.owner} can have no unit of type {wanted.unit_type} at {point}"
            )
        if self.units["health"].any() or len(self._created[wanted.owner]) + wanted.quantity > maps.MOST_UNITS:
            raise RefusedError(
                "", f"the stand-in creates up to {maps.MOST_UNITS} units a side, on an empty map"
            )
        self._created[wanted.owner] += [(list(KINDS).index(names[wanted.unit_type]), point)] * wanted.quantity

    def _living_row(self, tag: int) -> int | None:
        row = self._rows.get(tag)
        return row if row is not None and self.units["health"][row] > 0 else None

    def _own_row(self, tag: int) -> int | None:
        row = self._living_row(tag)
        return row if row is not None and self._unchanging[row].owner == AGENT else None

    def _heals(self, row: int) -> bool:
        return _KINDS[self.units["kind"][row]].heals  # type: ignore[no-any-return]

    def _obey(self, command: raw_pb2.ActionRawUnitCommand) -> Any:
        rows = [row for tag in command.unit_tags if (row := self._own_row(tag)) is not None]
        verb, target, goal = VERBS.get(command.ability_id), NOBODY, 0j
        if not rows:
            return error_pb2.Error  # As the game answers for a dead unit.
        if command.queue_command:
            return error_pb2.NotSupported
        if command.ability_id in STOPS:
            order = IDLE
        elif verb is Verb.MOVE and command.HasField("target_world_space_pos"):
            point = complex(command.target_world_space_pos.x, command.target_world_space_pos.y)
            if not cmath.isfinite(point):
                return error_pb2.MustTargetWalkableLocation
            order, goal = MOVE, point + self._origin
        elif (verb is Verb.ATTACK or command.ability_id == HEAL) and command.HasField("target_unit_tag"):
            if (victim := self._living_row(command.target_unit_tag)) is None or victim in rows:
                return error_pb2.MustTargetVisibleUnit
            order, target = ATTACK_UNIT, victim
            rows = [row for row in rows if self._heals(row) == (command.ability_id == HEAL)]
        else:
            return error_pb2.NotSupported
        taken = [give_order(self._fields, 0, row, order, target, goal) for row in rows]
        return error_pb2.Success if any(taken) else error_pb2.CantTargetThatUnit

    def _show(self, observation: sc_pb.Observation, options: sc_pb.InterfaceOptions) -> None:
        states = self.units[_SHOWN].tolist()
        for unchanging, (position, health, shield, cooldown, energy) in zip(
            self._unchanging, states, strict=True
        ):
            if health > 0:
                unit, position = observation.raw_data.units.add(), position - self._origin
                unit.CopyFrom(unchanging)
                unit.pos.x, unit.pos.y = position.real, position.imag
                unit.health, unit.shield, unit.energy = health, shield, energy
                if cooldown > 0 and unchanging.owner == AGENT:
                    unit.weapon_cooldown = cooldown
