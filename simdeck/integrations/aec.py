"""PettingZoo's turn-taking (AEC) interface."""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils.conversions import parallel_to_aec

from simdeck.api import make
from simdeck.config import Overrides, Source
from simdeck.core.step import is_multi_agent
from simdeck.errors import ConfigError


def make_aec(config: Source, overrides: Overrides = None) -> AECEnv[Any, Any, Any]:
    """A multi-agent env whose agents act in turn. The simulator steps when the last has acted.

    >>> env = make_aec("sc2_1v1")
    >>> len(env.possible_agents)
    2
    >>> env.close()
    """
    env = make(config, overrides)
    if not is_multi_agent(env):
        env.close()
        raise ConfigError("make_aec is for multi-agent envs, and this one has a single agent; use make")
    return parallel_to_aec(env)
