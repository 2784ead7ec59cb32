"""Options are declared once, as a typed class whose fields have docstrings."""

from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo, field_validator

from simdeck.errors import ConfigError
from simdeck.registry.imports import split_import_path
from simdeck.registry.option_errors import describe, dotted


class FileText(str):
    """Text read from a config file. It knows the file's folder, which relative paths start from."""

    folder: Path


def absolute_path(value: Any) -> Any:
    """A path as its author meant it: from the config file that holds it, or else from here."""
    if not isinstance(value, str | Path):
        return value
    folder = value.folder if isinstance(value, FileText) else Path()
    return (folder / Path(value).expanduser()).resolve()


def absolute_import_path(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    source, name = split_import_path(value)
    if not source.endswith(".py"):
        return value
    folder = value.folder if isinstance(value, FileText) else Path()
    return f"{absolute_path(folder / Path(source).expanduser())}:{name}"


RUNS_CODE = "runs code"
"""Marks an option whose value is run, as in `Annotated[FilePath, RUNS_CODE]`, for `simdeck audit`."""

FilePath = Annotated[Path, BeforeValidator(absolute_path)]
"""A file or folder. A relative one in a config file starts from that file."""

ImportPath = Annotated[str, BeforeValidator(absolute_import_path), RUNS_CODE]
"""`package.module:name` or `file.py:name`."""


class Options(BaseModel):
    """The options of an env, wrapper or policy. Validation, `show`, the schema and the docs read them.

    `model_dump()` of valid options must be valid again, and equal: run folders and workers rely on it.

    >>> class MazeOptions(Options):
    ...     size: int = 8
    ...     "Cells along each side."
    >>> MazeOptions.parse({"size": 4}).size
    4
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    refused: ClassVar[Mapping[str, str]] = {}
    """Keys that users bring from other tools, each with why it is not taken or what replaces it."""

    @classmethod
    def parse(cls, options: "Options | Mapping[str, Any] | None" = None, /, **keywords: Any) -> Self:
        """Validate a mapping, keywords or both. One `ConfigError` lists all that is wrong."""
        if isinstance(options, cls) and not keywords:
            return options
        given = options.model_dump(exclude_unset=True) if isinstance(options, Options) else options
        values = {**(given or {}), **keywords}
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = describe(error, cls, values)
        raise ConfigError("\n".join(f"{dotted(key)}: {text}" if key else text for key, text in problems))

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields.get(info.field_name or "")
        if field is None:
            return value
        if isinstance(value, bool) and _only_numbers(field.annotation):  # pydantic would read it as 1.
            raise ValueError(f"should be a number, not {str(value).lower()}")
        if value is None and type(None) not in get_args(field.annotation):
            default = field.get_default(call_default_factory=True, validated_data=info.data)
            if isinstance(default, BaseModel | dict | list | tuple):  # An empty section.
                return default
        return value


def _only_numbers(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        return _only_numbers(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return all(each is type(None) or _only_numbers(each) for each in get_args(annotation))
    return annotation in (int, float)


class EnvOptions(Options):
    """What every backend's options have."""

    render_mode: Literal["rgb_array"] | None = None
    """With `rgb_array`, `render()` returns a colour picture."""
