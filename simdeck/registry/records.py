"""Records: what a registry knows of an entry without importing it."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import distributions
from importlib.util import find_spec
from typing import Any, Literal

from packaging.specifiers import SpecifierSet

from simdeck.core.measures import Measure
from simdeck.errors import ConfigError, UnavailableError
from simdeck.registry.imports import import_object
from simdeck.registry.options import Options


@dataclass(frozen=True, kw_only=True)
class Requirements:
    """What must be installed, beyond simdeck's own dependencies."""

    modules: tuple[str, ...] = ()
    """Top-level modules that must be importable."""
    packages: tuple[str, ...] = ()
    """The requirements that a managed runtime installs for them."""
    python: str = ">=3.11,<3.14"
    extra: str | None = None
    """The extra that holds the packages: simdeck's, or that of `distribution`."""
    distribution: str | None = None
    """The name under which pip installs the plugin that has the extra."""

    def problem(self) -> str | None:
        """Why this Python cannot serve, and the remedy; None if it can."""
        # The version comes first: on the wrong Python the extra installs nothing.
        version = platform.python_version()
        if not SpecifierSet(self.python).contains(version.rstrip("+"), prereleases=True):
            return f"needs Python {self.python} and this is {version}; {self._install()} on such a Python"
        missing = [module for module in self.modules if find_spec(module) is None]
        return f"needs the module {', '.join(missing)}; {self._install()}" if missing else None

    def require(self, user: str, alternative: str = "") -> None:
        """Raise `UnavailableError`, which starts with `user`, unless this Python can serve."""
        if problem := self.problem():
            raise UnavailableError(f"{user} {problem}{alternative}")

    def _install(self) -> str:
        if self.extra and self.distribution:
            return f'run `pip install "{self.distribution}[{self.extra}]"`'
        if self.extra and self.extra in _own_extras():
            return f'run `pip install ".[{self.extra}]"` in a clone of simdeck'
        if self.extra:
            return f"install the plugin's extra {self.extra}, or {' '.join(self.packages or self.modules)}"
        return f"install {' '.join(self.packages or self.modules) or 'simdeck'}"


def _own_extras() -> list[str]:
    """Empty in a runtime that runs this package without having it installed."""
    return [
        extra
        for each in distributions(name="simdeck")
        for extra in each.metadata.get_all("Provides-Extra", [])
    ]


@dataclass(frozen=True, kw_only=True)
class Engine:
    """One way to run an env, such as the real simulator or a stand-in, and what it needs."""

    name: str
    requires: Requirements = Requirements()
    envs_per_process: int | None = None
    """How many envs can live in one process; None for any number."""
    private_network: bool = False
    """Whether the env listens on all interfaces, and so is hosted by a worker that has only loopback."""
    deterministic: bool = True
    """Whether a seed fixes every later step."""
    needs_program: str | None = None
    """The name of a simulator that pip cannot install and that the engine needs, for `simdeck list`."""
    batch: str | None = None
    """Import path of a `simdeck.backend.Batch`, with which a vector env steps its envs in one call."""
    fuse: str | None = None
    """Import path of `fuse(env, wrappers)`, for an engine that does some wrappers' work faster itself.

    It gets the new env and the config's wrappers, innermost first, each with its `type` and `options`.
    It returns an env that does the work of some of them, and their positions, or n for the first n.
    """

    def require(self) -> None:
        """Raise `UnavailableError` unless the engine can run in this Python."""
        managed = ", or add runtime=managed to have simdeck host it in a Python of its own"
        self.requires.require(f"the {self.name} engine", managed)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A registry's entry: a class or factory, its options and a line about it."""

    target: str | Callable[..., Any]
    """The class or factory, or its import path for an entry that loads on first use."""
    options: type[Options] | None = None
    summary: str = ""
    statistics: Literal["observations", "rewards"] | None = None
    """For a wrapper that keeps running statistics, of what. Training saves them with each checkpoint."""
    takes_env_record: bool = False
    """For a wrapper, whether a config gives it the env's record as the keyword `env_record`."""

    def load(self) -> Any:
        """The class or factory."""
        return import_object(self.target) if isinstance(self.target, str) else self.target


@dataclass(frozen=True, kw_only=True)
class EnvRecord(Record):
    """An env's entry in the registry, with its engines, policies, commands and measures."""

    engines: tuple[Engine, ...] = ()
    """The values of the option `engine`."""
    refine_engine: Callable[[Engine, Any], Engine] | None = None
    """Adjusts the engine's traits to the other options."""
    episode_options: Callable[[Any, int], dict[str, Any] | None] | None = None
    """From the options and k, the `reset` options of a run's episode k."""
    policies: Mapping[str, str] = field(default_factory=dict)
    """Import paths by name, such as `scripted`."""
    wrappers: tuple[str, ...] = ()
    """The names of wrappers that were made for this env, which error messages may suggest."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """Import paths of typer functions or apps, by their name under `simdeck`."""
    measures: Mapping[str, Measure | str] = field(default_factory=dict)
    """What runs report, by name. A string is the key of an episode's last `info`."""
    video_mode: str = "rgb_array"
    """The `render_mode` for a run's videos: `rgb_array_list` if the env draws several pictures in a step."""
    log_option: str | None = None
    """The option that names the log folder. A run fills it in if it is unset, and many envs get one each."""
    pymarl_name: str | None = None
    """What PyMARL's configs call this env. Such a file then loads as it is."""
    doctor: str | None = None
    """Import path of a function that returns a line for each fault that it finds in the installation."""

    @property
    def declared_measures(self) -> dict[str, Measure]:
        """`measures`, with a `Measure` in place of each plain key."""
        return {
            name: Measure(each, share=None) if isinstance(each, str) else each
            for name, each in self.measures.items()
        }

    def engine(self, options: Mapping[str, Any] | Options) -> Engine:
        """The engine that these options choose. Raises `ConfigError` if the record has no such engine."""
        written = vars(options) if isinstance(options, Options) else options
        if not self.engines:
            return Engine(name=str(written.get("engine", "python")))
        parsed = self.options.parse(options) if self.options else options
        name = getattr(parsed, "engine", None) or written.get("engine") or self.engines[0].name
        engines = {engine.name: engine for engine in self.engines}
        if (engine := engines.get(str(getattr(name, "value", name)))) is None:
            raise ConfigError(f"there is no engine {str(name)!r}; choose from {', '.join(engines)}")
        return self.refine_engine(engine, parsed) if self.refine_engine else engine
