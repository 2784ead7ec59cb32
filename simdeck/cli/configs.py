"""`list`, `show`, `check` and `schema`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from simdeck.api import make
from simdeck.cli.common import ConfigArgument, OverridesArgument, print_table, stdout_reserved
from simdeck.config import Config, load_config, resolve
from simdeck.config.files import inline_yaml
from simdeck.config.sources import SUITES, presets
from simdeck.config.tree import Node
from simdeck.errors import ConfigError
from simdeck.experiments.policies import policy_factory
from simdeck.registry import ENV_REGISTRY, POLICY_REGISTRY, WRAPPER_REGISTRY, Registry
from simdeck.registry.learners import LEARNER_REGISTRY
from simdeck.workers.opening import env_configs

_COMMENT_COLUMN = 44


def list_names() -> None:
    """List the presets with what they lack here, and the suites, envs, wrappers, policies and learners."""
    own: dict[str, list[str]] = {}
    for env, record in ENV_REGISTRY.records().items():
        for policy in getattr(record, "policies", ()):
            own.setdefault(policy, []).append(env)
    tables = {
        "suite": list(presets(SUITES).items()),
        "env": _summaries(ENV_REGISTRY),
        "wrapper": _summaries(WRAPPER_REGISTRY),
        "policy": _summaries(POLICY_REGISTRY)
        + [(name, f"For {', '.join(envs)}.") for name, envs in own.items()],
        "learner": _summaries(LEARNER_REGISTRY),
    }
    _print_presets()
    for kind, rows in tables.items():
        print_table((kind, ""), list(rows))
        typer.echo()


def _print_presets() -> None:
    by_env: dict[str, list[tuple[str, ...]]] = {}
    for name, summary in presets().items():
        env, needs = _env_and_needs(name)
        by_env.setdefault(env, []).append((name, needs, summary))
    rows: list[tuple[str, ...]] = []
    for env in sorted(by_env):
        rows += [("", "", ""), (f"{env}:", "", ""), *((f"  {name}", *more) for name, *more in by_env[env])]
    print_table(("preset", "to install", ""), rows[1:])
    typer.echo()


def _env_and_needs(preset: str) -> tuple[str, str]:
    """The preset's env, and what it lacks in this Python."""
    try:
        config = load_config(preset)
        env, engine = config.env.type, config.engine
    except (ConfigError, ImportError):  # A plugin's preset may leave a required option to its user.
        return "other", "?"
    extra = f"extra {engine.requires.extra}" if engine.requires.extra else "packages"
    return env, ", ".join(
        filter(None, (engine.requires.problem() and extra, engine.needs_program))
    ) or "nothing"


def _summaries(registry: Registry[Any]) -> list[tuple[str, str]]:
    return [
        (name, f"cannot be loaded: {record}" if isinstance(record, Exception) else record.summary)
        for name, record in registry.records().items()
    ]


def show(config: ConfigArgument, overrides: OverridesArgument = None) -> None:
    """Print the merged config as YAML, with where each value came from."""
    with stdout_reserved():
        resolution = resolve(config, overrides)
    for text, origin in _lines(resolution.config.to_dict(), resolution.tree, ""):
        typer.echo(f"{text:<{_COMMENT_COLUMN}}  # {' '.join(origin.splitlines())}" if origin else text)


def _lines(values: dict[Any, Any], written: Node | None, indent: str) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        node = written.child(name) if written else None
        key = f"{indent}{inline_yaml(name)}:"
        if isinstance(value, dict) and value:
            yield key, ""
            yield from _lines(value, node, f"{indent}  ")
        elif name == "wrappers" and not indent and value and node:
            yield key, ""
            for index, wrapper in enumerate(value):
                entry = node.nearest((index,))
                (first, _), *options = _lines(wrapper, entry, "    ")
                yield f"  - {first.lstrip()}", str(entry.origin)
                yield from options
        else:
            yield f"{key} {inline_yaml(value)}", str(node.origin) if node else "default"


def check(
    config: ConfigArgument,
    overrides: OverridesArgument = None,
    env: Annotated[
        bool, typer.Option("--env", help="Also build the env and test what every env promises.")
    ] = False,
) -> None:
    """Validate a config without starting a simulator."""
    resolution = resolve(config, overrides)
    for note in resolution.notes:
        typer.echo(f"note: {note}")
    loaded = resolution.config
    policy_factory(loaded)
    env_configs(loaded)
    unchecked = _check_training(loaded)
    if loaded.runtime.python == "current" and (problem := loaded.engine.requires.problem()):
        unchecked.append(f"the {loaded.engine.name} engine cannot run here: it {problem}")
    if env:
        make(loaded).close()  # What a run would refuse is an error, and not a failed check.
    else:
        unchecked.append("the files that the env opens, and whether the wrappers fit it; --env builds it")
    typer.echo(f"{config}: valid; {loaded.env.type} on the {loaded.engine.name} engine")
    for line in unchecked:
        typer.echo(f"not checked: {line}")
    if not env:
        return
    from simdeck.testing import verdicts

    failed = False
    for verdict in verdicts(loaded):
        mark = "FAIL" if verdict.failure else "skip" if verdict.skipped else "ok"
        remark = verdict.failure or verdict.skipped
        typer.echo(f"{mark:<5}{verdict.promise}" + (f": {remark}" if remark else ""))
        failed |= bool(verdict.failure)
    raise typer.Exit(int(failed))


def _check_training(config: Config) -> list[str]:
    if config.train is None:
        return []
    from simdeck.experiments.training.checks import check_training

    return check_training(config)


def schema() -> None:
    """Print the JSON Schema of a config, for your editor."""
    from simdeck.config.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
