"""A mapping from names to classes, filled on first use."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, TypeVar, overload

from simdeck.errors import ConfigError, UnknownNameError, did_you_mean
from simdeck.preset_files import preset_files
from simdeck.registry.imports import import_object
from simdeck.registry.records import Record

R = TypeVar("R", bound=Record)
Target = TypeVar("Target", bound=Callable[..., Any])


class Registry(Generic[R]):
    """Classes or factories by name.

    >>> shapes = Registry("shape", Record)
    >>> shapes.register("fraction", "fractions:Fraction")  # imported when it is first used
    >>> shapes.build({"type": "fraction", "numerator": 1, "denominator": 2})
    Fraction(1, 2)
    """

    def __init__(
        self, kind: str, record_type: type[R], *, builtin: str | None = None, plugins: str | None = None
    ) -> None:
        self.kind = kind
        self._record_type = record_type
        self._builtin = builtin
        self._plugins = plugins
        self._entries: dict[str, R | EntryPoint] | None = None
        self._clashes: dict[str, str] = {}
        self._lock = threading.RLock()

    @overload
    def register(
        self, name: str | None = None, *, force_overwrite: bool = False, **declared: Any
    ) -> Callable[[Target], Target]: ...

    @overload
    def register(
        self, name: str, target: R | str | Callable[..., Any], force_overwrite: bool = False, **declared: Any
    ) -> None: ...

    def register(
        self,
        name: str | None = None,
        target: R | str | Callable[..., Any] | None = None,
        force_overwrite: bool = False,
        **declared: Any,
    ) -> Callable[[Target], Target] | None:
        """Register a class, a factory, an import path or a record; with no target, return a decorator.

        `declared` fills the record's other fields, such as `options` and `policies`.
        """
        if name is not None and not isinstance(name, str):
            raise TypeError(f'register takes a name first, as in @register("my_{self.kind}"), not {name!r}')

        def decorate(decorated: Target) -> Target:
            self._add(name or decorated.__name__, self._as_record(decorated, declared), force_overwrite)
            return decorated

        if target is None:
            return decorate
        if name is None:
            raise TypeError("register needs a name when it is given a target")
        self._add(name, self._as_record(target, declared), force_overwrite)
        return None

    def get(self, name: str) -> Any:
        """The class or factory of that name."""
        return self.record(name).load()

    def build(self, spec: str | Mapping[str, Any], /, *arguments: Any, **options: Any) -> Any:
        """Call the entry named by `spec`, or by its `type` key if it is a mapping of options."""
        if isinstance(spec, str):
            return self.get(spec)(*arguments, **options)
        options = {**spec, **options}
        if "type" not in options:
            raise ConfigError(f"the mapping has no `type` to name the {self.kind}")
        return self.get(options.pop("type"))(*arguments, **options)

    def query(self) -> list[str]:
        """The registered names, sorted."""
        return sorted(self._known())

    def record(self, name: str) -> R:
        """What is declared under that name. Only a plugin's module is imported for it."""
        entries = self._known()
        if name not in entries:
            hint = did_you_mean(str(name), entries) or f"; choose from {', '.join(self.query())}"
            if self.kind == "env" and name in preset_files():
                hint = f"; that is a preset: give it to simdeck.make, or write `extends: {name}`"
            raise UnknownNameError(f"unknown {self.kind} {str(name)!r}{hint}")
        if name in self._clashes:
            raise ConfigError(self._clashes[name])
        entry = entries[name]
        if not isinstance(entry, EntryPoint):
            return entry
        loaded = entry.load()
        if entries[name] is entry:  # Otherwise the plugin's module registered it while loading.
            if inspect.ismodule(loaded):
                raise ConfigError(f"{_owner(entry)} did not register the {self.kind} {name!r}")
            entries[name] = self._as_record(loaded, {})
        return self.record(name)

    def records(self) -> dict[str, R | Exception]:
        """Every entry's record, or the error that loading it gave: a broken plugin hides no other."""
        found: dict[str, R | Exception] = {}
        for name in self.query():
            try:
                found[name] = self.record(name)
            except Exception as error:
                found[name] = error
        return found

    __getitem__ = get

    def __contains__(self, name: object) -> bool:
        return name in self._known()

    def __iter__(self) -> Iterator[str]:
        return iter(self.query())

    def __len__(self) -> int:
        return len(self._known())

    def _as_record(self, target: Any, declared: Mapping[str, Any]) -> R:
        if isinstance(target, self._record_type):
            if declared:
                raise TypeError(f"put {', '.join(declared)} in the record itself")
            return target
        if not isinstance(target, str) and not callable(target):
            raise TypeError(f"register a class, a factory or an import path, not {target!r}")
        summary = "" if isinstance(target, str) else (target.__doc__ or "").strip().partition("\n")[0]
        return self._record_type(target=target, **{"summary": summary, **declared})

    def _add(self, name: str, record: R, force_overwrite: bool) -> None:
        entries = self._known()
        taken = entries.get(name)
        own_plugin = isinstance(taken, EntryPoint) and _package(taken.value) == _package(_owner(record))
        if taken is not None and not force_overwrite and not own_plugin:
            raise ConfigError(f"{self._clash(name, taken, record)}; pass force_overwrite=True to replace it")
        entries[name] = record
        self._clashes.pop(name, None)

    def _known(self) -> dict[str, R | EntryPoint]:
        with self._lock:
            if self._entries is None:
                entries = dict(import_object(self._builtin)()) if self._builtin else {}
                plugins = entry_points(group=self._plugins) if self._plugins else ()
                for plugin in plugins:
                    # Raised when the name is used, so that one bad plugin does not stop the others.
                    if (taken := entries.setdefault(plugin.name, plugin)) is not plugin:
                        self._clashes[plugin.name] = self._clash(plugin.name, taken, plugin)
                self._entries = entries
            return self._entries

    def _clash(self, name: str, first: Record | EntryPoint, second: Record | EntryPoint) -> str:
        return f"the {self.kind} {name!r} is registered by both {_owner(first)} and {_owner(second)}"


def _owner(entry: Record | EntryPoint) -> str:
    if isinstance(entry, EntryPoint):
        return f"the plugin {entry.value}"
    if isinstance(entry.target, str):
        return entry.target
    name = getattr(entry.target, "__qualname__", type(entry.target).__qualname__)
    return f"{getattr(entry.target, '__module__', '?')}:{name}"


def _package(import_path: str) -> str:
    return import_path.partition(":")[0].partition(".")[0]
