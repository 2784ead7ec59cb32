"""A config to an env, wherever it runs."""

from typing import TYPE_CHECKING, Any

from simdeck.config import Overrides, Source, load_config
from simdeck.workers.placement import place

if TYPE_CHECKING:
    from simdeck.vector.env import SupervisedVectorEnv


def make(config: Source, overrides: Overrides = None) -> Any:
    """The env that a path, preset, registry name or mapping describes.

    It lives in a worker if `runtime` names another Python, or if its engine has no room left in this one.

    >>> env = make({"env": {"type": "gymnasium", "id": "CartPole-v1"}})
    >>> env.action_space
    Discrete(2)
    >>> env.close()
    """
    return place(load_config(config, overrides))


def make_vec(config: Source, overrides: Overrides = None) -> "SupervisedVectorEnv":
    """`vector.num_envs` of the env that a config describes, as a `gymnasium.vector.VectorEnv`.

    >>> with make_vec({"env": {"type": "gymnasium", "id": "CartPole-v1"}}, ["vector.num_envs=2"]) as envs:
    ...     envs.reset(seed=0)[0].shape
    (2, 4)
    """
    from simdeck.vector.env import SupervisedVectorEnv
    from simdeck.workers.opening import open_pool

    loaded = load_config(config, overrides)
    pool = open_pool(loaded)
    try:
        return SupervisedVectorEnv(pool, loaded.vector.autoreset)
    except BaseException:
        pool.close()
        raise
