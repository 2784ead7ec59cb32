"""The envs `smac` and `smacv2`."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space, spaces

from simdeck.backend import BatchResults, Entry, MultiAgentEnv, declare_entries
from simdeck.core.member import BatchMember
from simdeck.envs.sc2.actions import LOOPS_PER_SECOND
from simdeck.envs.sc2.record import RECORDS
from simdeck.envs.sc2.smac.batch import SmacBatch
from simdeck.envs.sc2.smac.layout import Layout
from simdeck.envs.sc2.smac.options import SmacOptions, SmacV2Options, TeamOptions
from simdeck.kernels import Array

ByAgent = dict[str, Any]


class SmacEnv(BatchMember, MultiAgentEnv):
    """A battle of SMAC, with an agent for each unit. All share one reward, and stay until the episode ends.

    It takes `SmacOptions`, as an object, a mapping or keywords. A game starts at the first reset.

    >>> with SmacEnv(engine="native", map="3m") as env:
    ...     observations, infos = env.reset(seed=0)
    ...     observations["agent_0"]["action_mask"].tolist(), env.state().shape
    ([0, 1, 1, 1, 1, 1, 0, 0, 0], (48,))
    """

    metadata: dict[str, Any] = {"name": "smac", "render_modes": ["rgb_array"]}
    options_type: ClassVar[type[TeamOptions]] = SmacOptions
    batch_type = SmacBatch
    _batch: SmacBatch

    def __init__(self, options: TeamOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = options = self.options_type.parse(options, **keywords)
        RECORDS[self.metadata["name"]].engine(options).require()
        self.render_mode = options.render_mode
        self.metadata = {**self.metadata, "render_fps": LOOPS_PER_SECOND / options.step_mul}
        self.layout = layout = Layout.of(options)
        view, mask, self.state_space = map(copy, _boxes(layout, options.obs_instead_of_state))
        self.view_size = view.shape[0]
        self.possible_agents = [f"agent_{row}" for row in range(layout.agent_count)]
        self.action_spaces = {agent: spaces.Discrete(layout.action_count) for agent in self.possible_agents}
        self.observation_spaces: dict[str, Space[Any]] = {
            agent: spaces.Dict(observation=copy(view), action_mask=copy(mask))
            for agent in self.possible_agents
        }
        self._random = np.random.default_rng(options.seed)
        SmacBatch([self])

    @property
    def agents(self) -> list[str]:  # type: ignore[override]
        return list(self.possible_agents) if self._batch.is_running(self._position) else []

    @property
    def batch(self) -> SmacBatch:
        """What holds this env's battle."""
        return self._batch

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a battle. A seed loads the map again; without one the armies respawn, which is fast."""
        return self._observed(self._reset_arrays(seed, options))

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Give each unit its order, and advance by `step_mul` loops.

        An action that the mask forbids is played as stop or, for a dead unit, as the no-op.

        Raises:
            ValueError: If an agent has no action, or one outside its space. The game is left as it was.
            SimulatorError: If the game dies or hangs. The next `reset` starts another.
        """
        self._require_episode()
        results = self._step_arrays(self._checked(actions))
        observations, infos = self._observed(results)
        first, agents = self._rows.start, self.possible_agents
        rewards = dict.fromkeys(agents, results.rewards.item(first))
        terminations = dict.fromkeys(agents, results.terminated.item(first))
        return (
            observations,
            rewards,
            terminations,
            dict.fromkeys(agents, results.truncated.item(first)),
            infos,
        )

    def state(self) -> Array:
        """SMAC's global state, for a central critic."""
        self._require_scene("state")
        return self._batch.state(np.array([self._position]))[0]  # type: ignore[no-any-return]

    def render(self) -> Array | None:
        if self.render_mode is None:
            return None
        from simdeck.envs.sc2.smac.render import draw  # OpenCV is slow to import.

        self._require_scene("render")
        engine, tables, env = self._batch.engine, self._batch.tables, self._position
        caption = f"{self.options.title}   step {tables.episodes[env]['steps']}"
        return draw(tables.shown[env], self._batch.width, engine.targets(tables, env), engine.ground, caption)

    def save_replay(self, folder: Path | str) -> Path:
        """Save every battle since the map was loaded as a new file in that folder, and return the file."""
        self._require_scene("save_replay")
        return self._batch.engine.save_replay(Path(folder))

    def close(self) -> None:
        self._batch.has_scene[self._position] = False
        self._batch.engine.close()

    def _game_seed(self, seed: int | None) -> int:
        """The seed of a new game, from that of a reset."""
        if seed is None:
            return int(self._random.integers(2**32))
        return (seed + (self.options.seed or 0)) % 2**32

    def _reset_arrays(self, seed: int | None, options: dict[str, Any] | None) -> BatchResults:
        results, env = self._batch.blank_results(), self._position
        seeds = {} if seed is None else {env: seed}
        self._batch.reset(self._own_place(), seeds, {env: options} if options else {}, results)
        return results

    def _step_arrays(self, actions: Sequence[int]) -> BatchResults:
        self._require_episode()
        results = self._batch.blank_results()
        given = np.zeros(self._batch.count * self._batch.width, np.int64)
        given[self._rows] = actions
        self._batch.step(given, self._own_place(), results)
        return results

    @property
    def _rows(self) -> slice:
        return slice(self._position * self._batch.width, (self._position + 1) * self._batch.width)

    def _checked(self, actions: Mapping[str, Any]) -> list[int]:
        agents = self.possible_agents
        if not isinstance(actions, Mapping) or actions.keys() != self.action_spaces.keys():
            given = ", ".join(map(str, actions)) if isinstance(actions, Mapping) else repr(actions)
            raise ValueError(f"give a dict with an action for each of agent_0 to {agents[-1]}; got {given}")
        chosen = []
        for agent in agents:
            action = actions[agent]
            number = action.item() if getattr(action, "ndim", None) == 0 else action
            if not isinstance(number, int) or not 0 <= number < self.layout.action_count:
                raise self._batch.bad_action(agent, action)
            chosen.append(number)
        return chosen

    def _observed(self, results: BatchResults) -> tuple[ByAgent, ByAgent]:
        rows, columns = self._rows, self._batch.infos
        views, masks = results.observations["observation"][rows], results.observations["action_mask"][rows]
        observations = [
            {"observation": view, "action_mask": mask} for view, mask in zip(views, masks, strict=True)
        ]
        values = zip(*(column[rows].tolist() for column in columns.values()), strict=True)
        infos = [dict(zip(columns, each, strict=True)) for each in values]
        agents = self.possible_agents
        return dict(zip(agents, observations, strict=True)), dict(zip(agents, infos, strict=True))


class SmacV2Env(SmacEnv):
    """A task of SMACv2, in which each episode has teams and starts of its own. It takes `SmacV2Options`.

    >>> with SmacV2Env(engine="native", map="10gen_zerg") as env:
    ...     observations, infos = env.reset(seed=0)
    ...     len(observations), env.state().shape
    (5, (120,))
    """

    metadata = {**SmacEnv.metadata, "name": "smacv2"}
    options_type = SmacV2Options


@cache
def _boxes(layout: Layout, views_as_state: bool) -> tuple[spaces.Box, spaces.Box, spaces.Box]:
    """The spaces of an observation, a mask and the state. Many envs are built from one layout."""
    names = layout.observation_names()
    view = declare_entries(spaces.Box(-1, 1, (len(names),), np.float32), map(Entry, names))
    state_size = layout.agent_count * len(names) if views_as_state else len(layout.state_names())
    mask = spaces.Box(0, 1, (layout.action_count,), np.int8)
    return view, mask, spaces.Box(-np.inf, np.inf, (state_size,), np.float32)
