"""What a policy is, and the two that suit any env."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Protocol

import numpy as np
from gymnasium import Space, spaces

from simdeck.core.actions import as_action, holds_action, zero_action
from simdeck.core.draws import Draw, Draws
from simdeck.core.info_keys import ACTION_MASK
from simdeck.core.infos import DictInfos, Infos
from simdeck.core.masks import allowed_action, given_mask, kept_within, masks_of_rows
from simdeck.core.rows import Indices
from simdeck.core.spaces import Tree, holds_objects, objects
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.registry import EnvRecord, Options, Record, import_object


class Policy(Protocol):
    """Chooses one agent's actions. It is built as `Policy(observation_space, action_space, **options)`.

    If its constructor has a parameter `agent` with no default, that is given the agent's name.
    A parameter `env_options` is given the env's options, as a mapping. A backend's own policy that sets
    `reads_env_observation` gets the observation as it was before any wrapper.
    """

    def reset(self, seed: int) -> None:
        """Called before each game, life or trip, with a seed for the policy's own random choices."""

    def act(self, observation: Any, info: Info) -> Any:
        """The action for this observation."""


class BatchPolicy:
    """Base class of a policy that chooses for many rows in one call. It also serves as a `Policy`, for one.

    A row is one agent of one env. A subclass overrides `act_rows`, and keeps any state in arrays that
    `prepare` makes.

    >>> class Lean(BatchPolicy):
    ...     def act_rows(self, rows, observations, infos):
    ...         return (observations[:, 2] > 0).astype(int)
    >>> int(Lean(spaces.Box(-1, 1, (4,)), spaces.Discrete(2)).act([0, 0, 0.1, 0], {}))
    1
    """

    reads_infos = True
    """If it does not, its `infos` may hold nothing but the action masks."""
    plays_one_agent = False
    """Whether each agent needs an instance of its own."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.observation_tree, self.action_tree = Tree(observation_space), Tree(action_space)
        self._serves_one = False

    def prepare(self, row_count: int) -> None:
        """Called once, before the rest. Rows are numbered below `row_count`."""

    def reset_rows(self, rows: Indices, seeds: Sequence[int]) -> None:
        """Called before these rows' games, with a seed for each one's random choices."""
        self.forget(rows)

    def forget(self, rows: Indices) -> None:
        """Called when these rows begin an episode: a game, or another life or trip of it."""

    def act_rows(self, rows: Indices, observations: Any, infos: Infos) -> Any:
        """An action for each of the rows. The observations are the envs' own, so copy what is kept."""
        raise NotImplementedError

    def reset(self, seed: int) -> None:
        self.reset_rows(self._only_row(), [seed])

    def act(self, observation: Any, info: Info) -> Any:
        if (mask := given_mask(observation, info)) is not None:
            info = {**info, ACTION_MASK: mask}
        actions = self.act_rows(
            self._only_row(), self.observation_tree.stack([observation]), DictInfos([info])
        )
        return actions[0] if holds_objects(actions) else self.action_tree.row(actions, 0)

    def _only_row(self) -> Indices:
        if not self._serves_one:
            self._serves_one = True
            self.prepare(1)
        return np.zeros(1, np.intp)


class _WithinMasks(BatchPolicy):
    """Base class of the policies that suit any env. They keep to its masks."""

    reads_infos = False

    def allowed(self, actions: Any, observations: Any, infos: Infos, draws: Callable[[], Any]) -> Any:
        """The actions with each forbidden part replaced. `draws` gives a number for each row and part."""
        space = self.action_space
        if self.action_tree.nested:
            if ACTION_MASK not in infos and not (
                isinstance(observations, Mapping) and ACTION_MASK in observations
            ):
                return actions
            seen = (self.observation_tree.row(observations, row) for row in range(len(actions)))
            rows = zip(actions, map(given_mask, seen, infos.dicts()), map(iter, draws()), strict=True)
            return objects([allowed_action(space, *each) for each in rows])
        masks = masks_of_rows(space, observations, infos, len(actions))
        return (
            actions
            if masks is None
            else kept_within(space, list(actions) if holds_objects(actions) else actions, masks, draws())
        )


class RandomPolicy(_WithinMasks):
    """Samples the actions that are allowed."""

    def prepare(self, row_count: int) -> None:
        space, size = self.action_space, sum(map(math.prod, self.action_tree.shapes))
        self._samples = Draws(row_count, draw) if (draw := _sampler(space)) else None
        self._spaces = defaultdict[int, Space[Any]](lambda: deepcopy(space))
        self._choices = Draws(row_count, lambda generator, count: generator.random((count, size)))

    def reset_rows(self, rows: Indices, seeds: Sequence[int]) -> None:
        for row, seed in zip(rows.tolist(), seeds, strict=True):
            self._choices.reseed(row, [seed, 1])
            if self._samples:
                self._samples.reseed(row, seed)
            else:
                self._spaces[row].seed(seed)

    def act_rows(self, rows: Indices, observations: Any, infos: Infos) -> Any:
        if self._samples:
            actions = self._samples.next(rows)
        else:
            actions = objects([self._spaces[row].sample() for row in rows.tolist()])
        return self.allowed(actions, observations, infos, lambda: self._choices.next(rows))


def _sampler(space: Any) -> Draw | None:
    """What draws many of the usual spaces' values at once, exactly as their `sample` would one by one."""
    kind, shape, dtype = type(space), space.shape, space.dtype
    if kind is spaces.Discrete and dtype == np.int64:
        return lambda generator, count: space.start + generator.integers(space.n, size=count)
    if kind is spaces.MultiDiscrete:
        return lambda generator, count: (
            (generator.random((count, *shape)) * space.nvec).astype(dtype) + space.start
        )
    if kind is spaces.Box and dtype.kind == "f" and space.is_bounded():
        return lambda generator, count: generator.uniform(space.low, space.high, (count, *shape)).astype(
            dtype
        )
    return None


class ConstantOptions(Options):
    """The action that the policy `constant` repeats."""

    action: Any = None
    """The action to take at every step. By default it is zero."""


class ConstantPolicy(_WithinMasks):
    """Takes the same action at every step or, where a mask forbids it, the first that is allowed."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], action: Any = None) -> None:
        super().__init__(observation_space, action_space)
        self._action = zero_action(action_space) if action is None else as_action(action_space, action)
        if not holds_action(action_space, self._action):
            raise ConfigError(f"run.policy_options.action: {self._action!r} is outside {action_space}")

    def prepare(self, row_count: int) -> None:
        tree, actions = self.action_tree, [self._action] * row_count
        self._actions = (
            np.array(actions, tree.dtypes[0]) if tree.arrays_only and not tree.nested else objects(actions)
        )
        self._first = np.zeros((row_count, sum(map(math.prod, tree.shapes))))

    def act_rows(self, rows: Indices, observations: Any, infos: Infos) -> Any:
        return self.allowed(self._actions[: len(rows)], observations, infos, lambda: self._first[: len(rows)])


def read_env_observations(record: EnvRecord, names: Iterable[Any]) -> bool:
    """Whether any of these policies is the env's own, and reads its observation before any wrapper."""
    own = (import_object(record.policies[name]) for name in names if name in record.policies)
    return any(getattr(policy, "reads_env_observation", False) for policy in own)


def records() -> dict[str, Record]:
    """The built-in entries of the policy registry."""
    return {
        "random": Record(target=RandomPolicy, options=Options, summary="Samples the allowed actions."),
        "constant": Record(target=ConstantPolicy, options=ConstantOptions, summary="Repeats one action."),
    }
