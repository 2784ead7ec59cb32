"""Resets and steps SMAC's envs. Every env is in such a batch, on every engine: by default, alone."""

import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from simdeck.backend import BatchResults, reset_options
from simdeck.core.batch import InfoColumns, Mask, OptionsByEnv, Seeds
from simdeck.envs.sc2.smac.actions import take_actions
from simdeck.envs.sc2.smac.battles.lineups import Odds, Recruit, draw_lineups, lineup_of
from simdeck.envs.sc2.smac.engines.native import NativeEngine
from simdeck.envs.sc2.smac.observations import fill_states
from simdeck.envs.sc2.smac.options import SmacOptions, SmacV2Options, TeamOptions
from simdeck.envs.sc2.smac.tables import Ground, Tables
from simdeck.envs.sc2.smac.task import Rules, begin_episodes, judge, observe
from simdeck.kernels import Array, new_table

_INFO_FIELDS = {
    "won": "won",
    "battle_won": "won",
    "dead_allies": "dead_allies",
    "dead_enemies": "dead_enemies",
    "episode_limit": "episode_limit",
    "action_allowed": "action_allowed",
    "scripted_action": "scripted_action",
}
_APART_FROM_THE_GAME = 1 << 62  # So that the task does not draw the numbers that the battle does.


class Engine(Protocol):
    """What plays the battles, and shows their units in `tables.shown`."""

    ground: Ground
    """Known once a battle has started."""

    def start(self, tables: Tables, active: Mask, seeds: Mapping[int, int], lineups: Array) -> None:
        """Begin a battle in each active env: in a new game if the env has a seed, or else in its last."""

    def step(self, tables: Tables, active: Mask) -> None:
        """Give the commands of `tables.agents`, and advance by one step."""

    def targets(self, tables: Tables, env: int) -> Array:
        """The row that each unit attacks, as far as is known."""

    def save_replay(self, folder: Path) -> Path: ...

    def saved(self, env: int) -> Any: ...

    def restore(self, env: int, saved: Any) -> None: ...

    def close(self) -> None: ...


class SmacBatch:
    """The `Batch` of `smac` and `smacv2`. Its envs bring their episodes from their earlier batches."""

    def __init__(self, envs: Sequence[Any]) -> None:
        self._options: TeamOptions = envs[0].options
        options, roster = self._options, self._options.roster
        self.count, self.width = len(envs), roster.n_agents
        self.rules, self.tables = Rules.of(options), Tables.blank(options, self.count)
        self.engine = _open(options, self.count)
        self.has_scene = np.zeros(self.count, np.bool_)
        self.infos = {key: self.tables.agents.ravel()[field] for key, field in _INFO_FIELDS.items()}
        self.lineups = new_table(Recruit, (self.count, roster.n_agents + roster.n_enemies))
        self._odds: Odds | None = None
        if isinstance(options, SmacV2Options):
            self._odds = Odds.of(options.teams, options.capability_config.start_positions)
        elif isinstance(options, SmacOptions) and not options.scenario:
            self.lineups[:] = lineup_of(options.chosen_battle.allies + options.chosen_battle.enemies)
        self._state_size, self._view_size = len(self.rules.layout.state_names()), envs[0].view_size
        self._envs = [weakref.proxy(env) for env in envs]  # A dropped env must close its game at once.
        for position, env in enumerate(envs):
            env.join(self, position)

    def reset(self, active: Mask, seeds: Seeds, options: OptionsByEnv, results: BatchResults) -> InfoColumns:
        for given in options.values():
            reset_options(given, (), multi_agent=True)
        episodes = self.tables.episodes
        new_games = {*seeds, *(active & ~self.has_scene).nonzero()[0].tolist()}
        game_seeds = {env: self._envs[env]._game_seed(seeds.get(env)) for env in new_games if active[env]}
        for env, seed in game_seeds.items():
            episodes[env] = seed + _APART_FROM_THE_GAME, 0, 0, False
        self.has_scene &= ~active
        if self._odds:
            draw_lineups(self.lineups, episodes, active, self.width, self._odds)
        self.engine.start(self.tables, active, game_seeds, self.lineups)
        views, masks = results.observations["observation"], results.observations["action_mask"]
        begin_episodes(self.tables, self.rules, active)
        observe(self.tables, self.engine.ground, self.rules, active, views, masks, True)
        self.has_scene |= active
        return self.infos

    def step(self, actions: Any, active: Mask, results: BatchResults) -> InfoColumns:
        tables, ground, rules = self.tables, self.engine.ground, self.rules
        if (row := take_actions(tables, ground.walkable, rules.controls, actions, active)) >= 0:
            raise self.bad_action(f"agent_{row % self.width}", int(actions[row]))
        self.engine.step(tables, active)
        judge(tables, rules, active, results.rewards, results.terminated, results.truncated)
        views, masks = results.observations["observation"], results.observations["action_mask"]
        observe(tables, ground, rules, active, views, masks, True)
        return self.infos

    def state(self, envs: Array | None = None) -> Array:
        """SMAC's global state, for these envs or for all."""
        envs = np.arange(self.count) if envs is None else envs
        if self._options.obs_instead_of_state:
            views, masks = self.blank_results().observations.values()
            observe(self.tables, self.engine.ground, self.rules, self.has_scene, views, masks, False)
            return views.reshape(self.count, -1)[envs]  # type: ignore[no-any-return]
        return self.unit_states(envs)

    def unit_states(self, envs: Array) -> Array:
        """The global state as it is without `obs_instead_of_state`."""
        states = np.zeros((len(envs), self._state_size), np.float32)
        fill_states(states, self.tables, self.engine.ground, self.rules.layout, envs)
        return states

    def blank_results(self) -> BatchResults:
        rows = self.count * self.width
        views = np.zeros((rows, self._view_size), np.float32)
        observations = {
            "observation": views,
            "action_mask": np.zeros((rows, self.rules.layout.action_count), np.int8),
        }
        return BatchResults(observations, np.zeros(rows), np.zeros(rows, np.bool_), np.zeros(rows, np.bool_))

    def bad_action(self, agent: str, action: Any) -> ValueError:
        last = self.rules.layout.action_count - 1
        return ValueError(f"the action of {agent} should be an integer from 0 to {last}, not {action!r}")

    def is_running(self, env: int) -> bool:
        return bool(self.has_scene[env] and self.tables.episodes[env]["running"])

    def saved(self, env: int) -> Any:
        """An env's episode, for `restore`."""
        return self.engine.saved(env), [table[env : env + 1].copy() for table in self._kept()]

    def restore(self, env: int, saved: Any) -> None:
        self.engine.restore(env, saved[0])
        for table, row in zip(self._kept(), saved[1], strict=True):
            table[env : env + 1] = row

    def _kept(self) -> list[Array]:
        tables = self.tables
        return [self.has_scene, tables.episodes, tables.shown, tables.agents, tables.spotted]


def _open(options: TeamOptions, count: int) -> Engine:
    if options.engine == "native":
        return NativeEngine(options, count)
    from simdeck.envs.sc2.smac.engines.game import GameEngine  # It needs the extra.

    return GameEngine(options)
