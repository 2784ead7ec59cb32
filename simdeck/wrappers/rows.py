"""The base class of wrappers that are written on rows, and so serve one env and a whole batch alike."""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

from simdeck.core.batch import Mask, OptionsByEnv, Seeds
from simdeck.core.checks import finite_number
from simdeck.core.infos import DictInfos
from simdeck.core.rows import BatchEnv, BatchStep, Indices, rows_of_envs
from simdeck.core.spaces import Tree, column_space, common_space, holds_objects, objects
from simdeck.core.step import SOLE_AGENT, Agent, Outcome, Outcomes, ResetOptions, Spaces, is_multi_agent
from simdeck.wrappers.adapters import BatchAdapter
from simdeck.wrappers.base import O, Wrapper

_FIRST = np.zeros(1, np.intp)
_FIRST.flags.writeable = False
_ENV_METHODS = ("reset", "step", "reset_agents", "step_agents")


class BatchWrapper(Wrapper[O], BatchEnv):
    """Base class of wrappers that work on arrays with a row for each agent, and so keep an engine's batch.

    A subclass keeps its state in arrays of `row_count` entries, which `prepare` makes. It overrides
    `after_reset`, `change_actions` and `after_step`, or else `reset_rows` and `step_rows`, which call
    those of `inner`. Where agents have different spaces, observations and actions are arrays of objects.

    >>> import gymnasium
    >>> class Bonus(BatchWrapper):
    ...     def after_step(self, step):
    ...         step.rewards = step.rewards + 1
    >>> env = Bonus(gymnasium.make("CartPole-v1"))
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[1]
    2.0
    """

    reads_observations = True
    """If it does not, a single env's observations pass through it untouched."""
    inner: BatchEnv
    """What it wraps."""
    row_count: int
    """How many rows there are: one for each agent of each env."""
    asked_env = 0
    """The env of a batch that an attribute such as `return_queue` speaks of."""

    @classmethod
    def keeps_batch(cls) -> bool:
        """Whether all of its work is done on rows."""
        own = (each for each in cls.__mro__ if issubclass(each, BatchWrapper) and each is not BatchWrapper)
        return not any(name in vars(each) for each in own for name in _ENV_METHODS)

    def _connect(self, env: Any) -> tuple[Spaces, Spaces]:
        spaces = super()._connect(env)
        if isinstance(env, BatchEnv) and (not isinstance(env, BatchWrapper) or env.keeps_batch()):
            self.inner = env
            self.step_past(env)
        else:
            self.inner = _OneEnv(self, *spaces)
        self.env_count, self.multi_agent = self.inner.env_count, self.inner.multi_agent
        self._width = len(spaces[0])
        self.row_count = self.env_count * self._width
        self._changes_actions = type(self).change_actions is not BatchWrapper.change_actions
        if self.reads_observations:
            self.inner.stack_observations()
        return spaces

    def _show_spaces(self) -> None:
        super()._show_spaces()
        self._observations = tree_of(self.agent_observation_spaces)
        self._action_space = common_space(self.agent_action_spaces.values())
        self._actions = tree_of(self.agent_action_spaces)
        self._agents = self.row_agents
        self._rows = {agent: row for row, agent in enumerate(self._agents)}

    def after_reset(self, first: BatchStep) -> None:
        """Called after a reset, with the rows that it began. It may change `first`."""

    def change_actions(self, rows: Indices, actions: Any) -> Any:
        """The actions that the wrapped envs get for these rows."""
        return actions

    def after_step(self, step: BatchStep) -> None:
        """Called after a step, with the rows that took it. It may change `step`."""

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        first = self.inner.reset_rows(envs, seeds, options)
        self.after_reset(first)
        return first

    def step_rows(self, rows: Indices, actions: Any) -> BatchStep:
        if self._changes_actions and len(rows):
            actions = self.change_actions(rows, self._stacked(actions))
        step = self.inner.step_rows(rows, actions)
        self.after_step(step)
        return step

    def render_env(self, env: int) -> Any:
        return self.inner.render_env(env)

    def stack_observations(self) -> None:
        self.inner.stack_observations()

    @property
    def is_single_env(self) -> bool:
        """Whether it wraps a Gymnasium or PettingZoo env, and not an engine's batch."""
        return not isinstance(self, BatchAdapter)

    def require_one_agent(self) -> None:
        """For the attributes that Gymnasium's own wrappers have."""
        if self.multi_agent:
            raise TypeError(f"{self._label()} keeps this for each agent, and this env has several")

    def envs_of(self, rows: Indices) -> Indices:
        """The env of each row."""
        return rows if self._width == 1 else rows // self._width

    def all_rows(self, rows: Indices) -> Indices:
        """All the rows of the envs that these belong to, with those of agents that are not there now."""
        return rows if self._width == 1 else rows_of_envs(np.unique(rows // self._width), self._width)

    def in_same_env(self, rows: Indices, chosen: Mask) -> Mask:
        """Which of the rows belong to an env that has a chosen one."""
        if self._width == 1:
            return chosen
        marked, envs = np.zeros(self.env_count, np.bool_), rows // self._width
        marked[envs[chosen]] = True
        return marked[envs]

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        seeds = {} if seed is None else {0: seed}
        return self._outcomes(self.reset_rows(_FIRST, seeds, {} if options is None else {0: options}))

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        if not self.multi_agent:
            return self._outcomes(self.step_rows(_FIRST, objects(actions.values())))
        if unknown := [agent for agent in actions if agent not in self._rows]:
            raise ValueError(f"there is no agent {unknown[0]!r}; the agents are {self._agents}")
        rows = sorted(self._rows[agent] for agent in actions)
        ordered = objects([actions[self._agents[row]] for row in rows])
        return self._outcomes(self.step_rows(np.array(rows, np.intp), ordered))

    def _stacked(self, actions: Any) -> Any:
        if not holds_objects(actions) or self._action_space is None:
            return actions
        try:
            return self._actions.stack(actions)
        except (KeyError, IndexError, TypeError, ValueError):
            raise ValueError(f"one of {actions.tolist()} is outside the space {self._action_space}") from None

    def _outcomes(self, step: BatchStep) -> Outcomes:
        """The rows of one env, by agent."""
        observations = values_of(self._observations, step.observations, len(step.rows))
        ends = step.rewards.tolist(), step.terminated.tolist(), step.truncated.tolist()
        outcomes = map(Outcome, observations, *ends, step.infos.dicts())
        if not self.multi_agent:
            return {SOLE_AGENT: next(outcomes)}
        return dict(
            zip((self._agents[row % self._width] for row in step.rows.tolist()), outcomes, strict=True)
        )


def tree_of(by_agent: Spaces) -> Tree:
    """The form of the agents' values in columns."""
    return Tree(column_space(by_agent))


def values_of(tree: Tree, columns: Any, count: int) -> list[Any]:
    """Each row's value."""
    return list(columns) if holds_objects(columns) else tree.rows(columns, count)


class _OneEnv(BatchEnv):
    """The Gymnasium or PettingZoo env under a wrapper, as a batch of one."""

    env_count = 1

    def __init__(self, wrapper: Wrapper[Any], observation_spaces: Spaces, action_spaces: Spaces) -> None:
        self._wrapper: Any = weakref.ref(wrapper)  # An env that is dropped must be freed at once.
        self.agent_observation_spaces, self.agent_action_spaces = observation_spaces, action_spaces
        self.multi_agent = is_multi_agent(wrapper.env)
        # Looked up on the class: a wrapper in between must not be bypassed through `__getattr__`.
        self.repeats_actions = hasattr(type(wrapper.env), "step_repeated") and not self.multi_agent
        self._agents = self.row_agents
        self._actions = tree_of(action_spaces)
        self._observations = Tree(Space())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_wrapper": self._wrapper()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _wrapper=weakref.ref(state["_wrapper"]))

    def stack_observations(self) -> None:
        self._observations = tree_of(self.agent_observation_spaces)

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        return self._step(self._wrapper().reset_inner(seeds.get(0), options.get(0)))

    def step_rows(self, rows: Indices, actions: Any) -> BatchStep:
        values = values_of(self._actions, actions, len(rows))
        agents = [self._agents[row] for row in rows.tolist()] if self.multi_agent else self._agents
        return self._step(self._wrapper().step_inner(dict(zip(agents, values, strict=True))))

    def repeat_rows(self, rows: Indices, actions: Any, times: int, max_pool: bool) -> BatchStep:
        (action,) = values_of(self._actions, actions, 1)
        return self._step({SOLE_AGENT: Outcome(*self._wrapper().env.step_repeated(action, times, max_pool))})

    def render_env(self, env: int) -> Any:
        return self._wrapper().env.render()

    def _step(self, by_agent: Outcomes) -> BatchStep:
        rows = _FIRST
        if self.multi_agent:
            rows = np.array([row for row, agent in enumerate(self._agents) if agent in by_agent], np.intp)
        observations, rewards, terminated, truncated, infos = [], [], [], [], []
        for agent in self._agents:
            if (outcome := by_agent.get(agent)) is not None:
                observations.append(outcome.observation)
                rewards.append(finite_number(outcome.reward, "the reward"))
                terminated.append(bool(outcome.terminated))
                truncated.append(bool(outcome.truncated))
                infos.append(outcome.info)
        ends = np.array(terminated, np.bool_), np.array(truncated, np.bool_)
        return BatchStep(
            rows, self._observations.stack(observations), np.array(rewards), *ends, DictInfos(infos)
        )
