"""The `vector` and `runtime` sections."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from simdeck.registry import Options
from simdeck.registry.options import FileText, ImportPath, absolute_path

MAX_ENVS = 4096
_OF_WORKERS = ("workers", "threads", "timeout_s", "start_timeout_s")
_PACKAGE_PATH = re.compile(r"[.~][^:]*|[^:]*(/[^:]*|\.whl|\.tar\.gz)")  # A URL has a colon.


def _absolute_python(value: Any) -> Any:
    """Links are not followed: a virtual environment's Python is a link to one without its packages."""
    if not isinstance(value, Path) and not (isinstance(value, str) and ("/" in value or os.sep in value)):
        return value
    path = Path(value).expanduser()
    return os.path.normpath((value.folder if isinstance(value, FileText) else Path()).absolute() / path)


def _absolute_package(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("-"):
        raise ValueError(f"should be a requirement or a path, not the flag {value}")
    is_path = isinstance(value, Path) or (isinstance(value, str) and _PACKAGE_PATH.fullmatch(value))
    return str(absolute_path(value)) if is_path else value


def _absolute_override(value: Any) -> Any:
    """A config that is saved elsewhere must still find a file that lay beside this one."""
    if not isinstance(value, str):
        return value
    key, equals, text = (part.strip() for part in value.partition("="))
    if not equals or not key.startswith(("env.", "wrappers", "runtime")):
        raise ValueError(
            f"should set something under env, wrappers or runtime, as env.key=value, not {value!r}"
        )
    file = re.sub(r"(?<=\.py):.*", "", text)
    # Unlike Path.exists, this takes text that is too long to be a path.
    if isinstance(value, FileText) and re.search("[./]", file) and os.path.exists(value.folder / file):  # noqa: PTH110
        return f"{key}={os.path.normpath(value.folder.absolute() / text)}"
    return value


Override = Annotated[str, BeforeValidator(_absolute_override)]


class RuntimeOptions(Options):
    """The `runtime` section: the Python that hosts the env."""

    python: Annotated[str, BeforeValidator(_absolute_python)] = "current"
    """`current`; `managed`, for one that simdeck builds and caches; or the path of a Python."""
    packages: tuple[Annotated[str, BeforeValidator(_absolute_package)], ...] = ()
    """More for a managed runtime to install, for `imports` and plugins: requirements, wheels or folders."""

    @model_validator(mode="before")
    @classmethod
    def _a_version_is_no_runtime(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            raise ValueError(f"should be `current`, `managed` or the path of a Python, not {value}")
        return value

    @model_validator(mode="after")
    def _packages_need_a_managed_runtime(self) -> Self:
        if self.packages and self.python != "managed":
            raise ValueError("packages are installed only in a managed runtime; set runtime.python=managed")
        return self


class RayOptions(Options):
    """The Ray cluster, and what each worker reserves of it."""

    address: str = "auto"
    """The cluster to join, unless the program has joined one. Only `local` starts one."""
    num_cpus: NonNegativeFloat = 1.0
    """The CPUs that each worker reserves."""
    num_gpus: NonNegativeFloat = 0.0
    """The GPUs that each worker reserves, as for a CARLA server."""
    resources: dict[str, PositiveFloat] = Field(default_factory=dict)
    """The custom resources that each worker reserves."""


class VectorWrapperSpec(Options):
    """One of `vector.wrappers`. It may also be written as `path`, or as `{path: options}`."""

    type: ImportPath
    """The import path of a `gymnasium.vector.VectorWrapper`."""
    options: dict[str, Any] = {}
    """Its keywords."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, value: Any) -> Any:
        if isinstance(value, dict) and len(value) == 1 and not value.keys() & cls.model_fields:
            ((path, options),) = value.items()
            return {"type": path, "options": options or {}}
        return {"type": value} if isinstance(value, str) else value


class VectorOptions(Options):
    """The `vector` section: how many envs there are, and where they run."""

    refused = {
        "n_envs": "here it is called num_envs",
        "autoreset_mode": "here it is called autoreset",
        "vectorization_mode": "set executor to serial or process",
        "context": "workers are always new programs, never forks",
        "start_method": "workers are always new programs, never forks",
        "shared_memory": "workers always use it for arrays",
        "copy": "observations are always the caller's to keep",
    }

    num_envs: int = Field(1, ge=1, le=MAX_ENVS)
    """How many envs run at once. Left out, it is a learner's choice, and up to 64 for a run on a batch."""
    executor: Literal["serial", "process", "ray"] | None = None
    """Where they run. By default one env runs in this process, and more run in worker processes."""
    workers: int | None = Field(None, ge=1, le=MAX_ENVS)
    """How many workers share the envs, unless the engine needs more. By default, as many as cores."""
    autoreset: Literal["next_step", "same_step", "disabled"] = "next_step"
    """When `make_vec` resets an env whose episode has ended, as in Gymnasium."""
    overrides: tuple[tuple[Override, ...], ...] = ()
    """Lists of overrides that the envs take in turn: with n lists, env i takes list i mod n."""
    wrappers: tuple[VectorWrapperSpec, ...] = ()
    """Gymnasium's vector wrappers, innermost first, such as `gymnasium.wrappers.vector.NormalizeReward`."""
    threads: int = Field(1, ge=1, le=1024)
    """How many threads BLAS, OpenMP, numba and OpenCV may each use in a worker."""
    timeout_s: PositiveFloat = 120.0
    """A worker that takes longer over one call, such as a step, is replaced."""
    start_timeout_s: PositiveFloat = 600.0
    """The same limit for starting a worker, building an env and its first reset."""
    max_restarts: NonNegativeInt = 5
    """How often an env may be restarted without finishing an episode in between."""
    ray: RayOptions = RayOptions()
    """The cluster, and each worker's share of it, for `executor: ray`."""

    @property
    def sets_num_envs(self) -> bool:
        return "num_envs" in self.model_fields_set

    @model_serializer(mode="wrap")
    def _keep_num_envs_open(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {name: each for name, each in dump(self).items() if name != "num_envs" or self.sets_num_envs}

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if len(self.overrides) > self.num_envs:
            raise ValueError(f"overrides has {len(self.overrides)} lists, but num_envs is {self.num_envs}")
        return self

    def idle_options(self) -> dict[str, str]:
        idle = {} if self.executor == "ray" else {"ray": "without executor: ray"}
        if self.executor == "serial":
            idle |= dict.fromkeys(_OF_WORKERS, "with executor: serial, which has no workers")
        return idle
