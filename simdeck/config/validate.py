"""A merged tree to a `Config`, with every problem reported at once."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from simdeck.config.model import Config, Sections, Spec, is_import_path
from simdeck.config.policy_check import check_policy
from simdeck.config.problems import Problems
from simdeck.config.references import find_references
from simdeck.config.tree import Node, plain
from simdeck.config.variables import expand_variables
from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry import ENV_REGISTRY, WRAPPER_REGISTRY, Record, Registry
from simdeck.registry.imports import import_source
from simdeck.registry.option_errors import Key
from simdeck.registry.options import absolute_import_path

_MAX_WRAPPERS = 100
_SECTION_NAMES = ("env", "wrappers", *Sections.model_fields)


def validate(written: Node) -> Config:
    """Expand the tree's variables, run its `imports`, and check every section and option."""
    root = expand_variables(written)
    problems = Problems()
    known = {}
    for name, node in root.value.items():
        if name not in _SECTION_NAMES:
            problems.add(
                node, (name,), "unknown section" + did_you_mean(str(name), ("extends", *_SECTION_NAMES))
            )
        elif name in Sections.model_fields:
            known[name] = node
    sections = problems.validate(Sections, root.holding(known))
    entries = _Entries(problems, root)
    entries.run_imports()
    env, wrappers = entries.env(), entries.wrappers()
    if env and entries.registries_complete:
        check_policy(root, env, problems)
    problems.raise_any()
    assert sections is not None
    assert env is not None
    config = Config(
        imports=tuple(sections.imports),
        seed=sections.seed,
        env=env,
        wrappers=wrappers,
        runtime=sections.runtime,
        vector=sections.vector,
        run=sections.run,
        train=sections.train,
    )
    return replace(config, references=tuple(find_references(written, root, config.to_dict())))


class _Entries:
    """Validates the parts of a config that name registry entries."""

    def __init__(self, problems: Problems, root: Node) -> None:
        self._problems = problems
        self._root = root
        python = root.nearest(("runtime", "python")).value
        # Another Python may have modules that this one lacks. It checks them when it starts.
        self._hosted = isinstance(python, str) and python != "current"
        self.registries_complete = True

    def run_imports(self) -> None:
        imports = self._root.child("imports")
        if imports is None:
            return
        only_imports = Problems().validate(Sections, self._root.holding({"imports": imports}))
        for index, source in enumerate(only_imports.imports if only_imports else ()):
            try:
                import_source(source)
            except (ConfigError, ImportError, SyntaxError) as error:
                self.registries_complete = False
                if not self._hosted or (source.endswith(".py") and not Path(source).is_file()):
                    self._problems.add(imports.nearest((index,)), ("imports", index), str(error))

    def env(self) -> Spec | None:
        node = self._root.child("env")
        name = node.child("type") if node else None
        if node is None or name is None or not isinstance(name.value, str):
            text = f"should name the env; choose from {', '.join(ENV_REGISTRY)}"
            self._problems.add(name or node or self._root, ("env", "type"), text)
            return None
        options = node.holding({key: child for key, child in node.value.items() if key != "type"})
        found_before = len(self._problems)
        spec = self._spec(ENV_REGISTRY, name, options, ("env", "type"), ("env",), skip=0)
        if spec and spec.type in ENV_REGISTRY and len(self._problems) == found_before:
            with self._problems.at(node.nearest(("engine",)), ("env", "engine")):
                ENV_REGISTRY.record(spec.type).engine(spec.options)
        return spec

    def wrappers(self) -> tuple[Spec, ...]:
        stack = self._root.child("wrappers")
        if stack is None or stack.value is None:
            return ()
        if not isinstance(stack.value, list):
            self._problems.add(stack, ("wrappers",), "should be a list, with `- ` before each wrapper")
            return ()
        if len(stack.value) > _MAX_WRAPPERS:
            self._problems.add(
                stack, ("wrappers",), f"has {len(stack.value):,}, and the limit is {_MAX_WRAPPERS}"
            )
            return ()
        specs = [self._wrapper(index, entry) for index, entry in enumerate(stack.value)]
        return tuple(spec for spec in specs if spec)

    def _wrapper(self, index: int, entry: Node) -> Spec | None:
        if not isinstance(entry.value, dict) or len(entry.value) != 1:
            text = "should be a name, or one name with its options indented under it"
            self._problems.add(entry, ("wrappers", index), text)
            return None
        ((name, options),) = entry.value.items()
        if not isinstance(options.value, dict):
            text = f"should be a mapping of options, not {plain(options.data())!r}"
            self._problems.add(options, ("wrappers", name), text)
            return None
        name_node = entry.holding(name if isinstance(name, str) else str(name))
        return self._spec(
            WRAPPER_REGISTRY, name_node, options, ("wrappers", index), ("wrappers", name), skip=1
        )

    def _spec(
        self, registry: Registry[Any], name: Node, options: Node, name_key: Key, key: Key, *, skip: int
    ) -> Spec | None:
        """`skip` counts the arguments that come before the options."""
        type_name = str(name.value)
        with self._problems.at(name, name_key):
            if type_name not in registry and is_import_path(type_name):
                record = Record(target=(type_name := str(absolute_import_path(name.value))))
            elif type_name not in registry and not self.registries_complete:
                return Spec(type_name, options.data(located=False))
            else:
                record = registry.record(type_name)
            if record.options:
                valid = self._problems.validate(record.options, options, key)
                return Spec(type_name, plain(valid.model_dump()) if valid else {})
            if not self._hosted:
                self._problems.check_call(record.load(), options, key, skip=skip)
            return Spec(type_name, options.data(located=False))
        return None
