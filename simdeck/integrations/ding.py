"""simdeck's envs in DI-engine's registry, as its `BaseEnv`."""

import warnings
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from simdeck.api import make
from simdeck.config.sources import presets
from simdeck.core import info_keys
from simdeck.core.infos import DictInfos
from simdeck.core.masks import allowed_action, given_mask
from simdeck.core.returns import Returns
from simdeck.core.rows import BatchStep
from simdeck.core.step import Outcome, is_multi_agent
from simdeck.errors import ConfigError
from simdeck.integrations.keywords import load_with_keywords
from simdeck.integrations.old_gym import TIME_LIMIT, old_info
from simdeck.libraries import DING
from simdeck.registry import ENV_REGISTRY

DING.require("simdeck.integrations.ding")

from ding.envs import BaseEnv, BaseEnvTimestep  # noqa: E402
from ding.utils import ENV_REGISTRY as DING_REGISTRY  # noqa: E402

from simdeck.integrations.gym_spaces import to_gym  # noqa: E402

# DI-engine keeps its own settings in the dict that it gives the env.
_DING_KEYS = frozenset(
    {"type", "import_names", "cfg_type", "manager", "env_id", "stop_value", "n_evaluator_episode"}
    | {"collector_env_num", "evaluator_env_num"}
)


def register_envs() -> list[str]:
    """Add every env and preset to DI-engine's registry, and any config as `simdeck`. Returns the names.

    >>> "md_macro" in register_envs()
    True
    """
    classes = {name: type(name, (DingEnv,), {"source": name}) for name in (*ENV_REGISTRY, *presets())}
    names = []
    for name, env_class in {**classes, "simdeck": DingEnv}.items():
        if name not in DING_REGISTRY:
            DING_REGISTRY.register(name, env_class)
        if isinstance(owner := DING_REGISTRY.get(name), type) and issubclass(owner, DingEnv):
            names.append(name)
        else:
            advice = f"reach simdeck's as type='simdeck' with config={name!r}"
            warnings.warn(f"DI-engine already has an env named {name}; {advice}", stacklevel=2)
    return names


def bootstrapping(policy: Any) -> Any:
    """A DI-engine policy's `collect_mode`, whose transitions are not `done` at a time limit.

    Give it to a collector in place of `policy.collect_mode`, which takes every `done` for an ending.
    """
    mode = policy.collect_mode

    def process_transition(observation: Any, output: Any, timestep: Any) -> Any:
        ended = bool(timestep.done and not timestep.info.get(TIME_LIMIT))
        return mode.process_transition(observation, output, timestep._replace(done=ended))

    def get_train_sample(transitions: Any) -> Any:
        samples = mode.get_train_sample(transitions)
        for left, sample in enumerate(reversed(samples), 1):
            if "value_gamma" in sample:  # DI-engine discounts the last `nstep` once too seldom.
                sample["value_gamma"] = policy.cfg.discount_factor ** min(left, policy.cfg.nstep)
        return samples

    return mode._replace(process_transition=process_transition, get_train_sample=get_train_sample)


class DingEnv(BaseEnv):  # type: ignore[misc]
    """A single-agent simdeck env as DI-engine's `BaseEnv`.

    Args:
        cfg: Its keys `config` and `overrides` are as for `simdeck.make`, and others are the env's options.

    >>> env = DingEnv({"config": "nes_demo", "max_steps": 600})
    >>> env.seed(0, dynamic_seed=False)
    >>> observation = env.reset()
    >>> env.step(env.random_action()).reward.shape
    (1,)
    >>> env.close()
    """

    source: str | None = None

    def __init__(self, cfg: Mapping[str, Any] | None = None) -> None:
        keywords = {name: value for name, value in (cfg or {}).items() if name not in _DING_KEYS}
        source = keywords.pop("config", self.source)
        if source is None:
            raise ConfigError("the env type simdeck needs `config`: a YAML file, a preset or a mapping")
        self._config = load_with_keywords(source, keywords)
        # Built at the first reset, since a manager makes one more only to read its spaces, and then forks.
        self._env: Any = None
        self._seed: int | None = None
        self._action_seed: int | None = None
        self._dynamic_seed = True
        self._returns = Returns(1, 1)
        self._mask: Any = None

    @cached_property
    def observation_space(self) -> Any:
        return to_gym(self._spaces[0])

    @cached_property
    def action_space(self) -> Any:
        return to_gym(self._spaces[1])

    @cached_property
    def reward_space(self) -> Any:
        return to_gym(spaces.Box(-np.inf, np.inf, (1,), np.float32))

    def seed(self, seed: int, dynamic_seed: bool = True) -> None:
        """Seed the next reset. Without `dynamic_seed`, every episode is the same one, and a whole game."""
        self._seed, self._dynamic_seed = int(seed), dynamic_seed
        self._action_seed = self._seed

    def reset(self, **options: Any) -> Any:
        self._env = self._env or self._make()
        observation, info = self._env.reset(seed=self._seed, options=options or None)
        if self._dynamic_seed:
            self._seed = None
        self._returns.start(_as_row(Outcome(observation, 0.0, False, False, info)))
        self._mask = given_mask(observation, info)
        return observation

    def step(self, action: Any) -> Any:
        if self._env is None:
            raise RuntimeError("reset the env before the first step")
        if isinstance(self._spaces[1], spaces.Discrete) and np.shape(action) == (1,):
            action = action[0]
        outcome = Outcome(*self._env.step(action))
        self._returns.add(_as_row(outcome))
        self._mask = given_mask(outcome.observation, outcome.info)
        if outcome.info.get(info_keys.LIFE_LOST) and not self._dynamic_seed:
            outcome.observation, info = self._env.reset()
            outcome.terminated, self._mask = False, given_mask(outcome.observation, info)
        if outcome.done:
            outcome.note(eval_episode_return=float(self._returns.raw[0]))
        reward = np.array([outcome.reward], np.float32)
        return BaseEnvTimestep(outcome.observation, reward, bool(outcome.done), old_info(outcome))

    def random_action(self) -> Any:
        if self._action_seed is not None:
            self._spaces[1].seed(self._action_seed)
            self._action_seed = None
        space = self._spaces[1]
        action = allowed_action(space, space.sample(), self._mask, iter(space.np_random.random, None))
        return np.array([action], np.int64) if isinstance(space, spaces.Discrete) else action

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            env.close()

    def __repr__(self) -> str:
        return f"simdeck's {self._config.env.type} on the {self._config.engine.name} engine"

    __str__ = __repr__

    @cached_property
    def _spaces(self) -> tuple[Space[Any], Space[Any]]:
        if self._env is not None:
            return self._env.observation_space, self._env.action_space
        with closing(self._make()) as env:
            return env.observation_space, env.action_space

    def _make(self) -> Any:
        env = make(self._config)
        if is_multi_agent(env):
            env.close()
            raise ConfigError(
                f"{self._config.env.type} is multi-agent, and this BaseEnv is not; "
                "`simdeck train` with train.library=ding trains one policy for all its agents"
            )
        return env


def _as_row(outcome: Outcome) -> BatchStep:
    ends = np.array([outcome.terminated], np.bool_), np.array([outcome.truncated], np.bool_)
    return BatchStep(
        np.zeros(1, np.intp), None, np.array([outcome.reward], float), *ends, DictInfos([outcome.info])
    )
