"""A config packed for another process, with the user's own classes and functions that it names."""

import contextlib
import pickle
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle

from simdeck.config import Config, load_config
from simdeck.registry import ENV_REGISTRY, POLICY_REGISTRY, WRAPPER_REGISTRY, Record, Registry
from simdeck.registry.imports import import_source
from simdeck.workers import pickling

_REGISTRIES: dict[str, Registry[Any]] = {
    each.kind: each for each in (ENV_REGISTRY, POLICY_REGISTRY, WRAPPER_REGISTRY)
}
_SECTIONS = ("format", "imports", "seed", "env", "wrappers")


@dataclass(frozen=True)
class Recipe:
    """A pickled config. Calling it gives the config again, so that what goes wrong is that env's error."""

    sections: bytes
    records: dict[tuple[str, str], bytes]
    """What the program registered itself, which a worker's imports might not."""
    main_objects: bytes
    """What import paths such as `__main__:reward` name, by name."""

    @classmethod
    def of(cls, config: Config, *more_sections: str) -> Self:
        data = config.to_dict()
        sections = {name: data[name] for name in (*_SECTIONS, *more_sections)}
        main = vars(sys.modules["__main__"])
        main_objects = pickling.dumps({name: main[name] for name in _main_names(sections) if name in main})
        if config.runtime.python != "current":  # Pickled code belongs to one version of Python.
            return cls(pickling.dumps(sections), {}, main_objects)
        names = [("env", config.env.type), *(("wrapper", each.type) for each in config.wrappers)]
        if "run" in sections:
            policy: Any = config.run.policy
            names += [
                ("policy", each) for each in (policy.values() if isinstance(policy, dict) else [policy])
            ]
        records = {}
        for kind, name in names:
            if name in _REGISTRIES[kind] and not _is_built_in(record := _REGISTRIES[kind].record(name)):
                with contextlib.suppress(pickle.PicklingError, TypeError):  # `imports` may yet provide it.
                    records[kind, name] = cloudpickle.dumps(record)
        return cls(cloudpickle.dumps(sections), records, main_objects)

    def __call__(self) -> Config:
        sections = pickling.loads(self.sections)
        vars(sys.modules["__main__"]).update(pickling.loads(self.main_objects))
        for source in sections["imports"]:
            import_source(source)
        for (kind, name), record in self.records.items():
            registry = _REGISTRIES[kind]
            if name not in registry or _is_built_in(registry.record(name)):
                registry.register(name, pickling.loads(record), force_overwrite=True)
        return load_config(sections)


def _main_names(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _main_names(each)
    elif isinstance(value, str) and (found := re.match(r"__main__[:.](\w+)", value)):
        yield found[1]


def _is_built_in(record: Record) -> bool:
    target = record.target
    return (target if isinstance(target, str) else getattr(target, "__module__", "")).startswith("simdeck.")
