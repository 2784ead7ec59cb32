"""A config on its way to another process."""

import contextlib
import pickle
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
    """It stays pickled until the env is built, so that what goes wrong is that env's error."""

    sections: bytes
    records: dict[tuple[str, str], bytes]
    """What the program registered itself, which a worker's imports might not."""

    @classmethod
    def of(cls, config: Config, *more_sections: str) -> Self:
        data = config.to_dict()
        sections = {name: data[name] for name in (*_SECTIONS, *more_sections)}
        if config.runtime.python != "current":  # Pickled code belongs to one version of Python.
            return cls(pickling.dumps(sections), {})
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
        return cls(cloudpickle.dumps(sections), records)

    def __call__(self) -> Config:
        sections = pickling.loads(self.sections)
        for source in sections["imports"]:
            import_source(source)
        for (kind, name), record in self.records.items():
            registry = _REGISTRIES[kind]
            if name not in registry or _is_built_in(registry.record(name)):
                registry.register(name, pickling.loads(record), force_overwrite=True)
        return load_config(sections)


def _is_built_in(record: Record) -> bool:
    target = record.target
    return (target if isinstance(target, str) else getattr(target, "__module__", "")).startswith("simdeck.")
