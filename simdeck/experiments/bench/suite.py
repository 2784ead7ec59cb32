"""A suite file, and the cells that it crosses its configs, policies and matrix into."""

import hashlib
import itertools
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from simdeck.config import Overrides
from simdeck.config.files import inline_yaml
from simdeck.config.load import merged
from simdeck.config.merge import without_presets_training
from simdeck.config.model import FORMAT, FormatNumber
from simdeck.config.named_files import digests, named_files
from simdeck.config.overrides import apply_parsed, parse_overrides
from simdeck.config.problems import Problems
from simdeck.config.reader import read_file
from simdeck.config.run import AgentName
from simdeck.config.shorthand import without_asides
from simdeck.config.tree import REPLACE, Node, Origin, from_data
from simdeck.config.variables import expand_variables
from simdeck.config.vector import RayOptions
from simdeck.errors import ConfigError, did_you_mean
from simdeck.preset_files import SUITES, preset_file, preset_files
from simdeck.registry import Options

DEFAULT_SUITE = "quick"
MAX_CELLS = 10_000
TRAINED = "trained"
"""In a sweep's `policies`, the agent that the cell has trained."""
_KEYS_FOR_CONFIGS = ("configs", "policies", "matrix", "overrides")
# These change how a baseline is judged. Any other axis under `train` would only repeat it.
_TRAIN_KEYS_OF_BASELINES = ("train.eval.overrides", "train.opponents")

Change = tuple[str, Node]


class SuiteOptions(Options):
    """The keys of a suite file."""

    format: FormatNumber = FORMAT
    """The version of the suite format."""
    name: str | None = None
    """The report's title. By default, the file's name."""
    configs: Annotated[list[str] | dict[str, Any], Field(min_length=1)]
    """Presets or paths; or a mapping from a name to one of those, or to a config written in place."""
    train: bool = False
    """Make it a sweep: train every cell with every seed, and then measure each agent."""
    policies: list[str | dict[AgentName, str | dict[str, Any] | None]] = []
    """Each is a name, one name with its options, or a name for each agent. By default, `run.policy`."""
    seeds: list[NonNegativeInt] = []
    """A cell pools the episodes of these seeds. By default, each config's own."""
    episodes: PositiveInt | None = None
    """Episodes for each seed. By default, each config's own `run.episodes`."""
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys, each with a list of values. Every combination is a cell."""
    overrides: list[str] = []
    """Applied to every config, before the matrix."""
    timeout_s: PositiveFloat = 3600.0
    """A cell that takes longer to measure fails. Training has no limit."""
    parallel: PositiveInt | None = None
    """How many trainings or cells run at once here. By default 1; in a sweep, as many as the cores allow."""
    ray: RayOptions | None = None
    """Run the cells side by side on this cluster, each with this share of it."""

    @field_validator("policies")
    @classmethod
    def _one_name_each(cls, policies: list[Any]) -> list[Any]:
        if any(isinstance(each, dict) and len(each) != 1 and not _names_agents(each) for each in policies):
            raise ValueError(
                "each should be a name, one name with its options indented under it, or a name for each agent"
            )
        return policies

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds has one twice, which would count its episodes twice")
        if "seed" in self.matrix and self.seeds:
            raise ValueError("seed is in the matrix, so leave out seeds")
        if not self.train and (key := next(filter(_is_about_training, self.matrix), None)):
            raise ValueError(f"the matrix varies {key}, but nothing is trained; add `train: true`")
        if self.train and "run.policy" in self.matrix:
            raise ValueError("a sweep plays the agents that it trains; list any others under policies")
        if self.ray and self.parallel:
            raise ValueError("parallel is for this machine; on Ray, ray.num_cpus sets how many run at once")
        sizes = [len(self.configs), len(self.policies) or 1, *map(len, self.matrix.values())]
        if math.prod(sizes) > MAX_CELLS:
            raise ValueError(f"the suite has {math.prod(sizes):,} cells, and the limit is {MAX_CELLS:,}")
        return self


@dataclass(frozen=True)
class Cell:
    """One config with one policy at one point of the matrix."""

    config: str
    policy: str
    matrix: dict[str, str]
    seeds: tuple[int, ...]
    tree: Node | str
    """The merged config, which only the cell's own process validates; or why it cannot be merged."""
    contestant: Node | None = None
    """In a sweep, the cell's entry of `policies`. It is kept out of `tree`, which is what is trained."""

    @property
    def name(self) -> str:
        return " / ".join(
            [self.config, self.policy, *(f"{key}={value}" for key, value in self.matrix.items())]
        )

    @cached_property
    def expanded(self) -> Node | None:
        """The tree with the values of its environment variables, or None if it cannot be had."""
        with suppress(ConfigError):  # The cell's own process reports it.
            return expand_variables(self.tree) if isinstance(self.tree, Node) else None
        return None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that was written for this cell, apart from comments and layout."""
        if isinstance(self.tree, str):
            return _digest((self.name, self.seeds, self.tree))
        tree = self.expanded or self.tree
        used = tree if self.contestant else without_presets_training(tree)
        return _digest((self.name, self.seeds, inline_yaml(used.data())))

    @cached_property
    def files(self) -> dict[str, Path]:
        """The files that the cell names, by the keys that name them."""
        tree = self.expanded
        if isinstance(self.tree, Node) and self.contestant:
            with suppress(ConfigError):  # The cell's own process reports it.
                tree = expand_variables(apply_parsed(self.tree, policy_changes(self.contestant)))
        return named_files(tree) if tree else {}

    @cached_property
    def task(self) -> str:
        """A hash of what was written for the env, its wrappers, and the env of a sweep's evaluations."""
        if self.expanded is None:
            return ""
        parts = [self.expanded.child("env"), self.expanded.child("wrappers")]
        if self.contestant:
            parts.append(self.expanded.nearest(("train", "eval")).child("overrides"))
        return _digest(inline_yaml([part and part.data() for part in parts]))

    @property
    def trains(self) -> bool:
        return self.contestant is not None and _has_trained(self.contestant)

    @cached_property
    def training(self) -> str:
        """The folder name of this cell's trainings. Cells that differ only in how they play share it."""
        assert isinstance(self.tree, Node)
        trained = {
            name: each
            for name, each in (self.expanded or self.tree).data().items()
            if name not in ("run", "seed")
        }
        axes = [
            (key, value) for key, value in self.matrix.items() if key.split(".")[0] not in ("run", "seed")
        ]
        words = [self.config, *(f"{key.rpartition('.')[2]}-{value}" for key, value in axes)]
        label = re.sub(r"[^A-Za-z0-9_.-]+", "_", "-".join(words)).strip("_.-")[-80:]
        files = digests({key: path for key, path in self.files.items() if not key.startswith("run.")})
        hashed = _digest(inline_yaml(trained) + "".join(files.values()))
        return f"{label or 'config'}-{hashed[:8]}"


@dataclass(frozen=True)
class Suite:
    """A loaded suite: its cells, and how they are run."""

    name: str
    cells: tuple[Cell, ...]
    timeout_s: float
    ray: RayOptions | None
    train: bool = False
    parallel: int | None = None


def load_suite(source: str | os.PathLike[str] = DEFAULT_SUITE, overrides: Overrides = None) -> Suite:
    """Read a suite from its name or file. A config serves too, as a suite of one cell."""
    root = _with_variables(_read(source))
    problems = Problems()
    options = problems.validate(SuiteOptions, root)
    problems.raise_any()
    assert options is not None
    cells = tuple(_cells(root, options, parse_overrides(overrides)))
    names = set()
    for cell in cells:
        if cell.name in names:
            raise ConfigError(f"{root.origin.source}: two cells are both named {cell.name}")
        names.add(cell.name)
    name = options.name or Path(source).stem
    return Suite(name, cells, options.timeout_s, options.ray, options.train, options.parallel)


def _read(source: str | os.PathLike[str]) -> Node:
    if isinstance(source, str) and (shipped := preset_file(source, SUITES)):
        return read_file(shipped, f"suite {source}")
    if Path(source).is_file():
        root = read_file(Path(source))
        if not any(root.child(section) for section in ("env", "extends")):
            return without_asides(root) if isinstance(root.value, dict) else root
    try:
        merged(source)
    except ConfigError as error:
        hint = did_you_mean(str(source), preset_files(SUITES))
        raise ConfigError(f"there is no suite {source}{hint}" if hint else str(error)) from None
    return from_data({"configs": [os.fspath(source)]}, Origin("bench"))


def policy_changes(entry: Node) -> list[Change]:
    """An entry of `policies` as overrides."""
    if not isinstance(entry.value, dict):
        return [("run.policy", entry)]
    if _names_agents(entry.data()):
        return [("run.policy", replace(entry, tag=REPLACE))]
    ((name, options),) = entry.value.items()
    return [("run.policy", entry.holding(name)), ("run.policy_options", options)]


def _with_variables(root: Node) -> Node:
    """Expands the suite's own keys. What goes into configs is expanded when they are validated."""
    if not isinstance(root.value, dict):
        return root
    own = {key: node for key, node in root.value.items() if key not in _KEYS_FOR_CONFIGS}
    return root.holding(root.value | expand_variables(root.holding(own)).value)


def _cells(root: Node, options: SuiteOptions, last: list[Change]) -> Iterator[Cell]:
    """`last` is what the command line sets. It applies to every cell, in place of an axis with its key."""
    fixed = {key for key, _ in last}
    shared = parse_overrides([each.data() for each in _items(root, "overrides")])
    if options.episodes:
        shared.append(("run.episodes", root.nearest(("episodes",))))
    entries = [] if "run.policy" in fixed else _items(root, "policies")
    if options.train and any(key.startswith("run.policy") for key, _ in (*shared, *last)):
        raise ConfigError("run.policy: a sweep plays the agents that it trains; use the suite's policies")
    if options.train and not any(map(_has_trained, entries)):
        entries.insert(0, root.holding(TRAINED))
    axes = {key: root.nearest(("matrix", key)).value for key in options.matrix if key not in fixed}
    seeds = () if "seed" in fixed else tuple(options.seeds)
    for name, source in _configs(root.value["configs"]):
        base, _ = merged(source)
        for entry in entries or (None,):
            baseline = options.train and entry is not None and not _has_trained(entry)
            keys = [key for key in axes if not baseline or _bears_on_baselines(key)]
            chosen = policy_changes(entry) if entry and not options.train else []
            for values in itertools.product(*(axes[key] for key in keys)):
                point = list(zip(keys, values, strict=True))
                tree: Node | str
                try:
                    tree = apply_parsed(base, [*shared, *chosen, *point, *last])
                except ConfigError as error:  # Such as a wrapper that only the other configs have.
                    tree = str(error)
                label = _label(entry) if entry else _own_policy(base if isinstance(tree, str) else tree)
                matrix = {key: inline_yaml(node.data()) for key, node in point}
                yield Cell(name, label, matrix, seeds, tree, entry if options.train else None)


def _items(root: Node, section: str) -> list[Node]:
    node = root.child(section)
    return list(node.value or ()) if node else []


def _configs(node: Node) -> list[tuple[str, Node]]:
    named = (
        node.value.items() if isinstance(node.value, dict) else ((each.value, each) for each in node.value)
    )
    return [(str(name), source) for name, source in named]


def _label(entry: Node) -> str:
    if not isinstance(entry.value, dict):
        return str(entry.value)
    if _names_agents(entry.data()):
        return ", ".join(f"{agent}: {name.value}" for agent, name in entry.value.items())
    ((name, options),) = entry.value.items()
    return f"{name} {inline_yaml(options.data())}" if options.value else str(name)


def _own_policy(tree: Node) -> str:
    policy = (run := tree.child("run")) and run.child("policy")
    return (
        _label(policy)
        if policy and (isinstance(policy.value, str) or _names_agents(policy.data()))
        else "random"
    )


def _names_agents(entry: Any) -> bool:
    return isinstance(entry, dict) and bool(entry) and all(isinstance(each, str) for each in entry.values())


def _has_trained(entry: Node) -> bool:
    names = policy_changes(entry)[0][1].data()
    return TRAINED in (names.values() if isinstance(names, dict) else [names])


def _is_about_training(key: str) -> bool:
    return key.split(".")[0] == "train"


def _bears_on_baselines(key: str) -> bool:
    return not _is_about_training(key) or key.startswith(_TRAIN_KEYS_OF_BASELINES)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
