"""The base classes of wrappers. They see agents and outcomes, whichever kind of env they wrap."""

import inspect
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import gymnasium
import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from simdeck.config.tree import plain
from simdeck.core.info_keys import SEAT_WAITING, TRIP_ENDED
from simdeck.core.rows import BatchEnv
from simdeck.core.step import Agent, Info, Outcome, Outcomes, ResetOptions, Spaces, agent_spaces
from simdeck.errors import ConfigError, UnexpectedKeywordError
from simdeck.registry import Options
from simdeck.wrappers.adapters import Adapter, BatchAdapter, GymnasiumAdapter, ParallelAdapter

O = TypeVar("O", bound=Options)  # noqa: E741

_ADAPTERS = (ParallelEnv, ParallelAdapter), (gymnasium.Env, GymnasiumAdapter), (BatchEnv, BatchAdapter)


class Misfit(Exception):
    """Raised while a wrapper is built, with what it needs of a space that does not have it."""

    def __init__(self, space: Space[Any], need: str) -> None:
        super().__init__(f"does not fit the space {space}: it {need}")


def renamed(**ours: str) -> dict[str, str]:
    """For `Options.refused`: Gymnasium's and Stable-Baselines3's arguments, each with its name here."""
    return {theirs: f"here it is called {name}" for theirs, name in ours.items()}


class NoOptions(Options):
    """The options of a wrapper that takes none."""


class Wrapper(Adapter, Generic[O]):
    """Base class of wrappers that suit Gymnasium envs and PettingZoo parallel envs alike.

    An instance is also a `gymnasium.Wrapper` or a `ParallelEnv`, after the env that it is given. A subclass
    names its options in `options_type`, and overrides `prepare`, `reset_agents` or `step_agents`.
    """

    options_type: ClassVar[type[Options]] = NoOptions
    options: O

    def __new__(cls, env: Any, *values: Any, **keywords: Any) -> Self:
        adapter = next((each for kind, each in _ADAPTERS if isinstance(env, kind)), None)
        if adapter is None:
            raise TypeError(f"{cls.__name__} wraps a Gymnasium env or a PettingZoo parallel env, not {env!r}")
        try:
            inspect.signature(cls.__init__).bind(None, env, *values, **keywords)
        except TypeError as error:  # Python's message would offer neither a spelling nor a replacement.
            problems = cls._option_problems(values, keywords) or error
            raise UnexpectedKeywordError(f"{cls._label()}: {problems}") from None
        return cast(Self, _blank(cls, adapter))

    def __init__(self, env: Any, *values: Any, **keywords: Any) -> None:
        try:
            self.options = cast(O, self.options_type.parse(**self._by_name(values), **keywords))
            self.agent_observation_spaces, self.agent_action_spaces = self._connect(env)
            self.prepare()
            self._show_spaces()
        except (ConfigError, Misfit) as error:
            raise ConfigError(f"{self._label()}: {error}") from None

    def _connect(self, env: Any) -> tuple[Spaces, Spaces]:
        """Take hold of the env, before `prepare`. Returns its agents' observation and action spaces."""
        self.attach(env, plain(self.options.model_dump()))
        if isinstance(self, BatchAdapter):
            return dict(env.agent_observation_spaces), dict(env.agent_action_spaces)
        return agent_spaces(env)

    def _show_spaces(self) -> None:
        """Show the spaces that `prepare` has left."""
        self.publish(self.agent_observation_spaces, self.agent_action_spaces)

    @classmethod
    def keeps_batch(cls) -> bool:
        """Whether it can wrap an engine's batch. If not, the envs of a vector env are stepped singly."""
        return False

    @classmethod
    def _by_name(cls, values: tuple[Any, ...]) -> dict[str, Any]:
        names = [name for name in cls.options_type.model_fields if name != "key"]
        if len(values) > len(names):
            raise TypeError(f"{cls.__name__} takes at most {len(names)} options by position")
        return dict(zip(names, values, strict=False))

    @classmethod
    def _option_problems(cls, values: tuple[Any, ...], keywords: dict[str, Any]) -> ConfigError | None:
        try:
            cls.options_type.parse(cls._by_name(values) | keywords)
        except ConfigError as error:
            return error
        return None

    @classmethod
    def _label(cls) -> str:
        return f"the wrapper {cls.registry_name()} ({cls.__name__})"

    @classmethod
    def registry_name(cls) -> str:
        """The class's name in snake case."""
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    def prepare(self) -> None:
        """Check and replace the agents' spaces, and set up state."""

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        """Reset, and return each agent's first outcome. `reset_inner` does that for the wrapped env."""
        return self.reset_inner(seed, options)

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        """Step, and return each agent's outcome. `step_inner` does that for the wrapped env."""
        return self.step_inner(actions)

    def random_stream(self, seed: int | None, agent: Agent = None) -> np.random.Generator:
        """A random generator that is independent of the env's, of other agents' and of other wrappers'."""
        twins = sum(type(each) is type(self) for each in layers_of(self))
        salt = zlib.crc32(f"{self.registry_name()} {twins} {agent}".encode())
        return np.random.default_rng(None if seed is None else [seed, salt])

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, type(self).__bases__, self.__dict__


def layers_of(env: Any) -> Iterator[Any]:
    """The layers of an env or of a batch, from the outermost wrapper inwards."""
    while isinstance(env, gymnasium.Env | ParallelEnv | BatchEnv):
        yield env
        env = vars(env).get("env")


def _blank(wrapper: type, adapter: type) -> Any:
    if issubclass(wrapper, GymnasiumAdapter | ParallelAdapter | BatchAdapter):
        wrapper = wrapper.__bases__[0]
    return object.__new__(_adapted(wrapper, adapter))


@cache
def _adapted(wrapper: type, adapter: type) -> type:
    return type(
        wrapper.__name__, (wrapper, adapter), {"__module__": wrapper.__module__, "__doc__": wrapper.__doc__}
    )


class Transform:
    """What a wrapper does to one agent. Each agent has its own, so that none shares state."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self.observation_space = observation_space
        self.action_space = action_space

    def reseed(self, random: np.random.Generator) -> None:
        """Called at a seeded reset: forget all that earlier episodes left."""

    def start(self, outcome: Outcome) -> None:
        """Change the agent's first outcome of an episode, in place."""

    def check(self, action: Any) -> None:
        """Raise if the action is outside the space. Every agent's is checked before any is used."""

    def action(self, action: Any) -> Any:
        """The action that the wrapped env gets."""
        return action

    def step(self, outcome: Outcome) -> None:
        """Change an outcome in place."""

    def step_into_trip(self, outcome: Outcome) -> None:
        """As `step`, for a seat's outcome whose observation is the first of a new trip."""
        self.step(outcome)


class PerAgent(Wrapper[O]):
    """Base class of wrappers that treat each agent alone, through the `Transform` that `transform` makes."""

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        """A new transform for an agent that has these spaces in the wrapped env."""
        raise NotImplementedError

    def prepare(self) -> None:
        self.transforms = {
            agent: self.transform(space, self.agent_action_spaces[agent])
            for agent, space in self.agent_observation_spaces.items()
        }
        self.agent_observation_spaces = {a: each.observation_space for a, each in self.transforms.items()}
        self.agent_action_spaces = {a: each.action_space for a, each in self.transforms.items()}
        self._changes_actions = any(type(t).action is not Transform.action for t in self.transforms.values())
        self._started: set[Agent] = set()
        self._between_trips: set[Agent] = set()

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        outcomes = self.reset_inner(seed, options)
        if seed is not None:
            for agent, transform in self.transforms.items():
                if type(transform).reseed is not Transform.reseed:
                    transform.reseed(self.random_stream(seed, agent))
        self._started, self._between_trips = set(outcomes), set()
        for agent, outcome in outcomes.items():
            self.transforms[agent].start(outcome)
        return outcomes

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = self.step_inner(self._inner_actions(actions) if self._changes_actions else actions)
        for agent, outcome in outcomes.items():
            if agent not in self._started:  # It joins in mid-episode.
                self._started.add(agent)
                self.transforms[agent].start(Outcome(outcome.observation, 0.0, False, False, outcome.info))
            if SEAT_WAITING in outcome.info and self._begins_trip(agent, outcome.info):
                self.transforms[agent].step_into_trip(outcome)
            else:
                self.transforms[agent].step(outcome)
        return outcomes

    def _begins_trip(self, agent: Agent, info: Info) -> bool:
        if info[SEAT_WAITING]:
            self._between_trips.add(agent)
            return False
        begins = agent in self._between_trips or bool(info.get(TRIP_ENDED))
        self._between_trips.discard(agent)
        return begins

    def _inner_actions(self, actions: Mapping[Agent, Any]) -> dict[Agent, Any]:
        for agent, action in actions.items():
            if agent not in self.transforms:
                raise ValueError(f"there is no agent {agent!r}; the agents are {list(self.transforms)}")
            self.transforms[agent].check(action)
        return {agent: self.transforms[agent].action(action) for agent, action in actions.items()}
