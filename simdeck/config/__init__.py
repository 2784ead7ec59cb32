"""Read, extend, merge, override and validate configs, with errors that name the file and line."""

from simdeck.config.files import load_file, read_data, write_yaml
from simdeck.config.load import Overrides, Resolution, Source, load_config, resolve
from simdeck.config.model import Config, Spec

__all__ = [
    "Config",
    "Overrides",
    "Resolution",
    "Source",
    "Spec",
    "load_config",
    "load_file",
    "read_data",
    "resolve",
    "write_yaml",
]
