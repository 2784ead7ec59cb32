"""The native engine of `smac` and `smacv2`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from simdeck.envs.sc2.combat.battle import advance, obey
from simdeck.envs.sc2.combat.ground import GROUND
from simdeck.envs.sc2.combat.tables import Fields, field_of
from simdeck.envs.sc2.smac.battles import capabilities
from simdeck.envs.sc2.smac.battles.deploying import Trigger, blank_fields, deploy, grids_of
from simdeck.envs.sc2.smac.battles.maps import BORDER, ground_rows
from simdeck.envs.sc2.smac.options import SmacOptions, TeamOptions
from simdeck.envs.sc2.smac.tables import NO_COMMAND, Agent, Ground, Tables
from simdeck.errors import ConfigError
from simdeck.kernels import Array, kernel

_GAME = np.dtype([("seed", np.int64), ("resets", np.int64)])


class NativeEngine:
    """A batch of battles. Each is the one that the stand-in would play with the same seed and commands."""

    def __init__(self, options: TeamOptions, count: int) -> None:
        roster, self._step_mul = options.roster, options.step_mul
        if isinstance(options, SmacOptions):
            rows, self._trigger = options.chosen_battle.rows, Trigger.of(options.chosen_battle)
        else:
            rows, self._trigger = ground_rows(capabilities.GROUND), Trigger(roster.n_agents)
        flags, heights = grids_of(rows)
        width, height = (float(side - 2 * BORDER) for side in flags.shape)
        self.ground = Ground(
            (flags & GROUND) > 0, np.ascontiguousarray(heights[:, ::-1] / 255), width, height
        )
        self.fields = blank_fields(count, roster.n_agents + roster.n_enemies, rows)
        self._games = np.zeros(count, _GAME)

    def start(self, tables: Tables, active: Array, seeds: Mapping[int, int], lineups: Array) -> None:
        for env, seed in seeds.items():
            self._games[env] = seed, 0
        _deploy(self.fields, self._games, self._trigger, lineups, tables.shown, active)
        advance(self.fields, active, 1)
        _show(self.fields.units, tables.shown, active)

    def step(self, tables: Tables, active: Array) -> None:
        _obey(self.fields, tables.agents, active)
        advance(self.fields, active, self._step_mul)
        _show(self.fields.units, tables.shown, active)

    def targets(self, tables: Tables, env: int) -> Array:
        return self.fields.units["target"][env, :]

    def save_replay(self, folder: Any) -> Any:
        raise ConfigError("the native engine saves no replay; set engine to standin or launch")

    def saved(self, env: int) -> Any:
        return [table[env : env + 1].copy() for table in self._kept()]

    def restore(self, env: int, saved: Any) -> None:
        for table, row in zip(self._kept(), saved, strict=True):
            table[env : env + 1] = row

    def close(self) -> None:
        """It holds only memory."""

    def _kept(self) -> list[Any]:
        return [self._games, self.fields.clocks, self.fields.units, self.fields.by_x]


@kernel
def _deploy(
    fields: Fields, games: Array, trigger: Trigger, lineups: Array, shown: Array, active: Array
) -> None:
    for env in range(len(active)):
        if active[env]:
            deploy(fields, env, lineups[env], trigger, games[env].seed, games[env].resets)
            games[env].resets += 1
            for row in range(shown.shape[1]):
                seen, kind = shown[env, row], fields.units[env, row].kind
                seen.kind, seen.health_max = kind, fields.figures[kind].health
                seen.shield_max = fields.figures[kind].shield


@kernel
def _obey(fields: Fields, agents: Array, active: Array) -> None:
    for env in range(len(active)):
        field = field_of(fields, env)
        for row in range(agents.shape[1] * active[env]):
            agent: Agent = agents[env, row]
            if agent.order != NO_COMMAND:
                obey(field, row, agent.order, agent.target, complex(agent.goal))


@kernel
def _show(units: Array, shown: Array, active: Array) -> None:
    """As the protocol does, which has 32 bits for a number."""
    for env in range(len(active)):
        for row in range(shown.shape[1] * active[env]):
            unit, seen = units[env, row], shown[env, row]
            if unit.health > 0:
                seen.x, seen.y = np.float32(unit.position.real), np.float32(unit.position.imag)
                seen.health, seen.shield = np.float32(unit.health), np.float32(unit.shield)
                seen.readiness = np.float32(max(unit.cooldown, unit.energy))
            else:
                seen.health = seen.shield = seen.readiness = 0.0
