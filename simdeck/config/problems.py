"""Validation that collects every problem, each with its file and line."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from simdeck.config.run_folders import was_stored
from simdeck.config.tree import Node
from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry.option_errors import Key, describe, dotted, idle_keys, wanting_text

Model = TypeVar("Model", bound=BaseModel)


class Problems:
    """Collects what is wrong with a config, so that one error can list it all."""

    def __init__(self) -> None:
        self._found: list[tuple[str, int, str]] = []

    def __len__(self) -> int:
        return len(self._found)

    def add(self, node: Node, key: Key, text: str) -> None:
        line = f"{node.origin}: {dotted(key)}: {text}" if key else f"{node.origin}: {text}"
        self._found.append((node.origin.source, node.origin.line or 0, line))

    @contextmanager
    def at(self, node: Node, key: Key) -> Iterator[None]:
        """Note a `ConfigError` from the block, and go on after it."""
        try:
            yield
        except ConfigError as error:
            self.add(node, key, str(error))

    def validate(self, model: type[Model], node: Node, key: Key = ()) -> Model | None:
        values = node.data()
        while True:
            try:
                return model.model_validate(values)
            except ValidationError as error:
                mended = [_respell(values, node, inner) for inner in wanting_text(error, values)]
                mended += [_drop_if_stored(values, node, inner) for inner in idle_keys(error, values)]
                if not any(mended):
                    for inner, text in describe(error, model, values):
                        self.add(node.nearest(inner), key + inner, text)
                    return None

    def check_call(self, target: Callable[..., Any], node: Node, key: Key, *, skip: int = 0) -> None:
        """Check undeclared options against a signature, less its first `skip` parameters."""
        try:
            parameters = list(inspect.signature(target).parameters.values())
        except (TypeError, ValueError):
            return
        open_ended = any(each.kind is each.VAR_KEYWORD for each in parameters)
        kinds = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        named = {each.name: each for each in parameters[skip:] if each.kind in kinds}
        for name, child in node.value.items():
            if name not in named and not open_ended:
                self.add(child, (*key, name), "unknown option" + did_you_mean(str(name), named))
        for name, parameter in named.items():
            if parameter.default is parameter.empty and name not in node.value:
                self.add(node, (*key, name), "this is required")

    def raise_any(self) -> None:
        if self._found:
            raise ConfigError("\n".join(line for *_, line in sorted(set(self._found))))


def _respell(values: Any, root: Node, key: Key) -> bool:
    """Give an option that wants text the text that was typed: `off` or `007`, not False or 7."""
    spelling = root.nearest(key).spelling
    if not key or not spelling or root.nearest(key).value is None:
        return False
    for part in key[:-1]:
        values = values[part]
    if isinstance(values[key[-1]], str):
        return False
    values[key[-1]] = spelling
    return True


def _drop_if_stored(values: Any, root: Node, key: Key) -> bool:
    """Leave out an option with no effect if a run folder has it. Its user can no longer change that."""
    for part in key[:-1]:
        values = values[part]
    if key[-1] not in values or not was_stored(root.nearest(key)):
        return False
    del values[key[-1]]
    return True
