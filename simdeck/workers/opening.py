"""From a config to a pool: each env's own config, and the executor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from simdeck.config import Config, Spec, load_config
from simdeck.errors import ConfigError
from simdeck.libraries import RAY
from simdeck.workers.executors.base import Executor
from simdeck.workers.executors.process import ProcessExecutor
from simdeck.workers.executors.serial import SerialExecutor
from simdeck.workers.placement import place_for_pool
from simdeck.workers.pool import Pool


def open_pool(configs: Sequence[Config], *, batched: bool = False) -> Pool:
    """The envs that have these of `env_configs`. `batched` is as for `Pool`."""
    return Pool(configs, _executor(configs[0]), configs[0].vector, batched=batched)


def env_configs(config: Config) -> list[Config]:
    """Each env's own config: with its entry of `vector.overrides`, its seed and its log folder."""
    return deal_variants(variants_of(config))


def variants_of(config: Config) -> list[Config]:
    """The config under each list of `vector.overrides`, or the config alone."""
    return [_variant(config, number) for number in range(len(config.vector.overrides))] or [config]


def deal_variants(variants: Sequence[Config]) -> list[Config]:
    return [_own(variants[env % len(variants)], env) for env in range(variants[0].vector.num_envs)]


def _variant(config: Config, number: int) -> Config:
    try:
        return load_config(config, config.vector.overrides[number])
    except ConfigError as error:
        raise ConfigError(f"vector.overrides.{number}: {error}") from None


def _own(config: Config, env: int) -> Config:
    options = dict(config.env.options)
    if (name := config.record.log_option) and options.get(name) and config.vector.num_envs > 1:
        options[name] = str(Path(options[name], f"env-{env}"))
    seed = None if config.seed is None else config.seed + env
    own = replace(config, seed=seed, env=Spec(config.env.type, options))
    vars(own)["engine"] = config.engine  # Finding it again would validate the options once for each env.
    return own


def _executor(config: Config) -> Executor:
    options = config.vector
    if options.executor == "ray":
        RAY.require("executor: ray")
        from simdeck.workers.executors.ray import RayExecutor

        return RayExecutor(options)
    alone = options.num_envs == 1 and options.workers is None and config.runtime.python == "current"
    if options.executor == "serial" or (options.executor is None and alone):
        return SerialExecutor(place_for_pool)
    return ProcessExecutor(options)
