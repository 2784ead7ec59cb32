"""A run folder's `sources.json`, and its copies of the user's Python files."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from simdeck.config.named_files import digest, located, named_paths, with_paths
from simdeck.config.tree import Node
from simdeck.stored import Format

SOURCES = "sources.json"
CODE = "code"
FORMAT = Format("the sources of a run")


class Sources(BaseModel):
    """What made a run, beside its config. Each entry is under the config's key that names it."""

    format: int = FORMAT.number
    files: dict[str, str]
    """The SHA-256 of each file."""
    variables: dict[str, str]
    """A salted hash of the environment variables' values."""
    salt: str


def read_sources(folder: Path) -> Sources | None:
    """None for a folder of a release that recorded none."""
    path = folder / SOURCES
    return FORMAT.read(path, Sources.model_validate) if path.exists() else None


def copy_of(folder: Path, name: str, file_digest: str) -> Path:
    """Where a run folder keeps its copy of a file."""
    return folder.absolute() / CODE / file_digest[:8] / name


def outdated_originals(root: Node, folder: Path, sources: Sources) -> Iterator[tuple[str, Path]]:
    """Each Python file of a run's config that is gone or has changed, with the folder's copy of it."""
    for label, text in named_paths(root):
        if label in sources.files and digest(located(text)) != sources.files[label]:
            copies = copy_of(folder, "", sources.files[label]).glob("*.py")
            yield from ((text, copy) for copy in sorted(copies)[:1])


def with_copies(root: Node, folder: Path, sources: Sources) -> Node:
    """A run's config that runs the code that the run had."""
    return with_paths(root, {text: str(copy) for text, copy in outdated_originals(root, folder, sources)})
