"""The conformance suite: what simdeck promises of every env, as checks that run on yours too."""

import inspect
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
from gymnasium import Space, spaces
from gymnasium.utils import env_checker

from simdeck.api import make
from simdeck.config import Config, Overrides, Source, load_config
from simdeck.core.checks import ObservationCheck, finite_number
from simdeck.core.info_keys import CHOICE, NOT_FOR_ENVS
from simdeck.core.step import (
    SOLE_AGENT,
    Agent,
    Outcomes,
    agent_spaces,
    is_multi_agent,
    reset_outcomes,
    stack_of,
    step_outcomes,
)
from simdeck.errors import BadResultError, ConfigError, UnavailableError
from simdeck.wrappers.base import Wrapper
from simdeck.wrappers.episodes import DefaultSeed

__all__ = ["ConformanceError", "check_env"]

_SEED = 7
_SHORT_LIMIT = 3


class ConformanceError(AssertionError):
    """An env breaks promises. The message has a line for each."""


class _NotApplicable(Exception):
    """Raised by a check that this env cannot be put to, which is then skipped."""


@dataclass(frozen=True)
class Verdict:
    """The result of one check: it passed, failed or was skipped, with the reason."""

    promise: str
    failure: str | None = None
    skipped: str | None = None


def check_env(
    env: Source | Callable[..., Any],
    overrides: Overrides = None,
    *,
    steps: int = 40,
    deterministic: bool | None = None,
) -> None:
    """Raise `ConformanceError` unless the env keeps every promise.

    `env` is a config, or a class or function that builds the env. Each check plays up to `steps` steps.
    `deterministic` is the engine's own claim unless it is given.

    >>> check_env("nes_demo", steps=5)
    """
    found = verdicts(env, overrides, steps=steps, deterministic=deterministic)
    if broken := [f"{verdict.promise}: {verdict.failure}" for verdict in found if verdict.failure]:
        raise ConformanceError("\n".join(broken))


def verdicts(
    env: Source | Callable[..., Any],
    overrides: Overrides = None,
    *,
    steps: int = 40,
    deterministic: bool | None = None,
) -> Iterator[Verdict]:
    if callable(env) and overrides:
        raise TypeError("overrides go with a config, not with a class or function")
    subject = _Subject(env if callable(env) else load_config(env, overrides), steps, deterministic)
    before = _children()
    with closing(subject.make()) as built:
        for promise, check in _ON_ONE_ENV.items():
            yield _judge(promise, check, subject, built)
    # One env at a time, since some engines allow no more.
    yield _judge("close() can be called twice and leaves no process", _closes, built, before)
    yield _judge("a seed fixes the episodes of a new env too", _new_env_repeats, subject)
    yield _judge("render_mode='rgb_array' gives pictures", _renders, subject)
    yield _judge("info holds no key that simdeck reserves", _leaves_reserved_keys, subject)
    yield _judge("a time limit is truncated", _truncates, subject)


def _judge(promise: str, check: Callable[..., None], *arguments: Any) -> Verdict:
    try:
        check(*arguments)
    except _NotApplicable as reason:
        return Verdict(promise, skipped=str(reason))
    except UnavailableError:
        raise
    except Exception as error:
        named = (
            str(error)
            if type(error) in (ConformanceError, BadResultError)
            else f"{type(error).__name__}: {error}"
        )
        return Verdict(promise, failure=named)
    return Verdict(promise)


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ConformanceError(otherwise)


class _Subject:
    """The env under test, of which each check makes its own copies."""

    def __init__(self, source: Config | Callable[..., Any], steps: int, deterministic: bool | None) -> None:
        self._source = source
        self.steps = steps
        claimed = callable(source) or source.engine.deterministic
        self.deterministic = claimed if deterministic is None else deterministic
        self.first_trace: list[Any] | None = None

    def make(self, *, bare: bool = False, **options: Any) -> Any:
        if callable(self._source):
            return self._source(**options)
        changes = {f"env.{name}": value for name, value in options.items()}
        return make(self._source, changes | ({"wrappers": []} if bare else {}))

    def takes(self, option: str) -> bool:
        if callable(self._source):
            return option in inspect.signature(self._source).parameters
        record = self._source.record
        return option in (record.options.model_fields if record.options else self._source.env.options)

    def renders_by_option(self) -> bool:
        return not callable(self._source) or self.takes("render_mode")

    def need_determinism(self) -> None:
        if not self.deterministic:
            raise _NotApplicable("the engine does not claim to be deterministic")


def _play(
    env: Any, seed: int, steps: int, disturb: Callable[[dict[Agent, Any]], None] | None = None
) -> Iterator[Outcomes]:
    """Random steps over at least two episodes, of which only the first is seeded."""
    multi_agent = is_multi_agent(env)
    observation_spaces, action_spaces = deepcopy(agent_spaces(env))
    for number, space in enumerate(action_spaces.values()):
        space.seed(seed + number)
    live: list[Agent] = []
    for step in range(steps):
        if not live or step == steps * 3 // 4:
            outcomes = reset_outcomes(env.reset(seed=None if step else seed), multi_agent=multi_agent)
            live = [agent for agent in outcomes if agent in observation_spaces]
            yield {agent: outcomes[agent] for agent in live}
        actions = {agent: action_spaces[agent].sample() for agent in live}
        if disturb:
            disturb(actions)
        outcomes = step_outcomes(
            env.step(actions if multi_agent else actions[SOLE_AGENT]), multi_agent=multi_agent
        )
        live = [agent for agent, outcome in outcomes.items() if not outcome.done]
        yield outcomes


def _trace(played: Iterator[Outcomes]) -> list[Any]:
    return [
        {
            a: (deepcopy(o.observation), float(o.reward), bool(o.terminated), bool(o.truncated))
            for a, o in each.items()
        }
        for each in played
    ]


def _require_same(first: list[Any], second: list[Any], otherwise: str) -> None:
    for step, (one, other) in enumerate(zip(first, second, strict=False)):
        _require(env_checker.data_equivalence(one, other, exact=True), f"{otherwise}, from step {step} on")


def _in_space(subject: _Subject, env: Any) -> None:
    declared = agent_spaces(env)[0]
    for step, outcomes in enumerate(_play(env, _SEED, subject.steps)):
        for agent, outcome in outcomes.items():
            if fault := _outside(declared[agent], outcome.observation):
                raise ConformanceError(f"at step {step}, the observation of {agent}{fault}")


def _finite(subject: _Subject, env: Any) -> None:
    checks = {agent: ObservationCheck(space) for agent, space in agent_spaces(env)[0].items()}
    for step, outcomes in enumerate(_play(env, _SEED, subject.steps)):
        for agent, outcome in outcomes.items():
            finite_number(outcome.reward, f"at step {step}, the reward of {agent}")
            checks[agent](outcome.observation)


def _outside(space: Space[Any], value: Any) -> str | None:
    if space.contains(value):
        return None
    if isinstance(space, spaces.Dict) and isinstance(value, dict) and value.keys() == space.keys():
        return next(
            f"[{name!r}]{fault}" for name, part in space.items() if (fault := _outside(part, value[name]))
        )
    if isinstance(value, np.ndarray) and value.size:
        return f" is {value.dtype} {value.shape} from {value.min()} to {value.max()}, outside {space}"
    return f" is {value!r:.200}, outside {space}"


def _not_overwritten(subject: _Subject, env: Any) -> None:
    kept = [
        (outcome.observation, deepcopy(outcome.observation))
        for outcomes in _play(env, _SEED, subject.steps)
        for outcome in outcomes.values()
    ]
    intact = all(env_checker.data_equivalence(given, copy, exact=True) for given, copy in kept)
    _require(intact, "an observation changed after it was returned; return a copy of the buffer")


def _repeats(subject: _Subject, env: Any) -> None:
    subject.need_determinism()
    subject.first_trace = _trace(_play(env, _SEED, subject.steps))
    _trace(_play(env, _SEED + 1, subject.steps // 3 + 1))
    again = _trace(_play(env, _SEED, subject.steps))
    _require_same(subject.first_trace, again, "the same seed and actions gave different results")


def _new_env_repeats(subject: _Subject) -> None:
    subject.need_determinism()
    if subject.first_trace is None:
        raise _NotApplicable("the first env could not be played")
    with closing(subject.make()) as env:
        _require_same(subject.first_trace, _trace(_play(env, _SEED, subject.steps)), "two envs differed")


def _refuses_bad_actions(subject: _Subject, env: Any) -> None:
    action_spaces = agent_spaces(env)[1]

    def offer_bad_ones(actions: dict[Agent, Any]) -> None:
        for agent in list(actions)[-1:]:  # The last, to catch an env that has applied the others by then.
            for bad in _outside_values(action_spaces[agent], actions[agent]):
                try:
                    env.step({**actions, agent: bad} if is_multi_agent(env) else bad)
                except Exception:
                    continue
                raise ConformanceError(f"step accepted {bad!r:.200}, which is outside {action_spaces[agent]}")

    steps = subject.steps // 4 + 1
    plain = _trace(_play(env, _SEED, steps))
    repeatable = subject.deterministic and env_checker.data_equivalence(
        plain, _trace(_play(env, _SEED, steps))
    )
    disturbed = _trace(_play(env, _SEED, steps, offer_bad_ones))
    if repeatable:
        _require_same(plain, disturbed, "a refused action changed the results")


def _outside_values(space: Space[Any], valid: Any) -> Iterator[Any]:
    if isinstance(space, spaces.Discrete):
        yield from (int(space.start + space.n), int(space.start) - 1)
    elif isinstance(space, spaces.MultiDiscrete):
        yield space.start + space.nvec
    elif isinstance(space, spaces.MultiBinary):
        yield np.full(space.shape, 2, space.dtype)
    elif isinstance(space, spaces.Box):
        yield np.zeros((*space.shape, 2), space.dtype)
        if space.is_bounded("above"):
            yield space.high.astype(np.float64 if space.high.dtype.kind == "f" else np.int64) + 1
        if space.high.dtype.kind == "f":
            yield np.full(space.shape, np.nan, space.dtype)
    elif isinstance(space, spaces.Dict):
        for name, part in space.items():
            yield from ({**valid, name: bad} for bad in _outside_values(part, valid[name]))
    elif isinstance(space, spaces.Tuple):
        yield from ((bad, *valid[1:]) for bad in _outside_values(space[0], valid[0]))


def _replays_choice(subject: _Subject, env: Any) -> None:
    def choice(seed: int, options: Any) -> Any:
        outcomes = reset_outcomes(env.reset(seed=seed, options=options), multi_agent=is_multi_agent(env))
        return next((outcome.info[CHOICE] for outcome in outcomes.values() if CHOICE in outcome.info), None)

    if (chosen := choice(_SEED, None)) is None:
        raise _NotApplicable("reset's info has no `choice`")
    again = choice(_SEED + 1, deepcopy(chosen))
    _require(again == chosen, f"reset(options={chosen}) chose {again}")


def _passes_library_checker(subject: _Subject, env: Any) -> None:
    # Their warnings are advice, such as to normalise the action space.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        if is_multi_agent(env):
            from pettingzoo.test.parallel_test import parallel_api_test

            parallel_api_test(env, num_cycles=subject.steps)
        else:
            subject.need_determinism()  # Gymnasium's checker takes it for granted.
            env_checker.check_env(env, skip_render_check=True, skip_close_check=True)


def _children() -> set[psutil.Process]:
    found = set()
    for child in psutil.Process().children(recursive=True):
        try:
            # Python's own resource tracker lasts as long as the program.
            if child.status() != psutil.STATUS_ZOMBIE and "resource_tracker" not in " ".join(child.cmdline()):
                found.add(child)
        except psutil.NoSuchProcess:
            continue
    return found


def _closes(closed: Any, before: set[psutil.Process]) -> None:
    closed.close()
    _, left = psutil.wait_procs(_children() - before, timeout=2)
    _require(not left, f"still running: {', '.join(f'{each.name()} ({each.pid})' for each in left)}")


def _renders(subject: _Subject) -> None:
    try:
        env = subject.make(render_mode="rgb_array") if subject.renders_by_option() else subject.make()
    except ConfigError as error:
        raise ConformanceError(f"the env does not take the option: {error}") from None
    with closing(env):
        if getattr(env, "render_mode", None) != "rgb_array" and not subject.renders_by_option():
            raise _NotApplicable("the function takes no render_mode")
        for _ in _play(env, _SEED, 2):
            frame = env.render()
            is_picture = isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.shape[2:] == (3,)
            _require(is_picture, f"render() returned {frame!r:.80}, not uint8 (H, W, 3)")


def _leaves_reserved_keys(subject: _Subject) -> None:
    with closing(subject.make(bare=True)) as env:
        if any(isinstance(layer, Wrapper) for layer in stack_of(env) if not isinstance(layer, DefaultSeed)):
            raise _NotApplicable("the function adds simdeck's wrappers, which set those keys")
        played = _play(env, _SEED, subject.steps // 4 + 1)
        used = {key for outcomes in played for outcome in outcomes.values() for key in outcome.info}
    _require(used.isdisjoint(NOT_FOR_ENVS), f"rename {', '.join(sorted(used & NOT_FOR_ENVS))}")


def _truncates(subject: _Subject) -> None:
    if not subject.takes("max_steps"):
        raise _NotApplicable("the env has no option max_steps")
    with closing(subject.make(bare=True, max_steps=_SHORT_LIMIT)) as env:
        played = [
            outcome for outcomes in _play(env, _SEED, 8 * _SHORT_LIMIT) for outcome in outcomes.values()
        ]
    _require(any(outcome.truncated for outcome in played), f"max_steps={_SHORT_LIMIT} never gave truncated")


_ON_ONE_ENV: dict[str, Callable[[_Subject, Any], None]] = {
    "observations lie in the declared space": _in_space,
    "rewards and observations are finite numbers": _finite,
    "observations are never overwritten": _not_overwritten,
    "a seed fixes this and later episodes": _repeats,
    "an action outside the space raises and changes nothing": _refuses_bad_actions,
    "reset's options choose the episode": _replays_choice,
    "Gymnasium's or PettingZoo's own checker passes": _passes_library_checker,
}
