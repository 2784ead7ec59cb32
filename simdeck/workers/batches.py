"""An engine's `Batch` with the wrappers around it: the envs of a host that are stepped in one call."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from simdeck.build import wrap
from simdeck.config import Config, Spec
from simdeck.core.batch import BatchResults, InfoColumns, Mask, OptionsByEnv, Seeds
from simdeck.core.checks import ResultCheck, all_finite
from simdeck.core.info_keys import LIFE_LOST
from simdeck.core.infos import ColumnInfos, DictInfos, Infos
from simdeck.core.rows import BatchEnv, BatchStep, Indices, rows_of_envs, take
from simdeck.core.spaces import Tree, map_arrays
from simdeck.core.step import agent_spaces, is_multi_agent, reset_outcomes
from simdeck.errors import BadResultError
from simdeck.registry import import_object
from simdeck.workers.buffers.table import Table
from simdeck.workers.protocol import Description
from simdeck.wrappers.base import layers_of
from simdeck.wrappers.moments import Moments, Samples
from simdeck.wrappers.normalize import Normalizer


class EngineBatch(BatchEnv):
    """An engine's `Batch` as rows. It checks what the engine returns, and resets envs singly if it must."""

    def __init__(self, config: Config, envs: Sequence[Any], numbers: Sequence[int]) -> None:
        """`numbers` are those of the envs in their vector env."""
        first = envs[0]
        self.env_count, self.multi_agent = len(envs), is_multi_agent(first)
        self.agent_observation_spaces, self.agent_action_spaces = agent_spaces(first)
        self.metadata = dict(getattr(first, "metadata", {}))
        self.render_mode = getattr(first, "render_mode", None)
        self._envs, self._numbers, self._type = envs, numbers, config.env.type
        self._width = len(self.agent_observation_spaces)
        self._kind = import_object(config.engine.batch or "")
        self.awaits_reset = np.ones(len(envs), np.bool_)
        """Which envs have yet to be reset for the first time."""
        self._batch: Any = self._kind(envs) if hasattr(self._kind, "reset") else None
        self.repeats_actions = bool(getattr(self._batch or self._kind, "step_repeated", None))
        self.all_rows = np.arange(self.env_count * self._width)
        self._everyone = np.ones(self.env_count, np.bool_)
        self._observations = Tree(next(iter(self.agent_observation_spaces.values())))
        actions = Tree(next(iter(self.agent_action_spaces.values())))
        self._actions = actions.zeros(len(self.all_rows))
        ends = np.zeros(len(self.all_rows), np.bool_), np.zeros(len(self.all_rows), np.bool_)
        observations = self._observations.zeros(len(self.all_rows))
        self._results = self._own_results = BatchResults(observations, np.zeros(len(self.all_rows)), *ends)
        # An env's steps are the difference, so that a step of all of them adds to one number.
        self._clock, self._began_at = 0, np.zeros(self.env_count, np.int64)

    def observe_into(self, observations: Any) -> None:
        """Have `reset_rows` and `step_rows` write into these arrays, or with None into its own."""
        own = self._own_results
        if observations is not self._results.observations:
            self._results = (
                own
                if observations is None
                else BatchResults(observations, own.rewards, own.terminated, own.truncated)
            )

    def reset_into(self, envs: Indices, seeds: Seeds, options: OptionsByEnv, results: BatchResults) -> Infos:
        """Reset these envs, write their rows of `results.observations`, and return those rows' infos."""
        rows = rows_of_envs(envs, self._width)
        self._began_at[envs] = self._clock
        if hasattr(self._kind, "reset"):
            infos: Infos = ColumnInfos.of_batch(
                self._batch.reset(self._mask(envs), seeds, options, results), rows
            )
        else:
            infos = self._reset_singly(envs, seeds, options, results)
        self.awaits_reset[envs] = False
        return infos

    def step_into(self, rows: Indices, actions: Any, results: BatchResults, *repeats: Any) -> ColumnInfos:
        """Step the envs of these rows. `actions` and `results` have all rows; the infos have only these."""
        batch = self._batch or self._first_batch()
        active = self._everyone if rows is self.all_rows else self._mask(rows // self._width)
        if repeats:
            columns: InfoColumns = batch.step_repeated(actions, active, results, *repeats)
        else:
            columns = batch.step(actions, active, results)
        self._clock += 1
        if active is self._everyone:
            return ColumnInfos.of_whole_batch(columns, rows)
        self._began_at += ~active
        return ColumnInfos.of_batch(columns, rows)

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        infos = self.reset_into(envs, seeds, options, self._results)
        rows = rows_of_envs(envs, self._width)
        first = BatchStep.first(rows, take(self._results.observations, rows), infos)
        self.check(self, rows, first.observations, first.rewards)
        return first

    def step_rows(self, rows: Indices, actions: Any, *repeats: Any) -> BatchStep:
        results, is_whole = self._results, len(rows) == len(self.all_rows)
        at = slice(None) if is_whole else rows
        map_arrays(lambda column, values: column.__setitem__(at, values), self._actions, actions)
        infos = self.step_into(self.all_rows if is_whole else rows, self._actions, results, *repeats)
        observations = results.observations if is_whole else take(results.observations, rows)
        step = BatchStep(
            rows,
            observations,
            results.rewards[rows],
            results.terminated[rows],
            results.truncated[rows],
            infos,
        )
        self.check(self, rows, observations, step.rewards)
        return step

    def repeat_rows(self, rows: Indices, actions: Any, times: int, max_pool: bool) -> BatchStep:
        return self.step_rows(rows, actions, times, max_pool)

    def render_env(self, env: int) -> Any:
        return self._envs[env].render()

    def states(self) -> Any:
        """Each env's global state; None if the batch leaves that to the envs."""
        return self._batch.state() if hasattr(self._batch, "state") else None

    def check(self, layer: BatchEnv, rows: Indices, observations: Any, rewards: Any) -> None:
        """Raise `BadResultError` if a value that a layer gave for these rows is not finite."""
        if not are_finite(observations, rewards):
            self.name_the_fault(layer, rows, observations, rewards)

    def name_the_fault(self, layer: BatchEnv, rows: Indices, observations: Any, rewards: Any) -> None:
        """Raise the `BadResultError` that the first of these rows with a bad value would have alone."""
        agents = layer.row_agents
        tree = Tree(layer.agent_observation_spaces[agents[0]])
        for position, row in enumerate(rows.tolist()):
            env, agent = row // len(agents), agents[row % len(agents)]
            name = f"env {self._numbers[env]} ({self._type})"
            check = ResultCheck(
                name, {agent: layer.agent_observation_spaces[agent]}, multi_agent=layer.multi_agent
            )
            check.steps = self._clock - int(self._began_at[env])
            values = tree.row(observations, position), rewards[position]
            check.values(*(({agent: each} for each in values) if layer.multi_agent else values))

    def close(self) -> None:
        """Each env is closed by whoever holds it."""

    def _mask(self, envs: Indices) -> Mask:
        active = np.zeros(self.env_count, np.bool_)
        active[envs] = True
        return active

    def _first_batch(self) -> Any:
        """A batch without `reset` is made of envs that have been reset, so those that wait get one now."""
        for env in self.awaits_reset.nonzero()[0].tolist():
            self._envs[env].reset()
        self._batch = self._kind(self._envs)
        return self._batch

    def _reset_singly(
        self, envs: Indices, seeds: Seeds, options: OptionsByEnv, results: BatchResults
    ) -> Infos:
        infos, columns = [], self._observations.flatten(results.observations)
        for env in envs.tolist():
            name = f"env {self._numbers[env]} ({self._type})"
            check = ResultCheck(name, self.agent_observation_spaces, multi_agent=self.multi_agent)
            result = check.reset(self._envs[env].reset(seed=seeds.get(env), options=options.get(env)))
            outcomes = reset_outcomes(result, multi_agent=self.multi_agent)
            for row, agent in enumerate(self.row_agents, env * self._width):
                infos.append(outcomes[agent].info)
                for column, leaf in zip(
                    columns, self._observations.flatten(outcomes[agent].observation), strict=True
                ):
                    column[row] = leaf
        return DictInfos(infos).as_columns()


def are_finite(observations: Any, rewards: Any) -> bool:
    if type(observations) is np.ndarray:
        return all_finite(rewards) and (observations.dtype.kind != "f" or all_finite(observations))
    parts = observations.values() if isinstance(observations, dict) else observations
    return all(are_finite(part, rewards) for part in parts)


class Group:
    """The envs of a host that have equal options: their batch, its wrappers, and their rows of the table."""

    def __init__(self, config: Config, envs: Mapping[int, Any], wrappers: Sequence[Spec]) -> None:
        """`envs` are as the engine made them, by their number in the vector env."""
        self.numbers = sorted(envs)
        self.engine = EngineBatch(config, [envs[number] for number in self.numbers], self.numbers)
        self.top: Any = wrap(self.engine, config, wrappers)
        self.wrappers = list(layers_of(self.top))[:-1]
        """Outermost first."""
        self._has_users = not all(type(each).__module__.startswith("simdeck.") for each in self.wrappers)
        """Whether it has a wrapper of the user's. The built-in ones keep finite observations finite."""
        self._normalizer = next((each for each in self.wrappers if isinstance(each, Normalizer)), None)
        self.default_seeds: dict[int, int] = {}
        """By env, for its next reset if that is given none."""
        self.paused = np.zeros(len(envs), np.bool_)
        """Whose last step ended a life, and not the game."""
        self.open_envs = len(envs)
        self._width = len(self.top.agent_observation_spaces)
        self._numbers = np.array(self.numbers)
        self._own_rows = self.engine.all_rows if not self.wrappers else np.arange(len(envs) * self._width)
        self.table_rows = rows_of_envs(self._numbers, self._width)
        consecutive = self.numbers[-1] - self.numbers[0] == len(envs) - 1
        self._span: Any = (
            slice(self.table_rows[0], self.table_rows[-1] + 1) if consecutive else self.table_rows
        )
        # The engine writes observations that fit straight into the table, and without wrappers the rest too.
        self._fits = consecutive and self.top.agent_observation_spaces == self.engine.agent_observation_spaces
        self._direct = consecutive and not self.wrappers
        self._description: Description | None = None
        self._views: dict[int, tuple[Any, BatchResults]] = {}

    def description(self, *, normalizes: bool, state_size: int) -> Description:
        """One object for all of its envs, so that the parent compares their spaces once."""
        top = self.top
        spaces = top.agent_observation_spaces, top.agent_action_spaces
        self._description = self._description or Description(
            top.multi_agent,
            *spaces,
            top.metadata,
            top.render_mode,
            batchable=True,
            normalizes=normalizes,
            state_size=state_size,
        )
        return self._description

    def positions(self, numbers: Any) -> Any:
        """Where in the batch the envs with these numbers are."""
        return self._numbers.searchsorted(numbers)

    def reset(
        self, table: Table, page: int, envs: list[int], seeds: Seeds, options: OptionsByEnv
    ) -> tuple[Indices, Infos]:
        """Reset these envs into the table, and return their rows there and their infos."""
        positions = self.positions(envs)
        arguments = positions, self._seeds(envs, seeds), self._by_position(envs, options)
        self.paused[positions] = False
        if self._direct:
            results = self._view(table, page)[1]
            rows = rows_of_envs(positions, self._width)
            infos = self.engine.reset_into(*arguments, results)
            self.engine.check(self.engine, rows, take(results.observations, rows), np.zeros(len(rows)))
        else:
            self._aim(table, page)
            first = self.top.reset_rows(*arguments)
            rows, infos = first.rows, first.infos
            self._write(table, page, first)
        if self.top.multi_agent:
            table.live[self.table_rows[rows]] = True
        return self.table_rows[rows], infos

    def follow_shared(self, shared: Mapping[Hashable, Moments]) -> None:
        """Have its normalisers use a vector env's statistics in the next reset or step."""
        if self._normalizer:
            self._normalizer.follow_shared(shared)

    def take_samples(self) -> list[Samples]:
        """What they saw in it, by their rows of the table."""
        samples = self._normalizer.take_samples() if self._normalizer else []
        return [Samples(key, self.table_rows[rows], values, basis) for key, rows, values, basis in samples]

    def reset_unseen(self, number: int, seed: int | None) -> None:
        """Give an env an episode to be asked about."""
        self.engine.observe_into(None)
        self.top.reset_rows(
            self.positions([number]), self._seeds([number], {} if seed is None else {number: seed}), {}
        )

    def step(self, table: Table, page: int, envs: list[int]) -> tuple[Indices, Infos, list[int]]:
        """Step these envs by the table's actions. Returns their rows and infos, and the envs that ended."""
        is_whole = len(envs) == len(self.numbers)
        rows = self._own_rows if is_whole else rows_of_envs(self.positions(envs), self._width)
        table_rows = self.table_rows if is_whole else self.table_rows[rows]
        if self._direct:
            actions, results = self._views.get(page) or self._view(table, page)
            infos: Infos = self.engine.step_into(rows, actions, results)
            if not are_finite(results.observations, results.rewards):
                self.engine.name_the_fault(
                    self.engine, rows, take(results.observations, rows), results.rewards[rows]
                )
            # A search of the bytes takes a tenth of the time of `any`.
            if 1 not in results.terminated.tobytes() and 1 not in results.truncated.tobytes():
                return table_rows, infos, []
            done = (results.terminated | results.truncated)[rows]
        else:
            self._aim(table, page)
            step = self.top.step_rows(
                rows, table.action_tree.unflatten([each.take(table_rows, 0) for each in table.actions])
            )
            at = self._span if is_whole else table_rows
            self._write(table, page, step)
            table.rewards[at] = step.rewards
            table.terminated[at] = step.terminated
            table.truncated[at] = step.truncated
            infos, done = step.infos, step.done
        return table_rows, infos, self._ended(table, rows, done, infos) if np.count_nonzero(done) else []

    def close_env(self) -> None:
        """Note that one of its envs has been closed. The wrappers are closed with the last."""
        self.open_envs -= 1
        if not self.open_envs:
            self.top.close()

    def _ended(self, table: Table, rows: Indices, done: Mask, infos: Infos) -> list[int]:
        by_env = done.reshape(-1, self._width)
        if self.top.multi_agent:
            if (by_env != by_env[:, :1]).any():
                raise BadResultError("in a batch, all the agents of an env must end in the same step")
            table.live[self.table_rows[rows]] = ~done
        positions = rows[:: self._width] // self._width
        if (life_lost := infos.flags(LIFE_LOST)) is not None:
            self.paused[positions] = life_lost[:: self._width]
        ended: list[int] = self._numbers[positions[by_env[:, 0]]].tolist()
        return ended

    def _aim(self, table: Table, page: int) -> None:
        if self._fits:
            self.engine.observe_into(self._view(table, page)[1].observations)

    def _view(self, table: Table, page: int) -> tuple[Any, BatchResults]:
        if page not in self._views:
            self._views[page] = table.batch_view(page, self._span)
        return self._views[page]

    def _write(self, table: Table, page: int, step: BatchStep) -> None:
        """Write the observations, once they are checked: a wrapper of the user's may have made them."""
        is_engines = self._fits and step.observations is self._view(table, page)[1].observations
        if is_engines and all_finite(step.rewards):
            return
        leaves = table.observation_tree.flatten(step.observations)
        forms = zip(leaves, table.pages[page], strict=True)
        fits = all(
            leaf.shape[1:] == column.shape[1:] and leaf.dtype == column.dtype for leaf, column in forms
        )
        is_finite = (
            are_finite(step.observations, step.rewards) if self._has_users else all_finite(step.rewards)
        )
        if not (fits and is_finite):
            self.engine.name_the_fault(self.top, step.rows, step.observations, step.rewards)
        rows = self._span if len(step.rows) == len(self.table_rows) else self.table_rows[step.rows]
        for leaf, column in zip(leaves, table.pages[page], strict=True):
            column[rows] = leaf

    def _seeds(self, envs: list[int], given: Seeds) -> Seeds:
        if self.default_seeds:
            defaults = {env: self.default_seeds.pop(env) for env in self.default_seeds.keys() & envs}
            given = {**defaults, **given}
        return self._by_position(envs, given)

    def _by_position(self, envs: list[int], by_number: Mapping[int, Any]) -> dict[int, Any]:
        if not by_number:
            return {}
        numbers = sorted(by_number.keys() & envs)
        return dict(zip(self.positions(numbers).tolist(), map(by_number.get, numbers), strict=True))
