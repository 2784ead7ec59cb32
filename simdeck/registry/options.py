"""Options are declared once, as a typed class whose fields have docstrings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, field_validator

from simdeck.errors import ConfigError
from simdeck.registry.imports import split_import_path
from simdeck.registry.problems import describe, dotted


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


FilePath = Annotated[Path, BeforeValidator(absolute_path)]
"""A file or folder. A relative one in a config file starts from that file."""

ImportPath = Annotated[str, BeforeValidator(absolute_import_path)]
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
    def _refuse_switch_for_number(cls, value: Any, field: Any) -> Any:
        # pydantic would read `episodes: true` as 1.
        if isinstance(value, bool) and cls.model_fields[field.field_name].annotation in _NUMBERS:
            raise ValueError(f"should be a number, not {str(value).lower()}")
        return value


_NUMBERS = (int, float, int | None, float | None)


class EnvOptions(Options):
    """What every backend's options have."""

    render_mode: Literal["rgb_array"] | None = None
    """With `rgb_array`, `render()` returns a colour picture."""
