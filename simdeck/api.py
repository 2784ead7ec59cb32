"""`make` and `make_vec`: from a config to an env, wherever it runs."""

from typing import TYPE_CHECKING, cast

import gymnasium

from simdeck.config import Overrides, Source, load_config
from simdeck.core.step import AnyEnv
from simdeck.specs import attach_spec, vector_spec
from simdeck.workers.placement import place

if TYPE_CHECKING:
    from simdeck.vector.env import SupervisedVectorEnv


def make(config: Source, overrides: Overrides = None) -> AnyEnv:
    """Build the env that a config describes, with its wrappers.

    It lives in a worker if `runtime` names another Python, or if its engine has no room left in this one.

    Args:
        config: A YAML file, a preset, a registry name, a run folder or a mapping.
        overrides: Strings such as `env.max_steps=100`, or a mapping from dotted keys to values.

    Returns:
        A Gymnasium env, or for several agents a PettingZoo parallel env.

    Raises:
        ConfigError: If the config is wrong.
        UnavailableError: If the simulator is not installed.

    >>> env = make({"env": {"type": "gymnasium", "id": "CartPole-v1"}})
    >>> env.action_space
    Discrete(2)
    >>> env.close()
    """
    loaded = load_config(config, overrides)
    env = place(loaded)
    if isinstance(env, gymnasium.Env):
        attach_spec(env, loaded)
    return cast(AnyEnv, env)


def make_vec(config: Source, overrides: Overrides = None) -> "SupervisedVectorEnv":
    """Build `vector.num_envs` of the env that a config describes, as a `gymnasium.vector.VectorEnv`.

    The arguments and errors are those of `make`.

    >>> with make_vec({"env": {"type": "gymnasium", "id": "CartPole-v1"}}, ["vector.num_envs=2"]) as envs:
    ...     envs.reset(seed=0)[0].shape
    (2, 4)
    """
    from simdeck.vector.env import SupervisedVectorEnv
    from simdeck.vector.wrapping import with_vector_wrappers
    from simdeck.workers.opening import env_configs, open_pool

    loaded = load_config(config, overrides)
    pool = open_pool(env_configs(loaded), batched=True)
    try:
        envs = SupervisedVectorEnv(pool, loaded)
        envs.spec = vector_spec(loaded)
        return cast(SupervisedVectorEnv, with_vector_wrappers(envs, loaded))
    except BaseException:
        pool.close()
        raise
