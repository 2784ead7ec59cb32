"""pydantic's errors, put in the words and keys of the config's author."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from simdeck.errors import did_you_mean

Key = tuple[str | int, ...]


class IdleOptionError(ValueError):
    """An option was set that the other options leave with no effect."""

    def __init__(self, name: str, when: str) -> None:
        super().__init__(f"{name} would have no effect {when}")
        self.name = name


def idle_keys(error: ValidationError, values: Any) -> list[Key]:
    """The keys of `values` that were refused for having no effect."""
    causes = ((details, details.get("ctx", {}).get("error")) for details in error.errors())
    return [
        (*_key_in(values, details), cause.name)
        for details, cause in causes
        if isinstance(cause, IdleOptionError)
    ]


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


def describe(error: ValidationError, model: type[BaseModel], values: Any) -> list[tuple[Key, str]]:
    """One problem for each key of `values` that is at fault."""
    found: dict[Key, list[ErrorDetails]] = {}
    for details in error.errors():
        found.setdefault(_key_in(values, details), []).append(details)
    # Each member of a union complains. The one that got deepest is the one that the author meant.
    outer = {key[:length] for key in found for length in range(1, len(key))}
    return [(key, _text(key, group, model)) for key, group in found.items() if key not in outer]


def wanting_text(error: ValidationError, values: Any) -> set[Key]:
    """The keys whose values were refused where text might have been taken."""
    kinds = ("string_type", "literal_error", "path_type")
    return {_key_in(values, details) for details in error.errors() if details["type"] in kinds}


def _key_in(values: Any, details: ErrorDetails) -> Key:
    """The error's location, without the labels that pydantic adds for the members of a union."""
    key: list[str | int] = []
    for part in details["loc"]:
        in_mapping = isinstance(values, Mapping) and part in values
        in_list = isinstance(values, list | tuple) and isinstance(part, int) and part < len(values)
        if in_mapping or in_list:
            key.append(part)
            values = values[part]
    if details["type"] == "missing":
        key.append(details["loc"][-1])
    return tuple(key)


def _text(key: Key, group: Sequence[ErrorDetails], model: type[BaseModel]) -> str:
    for details in group:
        if details["type"] == "value_error":
            return str(details["ctx"]["error"])
    first = group[0]
    if first["type"] == "missing":
        return "this is required"
    if first["type"] == "extra_forbidden":
        models = _models_at(model, key[:-1])
        reasons = {name: why for each in models for name, why in getattr(each, "refused", {}).items()}
        if key[-1] in reasons:
            return str(reasons[key[-1]])
        return "unknown option" + did_you_mean(
            str(key[-1]), [name for each in models for name in each.model_fields]
        )
    wanted = " or ".join(dict.fromkeys(map(_wanted, group)))
    return f"{wanted}, not {reprlib.repr(_plain(first['input']))}".replace(" or should be", " or")


def _wanted(details: ErrorDetails) -> str:
    if details["type"] in ("model_type", "dict_type"):
        return "should be a mapping"
    if details["type"] in ("tuple_type", "list_type"):
        return "should be a list"
    text = details["msg"].removeprefix("Input ").split(", unable to")[0].split(", got a")[0]
    return text[0].lower() + text[1:]


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, str) else value


def _models_at(model: type[BaseModel], key: Key) -> list[type[BaseModel]]:
    models = [model]
    for part in key:
        fields = [each.model_fields[part] for each in models if part in each.model_fields]
        if fields:  # Otherwise it is a list's index or a mapping's key.
            models = [inner for field in fields for inner in models_in(field.annotation)]
    return models


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a type mentions, as in `list[Actor] | None`."""
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
