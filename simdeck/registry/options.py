"""Options are declared once, as a typed class whose fields have docstrings."""

from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from simdeck.errors import ConfigError
from simdeck.registry.imports import split_import_path
from simdeck.registry.option_errors import IdleOptionError, describe, dotted
from simdeck.registry.spellings import Spellings, respelled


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
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    """For some refused keys, the values that only ask for what happens anyway. Those are taken."""
    spellings: ClassVar[Spellings] = {}
    """Keys of other tools that have an exact equivalent here, each with that option's name."""

    @classmethod
    def parse(cls, options: "Options | Mapping[str, Any] | None" = None, /, **keywords: Any) -> Self:
        """Validate a mapping, keywords or both. One `ConfigError` lists all that is wrong."""
        if isinstance(options, cls) and not keywords:
            return options
        given = options.model_dump(exclude_unset=True) if isinstance(options, Options) else options
        try:
            values = respelled(given or {}, cls.spellings) | respelled(keywords, cls.spellings)
            return cls.model_validate(values)
        except ValidationError as error:
            problems = describe(error, cls, values)
        except ValueError as error:
            problems = [((), str(error))]
        raise ConfigError("\n".join(f"{dotted(key)}: {text}" if key else text for key, text in problems))

    def idle_options(self) -> Mapping[str, str]:
        """The options that the others leave with no effect, each with when, as in "without videos".

        Any of them that differs from its default is refused.
        """
        return {}

    def changed(self, *names: str) -> dict[str, Any]:
        """Those of these options that differ from their defaults, with their values."""
        fields = type(self).model_fields
        return {
            name: getattr(self, name)
            for name in names
            if getattr(self, name) != fields[name].get_default(call_default_factory=True)
        }

    @model_validator(mode="before")
    @classmethod
    def _take_other_tools_keys(cls, values: Any) -> Any:
        if not (isinstance(values, Mapping) and (cls.spellings or cls.harmless)):
            return values
        return {
            key: value
            for key, value in respelled(values, cls.spellings).items()
            if key not in cls.refused or value not in cls.harmless.get(key, ())
        }

    @model_validator(mode="after")
    def _refuse_idle_options(self) -> Self:
        idle = self.idle_options()
        for name in self.changed(*idle):
            raise IdleOptionError(name, idle[name])
        return self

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

    def reward_name(self) -> str | None:
        """What a summary calls the reward; None if the env does not say."""
        return None

    def mends_off(self) -> list[str]:
        """The options that bring a bug of the simulator back, and are set to do so."""
        return []

    def generated_maps(self) -> range:
        """The seeds of the maps that episodes are drawn from; empty if the env generates none."""
        return range(0)

    def with_maps(self, seeds: range) -> dict[str, Any]:
        """The options that make these the `generated_maps`."""
        return {}

    def weighted(self, reward: str, *weights: str) -> str:
        """A reward's name, with those of its weights that differ from the defaults."""
        changes = [f"{name}={value}" for name, value in self.changed(*weights).items()]
        return f"{reward} with {', '.join(changes)}" if changes else reward
