"""Env creators for RLlib."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from simdeck.api import make
from simdeck.config import Overrides, Source, load_config
from simdeck.core.seeds import derived_seeds
from simdeck.core.step import agent_spaces, column, is_multi_agent, reset_outcomes, step_outcomes
from simdeck.integrations.keywords import load_with_keywords
from simdeck.integrations.old_gym import ALL_AGENTS
from simdeck.libraries import RLLIB

RLLIB.require("simdeck.integrations.rllib")

from ray.rllib.env import MultiAgentEnv  # noqa: E402
from ray.rllib.env.env_runner import EnvRunner  # noqa: E402


def env_creator(config: Source, overrides: Overrides = None) -> Callable[..., Any]:
    """For `ray.tune.register_env`. It makes a Gymnasium env or a `MultiAgentEnv`, as the config has it.

    RLlib's `env_config` holds the env's options, and dotted overrides under `overrides`.

    >>> env = env_creator("md_macro_fast")({"traffic_density": 0.1})
    >>> env.close()
    """
    # Resolved here, since a runner may have another working folder.
    sections = load_config(config, overrides).to_dict()
    made = 0

    def create(env_config: Mapping[str, Any] | None = None) -> Any:
        nonlocal made
        loaded = load_with_keywords(sections, env_config or {})
        if loaded.seed is not None:  # A runner's envs all get the same context, so they are counted.
            place = [getattr(env_config, "worker_index", None) or 0, made]
            if _for_evaluation():
                place.append(1)
            loaded = replace(loaded, seed=derived_seeds(loaded.seed, place)[0])
        made += 1
        env = make(loaded)
        return RLlibMultiAgentEnv(env) if is_multi_agent(env) else env

    return create


def _for_evaluation() -> bool:
    """Whether an evaluation runner is making the env. RLlib tells the creator only the runner's index."""
    callers = (call.frame.f_locals.get("self") for call in inspect.stack(context=0))
    return any(isinstance(each, EnvRunner) and each.config.in_evaluation for each in callers)


class RLlibMultiAgentEnv(MultiAgentEnv):  # type: ignore[misc]
    """A PettingZoo parallel env as RLlib's `MultiAgentEnv`.

    RLlib's own adapter resets when it is built, and misses an end that is a time limit for some only.
    """

    def __init__(self, env: Any) -> None:
        self.env = env
        self.observation_spaces, self.action_spaces = agent_spaces(env)
        self.possible_agents = list(env.possible_agents)
        self.agents = list(env.possible_agents)
        self.metadata = env.metadata
        self.render_mode = getattr(env, "render_mode", None)
        self._any_terminated = False
        super().__init__()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        outcomes = reset_outcomes(self.env.reset(seed=seed, options=options or None), multi_agent=True)
        self.agents, self._any_terminated = list(self.env.agents), False
        outcomes = {agent: outcomes[agent] for agent in self.agents}
        return column(outcomes, "observation"), column(outcomes, "info")

    def step(self, action_dict: dict[Any, Any]) -> tuple[Any, Any, Any, Any, Any]:
        outcomes = step_outcomes(self.env.step(action_dict), multi_agent=True)
        self.agents = list(outcomes)  # RLlib wants those that have just finished in it too.
        over = not self.env.agents
        out_of_time = over and any(each.truncated and not each.terminated for each in outcomes.values())
        self._any_terminated |= any(each.terminated for each in outcomes.values())
        truncated = column(outcomes, "truncated")
        if out_of_time and self._any_terminated:
            # If every agent is flagged and one terminated, RLlib bootstraps none of them.
            truncated = dict.fromkeys(truncated, False)
        return (
            column(outcomes, "observation"),
            column(outcomes, "reward"),
            column(outcomes, "terminated") | {ALL_AGENTS: over and not out_of_time},
            truncated | {ALL_AGENTS: out_of_time},
            column(outcomes, "info"),
        )

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()
