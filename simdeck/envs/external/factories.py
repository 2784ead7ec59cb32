"""Builds envs from other packages, by Gymnasium id or PettingZoo factory."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import aec_to_parallel

from simdeck.envs.external.record import GymnasiumOptions, PettingZooOptions
from simdeck.errors import ConfigError, UnavailableError, UnexpectedKeywordError
from simdeck.registry import EnvOptions, import_object


def make_gymnasium(options: Mapping[str, Any] | None = None, /, **keywords: Any) -> gymnasium.Env[Any, Any]:
    parsed = GymnasiumOptions.parse(options, **keywords)
    try:
        env: gymnasium.Env[Any, Any] = _call(lambda **given: gymnasium.make(parsed.id, **given), parsed)
    except (gymnasium.error.DependencyNotInstalled, ModuleNotFoundError) as error:
        raise UnavailableError(f"{parsed.id}: {error}") from error
    except gymnasium.error.UnregisteredEnv as error:
        hint = "If your own code registers it, name that module in `imports`, so that workers know it too."
        raise ConfigError(f"env.id: {error}\n{hint}") from error
    except gymnasium.error.Error as error:
        raise ConfigError(f"env.id: {error}") from error
    return env


def make_pettingzoo(
    options: Mapping[str, Any] | None = None, /, **keywords: Any
) -> ParallelEnv[Any, Any, Any]:
    parsed = PettingZooOptions.parse(options, **keywords)
    env = _call(import_object(parsed.factory), parsed)
    if isinstance(env, AECEnv):
        if not env.metadata.get("is_parallelizable"):
            raise ConfigError(f"env.factory: {parsed.factory} is turn-based, and has no parallel form")
        env = aec_to_parallel(env)
    if not isinstance(env, ParallelEnv):
        raise ConfigError(
            f"env.factory: {parsed.factory} returned {type(env).__name__}, not a PettingZoo env"
        )
    return env


def _call(factory: Callable[..., Any], options: EnvOptions) -> Any:
    rendering = {"render_mode": options.render_mode} if options.render_mode else {}
    try:
        return factory(**(options.model_extra or {}), **rendering)
    except TypeError as error:
        if "unexpected keyword argument" not in str(error):
            raise
        raise UnexpectedKeywordError(f"env: {error}") from error
