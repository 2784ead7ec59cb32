"""A suite file, and the cells that it crosses its configs, policies and matrix into."""

import hashlib
import itertools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from simdeck.config import Overrides
from simdeck.config.files import inline_yaml
from simdeck.config.load import merged
from simdeck.config.model import FORMAT, FormatNumber
from simdeck.config.overrides import apply_parsed, parse_overrides
from simdeck.config.problems import Problems
from simdeck.config.reader import read_file
from simdeck.config.shorthand import without_asides
from simdeck.config.sources import SUITES, presets
from simdeck.config.tree import Node, Origin, from_data
from simdeck.config.vector import RayOptions
from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry import Options

DEFAULT_SUITE = "quick"
MAX_CELLS = 10_000

Change = tuple[str, Node]


class SuiteOptions(Options):
    format: FormatNumber = FORMAT
    """The version of the suite format."""
    name: str | None = None
    """The report's title. By default, the file's name."""
    configs: Annotated[list[str] | dict[str, Any], Field(min_length=1)]
    """Presets or paths; or a mapping from a name to one of those, or to a config written in place."""
    policies: list[str | dict[str, dict[str, Any] | None]] = []
    """Each is a name, or one name with its options. By default, each config's own `run.policy`."""
    seeds: list[NonNegativeInt] = []
    """A cell pools the episodes of these seeds. By default, each config's own."""
    episodes: PositiveInt | None = None
    """Episodes for each seed. By default, each config's own `run.episodes`."""
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys, each with a list of values. Every combination is a cell."""
    overrides: list[str] = []
    """Applied to every config, before the matrix."""
    timeout_s: PositiveFloat = 3600.0
    """A cell that takes longer fails."""
    ray: RayOptions | None = None
    """Run the cells side by side on this cluster, each with this share of it."""

    @field_validator("policies")
    @classmethod
    def _one_name_each(cls, policies: list[Any]) -> list[Any]:
        if any(isinstance(policy, dict) and len(policy) != 1 for policy in policies):
            raise ValueError("each should be a name, or one name with its options indented under it")
        return policies

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds has one twice, which would count its episodes twice")
        if "seed" in self.matrix and self.seeds:
            raise ValueError("seed is in the matrix, so leave out seeds")
        sizes = [len(self.configs), len(self.policies) or 1, *map(len, self.matrix.values())]
        if math.prod(sizes) > MAX_CELLS:
            raise ValueError(f"the suite has {math.prod(sizes):,} cells, and the limit is {MAX_CELLS:,}")
        return self


@dataclass(frozen=True)
class Cell:
    config: str
    policy: str
    matrix: dict[str, str]
    seeds: tuple[int, ...]
    tree: Node | str
    """The merged config, which only the cell's own process validates; or why it cannot be merged."""

    @property
    def name(self) -> str:
        return " / ".join(
            [self.config, self.policy, *(f"{key}={value}" for key, value in self.matrix.items())]
        )

    @property
    def fingerprint(self) -> str:
        """It changes with anything that was written for this cell, but not with comments or layout."""
        written = self.tree if isinstance(self.tree, str) else inline_yaml(self.tree.data())
        return hashlib.sha256(repr((self.name, self.seeds, written)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Suite:
    name: str
    cells: tuple[Cell, ...]
    timeout_s: float
    ray: RayOptions | None


def load_suite(source: str | os.PathLike[str] = DEFAULT_SUITE, overrides: Overrides = None) -> Suite:
    """`source` is a suite's name or file. A config serves too, as a suite of one cell."""
    root = _read(source)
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
    return Suite(options.name or Path(source).stem, cells, options.timeout_s, options.ray)


def _read(source: str | os.PathLike[str]) -> Node:
    if source in presets(SUITES):
        return read_file(SUITES / f"{source}.yaml", f"suite {source}")
    if Path(source).is_file():
        root = read_file(Path(source))
        if not any(root.child(section) for section in ("env", "extends")):
            return without_asides(root) if isinstance(root.value, dict) else root
    try:
        merged(source)
    except ConfigError as error:
        hint = did_you_mean(str(source), presets(SUITES))
        raise ConfigError(f"there is no suite {source}{hint}" if hint else str(error)) from None
    return from_data({"configs": [os.fspath(source)]}, Origin("bench"))


def _cells(root: Node, options: SuiteOptions, last: list[Change]) -> Iterator[Cell]:
    """What the command line sets, in `last`, is no longer an axis."""
    fixed = {key for key, _ in last}
    shared = parse_overrides([each.data() for each in _items(root, "overrides")])
    if options.episodes:
        shared.append(("run.episodes", root.nearest(("episodes",))))
    policies = [] if "run.policy" in fixed else [_policy(each) for each in _items(root, "policies")]
    axes = {key: root.nearest(("matrix", key)).value for key in options.matrix if key not in fixed}
    seeds = () if "seed" in fixed else tuple(options.seeds)
    for name, source in _configs(root.value["configs"]):
        base, _ = merged(source)
        for (label, chosen), *values in itertools.product(policies or [("", [])], *axes.values()):
            point = list(zip(axes, values, strict=True))
            tree: Node | str
            try:
                tree = apply_parsed(base, [*shared, *chosen, *point, *last])
                label = label or _own_policy(tree)
            except ConfigError as error:  # Such as a wrapper that only the other configs have.
                tree, label = str(error), label or _own_policy(base)
            yield Cell(name, label, {key: inline_yaml(node.data()) for key, node in point}, seeds, tree)


def _items(root: Node, section: str) -> list[Node]:
    node = root.child(section)
    return list(node.value or ()) if node else []


def _configs(node: Node) -> list[tuple[str, Node]]:
    named = (
        node.value.items() if isinstance(node.value, dict) else ((each.value, each) for each in node.value)
    )
    return [(str(name), source) for name, source in named]


def _policy(entry: Node) -> tuple[str, list[Change]]:
    if not isinstance(entry.value, dict):
        return str(entry.value), [("run.policy", entry)]
    ((name, options),) = entry.value.items()
    changes = [("run.policy", entry.holding(name)), ("run.policy_options", options)]
    return f"{name} {inline_yaml(options.data())}" if options.value else str(name), changes


def _own_policy(tree: Node) -> str:
    policy = tree.nearest(("run", "policy")).value
    return str(policy) if isinstance(policy, str) else "random"
