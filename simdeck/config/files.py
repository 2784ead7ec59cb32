"""YAML files other than configs, read and written by the same rules."""

import io
from pathlib import Path
from typing import IO, Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import RepresenterError, SafeRepresenter

from simdeck.config.problems import Model, Problems
from simdeck.config.reader import SWITCH_WORDS, read_file
from simdeck.config.references import Quoted
from simdeck.config.tree import plain
from simdeck.errors import ConfigError


def read_data(path: Path) -> Any:
    """A YAML or JSON file as plain data."""
    return plain(read_file(path).data())


def load_file(path: Path, model: type[Model]) -> Model:
    """A YAML or JSON file, validated. Every problem is reported with its line."""
    problems = Problems()
    root = read_file(path)
    loaded = problems.validate(model, root.holding({}) if root.is_blank else root)
    problems.raise_any()
    assert loaded is not None
    return loaded


class _Representer(SafeRepresenter):
    """Writes YAML with no anchors, and quotes text that would read as a boolean."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        style = "'" if text.lower() in SWITCH_WORDS else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    def represent_quoted(self, quoted: Quoted) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:str", quoted.text, style='"')


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(Quoted, _Representer.represent_quoted)


def write_yaml(data: Any, target: Path | IO[str], *, inline: bool = False) -> None:
    """Write data so that reading it gives the same data."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.default_flow_style = inline
    yaml.width = 1 << 20
    try:
        yaml.dump(plain(data), target)
    except RepresenterError as error:
        raise ConfigError(f"the config holds an object that YAML cannot store: {error}") from None


def inline_yaml(value: Any) -> str:
    """A value on one line, as an override would give it."""
    text = io.StringIO()
    # Alone, a scalar would end with a document marker; in a list, a mapping of one key loses its braces.
    in_list = not isinstance(value, dict)
    write_yaml([value] if in_list else value, text, inline=True)
    return text.getvalue().strip()[1:-1] if in_list else text.getvalue().strip()
