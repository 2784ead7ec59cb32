"""A config that has been merged and validated."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, NonNegativeInt

from simdeck.config.references import Reference
from simdeck.config.run import RunOptions
from simdeck.config.train import TrainOptions
from simdeck.config.tree import Node, plain
from simdeck.config.variables import escaped
from simdeck.config.vector import RuntimeOptions, VectorOptions
from simdeck.core.info_keys import COST
from simdeck.core.measures import Measure
from simdeck.registry import ENV_REGISTRY, Engine, EnvOptions, EnvRecord, Options, Record, Registry
from simdeck.registry.options import absolute_path

FORMAT = 1
MIGRATIONS: dict[int, Callable[[Node], Node]] = {}
"""For each older format, what turns one file's tree into the next format's, before files are merged."""
R = TypeVar("R", bound=Record)


def _known_format(number: int) -> int:
    if number < 1:
        raise ValueError(f"should be a number from 1 up, not {number}")
    if number > FORMAT:
        raise ValueError(f"this simdeck reads format {FORMAT}, not {number}; upgrade simdeck")
    return number


def _absolute_source(value: Any) -> Any:
    return str(absolute_path(value)) if str(value).endswith(".py") else value


FormatNumber = Annotated[int, AfterValidator(_known_format)]


class Sections(Options):
    """The top level of a config. `env` and `wrappers` are validated by the entries that they name."""

    format: FormatNumber = FORMAT
    """The version of the config format."""
    imports: list[Annotated[str, BeforeValidator(_absolute_source)]] = []
    """Modules or `.py` files that register things. Workers import them too."""
    seed: NonNegativeInt | None = None
    """Seeds a first `reset` that is given none. `run`, `train` and `bench` use 0 if it is unset."""
    runtime: RuntimeOptions = RuntimeOptions()
    """The Python that hosts the env: `current`, `managed`, a path, or a mapping."""
    vector: VectorOptions = VectorOptions()
    """How many envs there are, and where they run."""
    run: RunOptions = RunOptions()
    """What `simdeck run` plays."""
    train: TrainOptions | None = None
    """What `simdeck train` does."""


@dataclass(frozen=True)
class Spec:
    """An env or a wrapper: its registry name or import path, and its options with their defaults."""

    type: str
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Config(Mapping[str, Any]):
    """The result of `load_config`. It reads as attributes, and as a mapping shaped like the YAML.

    >>> from simdeck import load_config
    >>> config = load_config({"env": {"type": "gymnasium", "id": "CartPole-v1"}}, ["run.episodes=3"])
    >>> config.run.episodes, config["env"]["id"]
    (3, 'CartPole-v1')
    """

    imports: tuple[str, ...]
    seed: int | None
    env: Spec
    wrappers: tuple[Spec, ...]
    runtime: RuntimeOptions
    vector: VectorOptions
    run: RunOptions
    train: TrainOptions | None
    references: tuple[Reference, ...] = ()
    """The values that came from environment variables, as they were written."""

    @property
    def record(self) -> EnvRecord:
        return record_of(ENV_REGISTRY, EnvRecord, self.env.type)

    @property
    def measures(self) -> dict[str, Measure]:
        """What runs report: the record's measures, and under `train.cost_limit` always the cost."""
        limited = self.train is not None and self.train.cost_limit is not None
        return ({COST: Measure(COST, over="sum")} if limited else {}) | self.record.declared_measures

    @cached_property
    def engine(self) -> Engine:
        return self.record.engine(self.env.options)

    @cached_property
    def env_options(self) -> EnvOptions:
        """The env's options as an object; a bare `EnvOptions` if it does not declare them as such."""
        declared = self.record.options
        return (
            declared.parse(self.env.options)
            if declared and issubclass(declared, EnvOptions)
            else EnvOptions()
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data with absolute paths. Loading it gives this config again."""
        sections = {
            "format": FORMAT,
            "imports": self.imports,
            "seed": self.seed,
            "env": {"type": self.env.type, **self.env.options},
            "wrappers": [{wrapper.type: wrapper.options} for wrapper in self.wrappers],
            "runtime": self.runtime.model_dump(),
            "vector": self.vector.model_dump(),
            "run": self.run.model_dump(),
            "train": self.train and self.train.model_dump(),
        }
        return dict(escaped(plain(sections)))

    def __getitem__(self, section: str) -> Any:
        return self.to_dict()[section]

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __len__(self) -> int:
        return len(self.to_dict())


def record_of(registry: Registry[R], record_type: type[R], name: str) -> R:
    """The name's record. One that is not registered is an import path, or known only to another runtime."""
    return registry.record(name) if name in registry else record_type(target=name)


def is_import_path(name: str) -> bool:
    return "." in name.strip(".") or ":" in name
