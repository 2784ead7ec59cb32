"""Reaches the attributes and methods of some of a vector env's envs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from simdeck.vector.stepper import Stepper


class Selection:
    """Some envs of a vector env.

    Each method returns a tuple with an entry for each of them, in their order.
    """

    def __init__(self, stepper: Stepper, envs: Sequence[int]) -> None:
        self._stepper = stepper
        self._envs = envs

    def call(self, name: str, /, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Each env's result of a method, or its value of an attribute."""
        return self._ask("call", name, arguments, keywords)

    def look_up(self, name: str) -> tuple[Any, ...]:
        """Each env's value of an attribute. A method is not called: it comes as a function that calls it."""
        return tuple(
            partial(self._call_one, env, name) if is_method else value
            for env, (is_method, value) in zip(self._envs, self._ask("look_up", name), strict=True)
        )

    def has_attr(self, name: str) -> tuple[bool, ...]:
        """Whether each env, or one of its wrappers, has the attribute."""
        return self._ask("has_attr", name)

    def is_wrapped(self, wrapper: type) -> tuple[bool, ...]:
        """Whether each env has a wrapper of that class."""
        return self._ask("is_wrapped", wrapper)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute. A list or tuple has a value for each env, and anything else is given to all."""
        values = values if isinstance(values, list | tuple) else [values] * len(self._envs)
        if len(values) != len(self._envs):
            raise ValueError(f"there are {len(self._envs)} envs, but {len(values)} values for {name}")
        with self._sharing_statistics():
            self._stepper.pool.set_attr(name, dict(zip(self._envs, values, strict=True)))

    def _call_one(self, env: int, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return Selection(self._stepper, [env]).call(name, *arguments, **keywords)[0]

    def _ask(self, method: str, *arguments: Any) -> tuple[Any, ...]:
        with self._sharing_statistics():
            return tuple(self._stepper.pool.ask([(env, method, arguments) for env in self._envs]))

    @contextmanager
    def _sharing_statistics(self) -> Iterator[None]:
        """The envs are asked with the vector env's latest statistics, and what they load becomes its own."""
        pool, statistics = self._stepper.pool, self._stepper.statistics
        if statistics is None or not self._stepper.normalizes or not self._envs:
            yield
            return
        pool.ask([(env, "follow_shared", (statistics.current,)) for env in self._envs])
        yield
        statistics.current = statistics.current | pool.ask([(self._envs[0], "shared_moments", ())])[0]
