"""Finding and reading a town's OpenDRIVE file."""

from pathlib import Path
from xml.etree import ElementTree

from simdeck.envs.carla.opendrive import demo_town
from simdeck.envs.carla.opendrive.repair import prepare
from simdeck.errors import ConfigError
from simdeck.stored import MIB, read_limited

SUFFIXES = (".xodr", ".xodr.gz")
UNREADABLE = "cannot be read as OpenDRIVE"
MAX_BYTES = 128 * MIB


def find_town_file(maps_dir: Path | None, name: str) -> Path | None:
    files = [maps_dir / f"{name}{suffix}" for suffix in SUFFIXES] if maps_dir else []
    return next((file for file in files if file.is_file()), None)


def read_xml(path: Path, max_bytes: int) -> ElementTree.Element:
    """A file's root element, in the encoding that it declares and with no namespaces in its tags."""
    try:
        root = ElementTree.fromstring(read_limited(path, max_bytes, gzipped=path.suffix == ".gz"))
    except (ElementTree.ParseError, LookupError) as error:
        raise ConfigError(f"{path}: cannot be read as XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def read_town_file(path: Path) -> ElementTree.Element:
    """Raises `ConfigError` if the file is not XML, or is over `MAX_BYTES` once unpacked."""
    return read_xml(path, MAX_BYTES)


def town_text(maps_dir: Path | None, name: str) -> str | None:
    """The OpenDRIVE to send to a server that lacks the town; None if there is none."""
    file = find_town_file(maps_dir, name)
    if file is None:
        return demo_town.opendrive() if name == demo_town.NAME else None
    document = read_town_file(file)
    try:
        return prepare(document)
    except ValueError as error:
        raise ConfigError(f"{file} {UNREADABLE}: {error}") from None
