"""Builds each agent's policy from its name in a config, and says whose results count."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space

from simdeck.config import Config, Spec
from simdeck.config.run import OTHERS, PolicyChoice, RunOptions
from simdeck.core.batch import is_batched
from simdeck.core.info_keys import ENV_OBSERVATION
from simdeck.core.infos import Infos
from simdeck.core.rows import Indices
from simdeck.core.spaces import map_arrays
from simdeck.core.step import SOLE_AGENT, Agent, Info
from simdeck.errors import ConfigError, did_you_mean
from simdeck.policies import BatchPolicy, Policy, read_env_observations
from simdeck.registry import POLICY_REGISTRY, import_object
from simdeck.workers.opening import variants_of

_BLOCK_ROWS, _BLOCK_ROWS_IN_A_BATCH = 8, 64
_KEEP_OBSERVATION = "simdeck.wrappers.infos:KeepEnvObservation"

PolicyFactory = Callable[[Agent, Space[Any], Space[Any]], Policy]
"""Builds a policy from an agent's name, observation space and action space."""


class _FunctionPolicy:
    """A function of (observation, info) as a policy."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def reset(self, seed: int) -> None:
        pass

    def act(self, observation: Any, info: Info) -> Any:
        return self._function(observation, info, **self._options)


class _BatchedFunctionPolicy(BatchPolicy):
    """A `batched` function of (observations, infos) as a policy."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], *spaces: Space[Any]) -> None:
        super().__init__(*spaces)
        self._function = function
        self._options = options

    def act_rows(self, rows: Indices, observations: Any, infos: Infos) -> Any:
        actions = self._function(map_arrays(np.ndarray.copy, observations), infos, **self._options)
        return map_arrays(np.asarray, actions)


class _OnEnvObservation:
    """A backend's own policy, which is given the env's observation in place of the wrappers'."""

    def __init__(self, policy: Policy) -> None:
        self.reset = policy.reset
        self._act = policy.act

    def act(self, observation: Any, info: Info) -> Any:
        return self._act(info.get(ENV_OBSERVATION, observation), info)


class _SharedOptions(dict[str, Any]):
    """The env's options that are the same in all envs of a run."""

    def __missing__(self, name: str) -> Any:
        raise ConfigError(
            f"run.policy: it goes by env.{name}, which vector.overrides makes differ between envs"
        )


def _shared_options(config: Config) -> _SharedOptions:
    first, *others = (each.env.options for each in variants_of(config))
    return _SharedOptions(
        {name: value for name, value in first.items() if all(each.get(name) == value for each in others)}
    )


def policy_factory(config: Config) -> PolicyFactory:
    """What builds the policies of `run.policy`. A wrong name or option fails here, before any env starts."""
    own, shared = config.record.policies, _shared_options(config)
    block_rows = _BLOCK_ROWS_IN_A_BATCH if config.engine.batch else _BLOCK_ROWS
    choices = config.run.choices().items()
    factories = {
        agent: choice_factory(_with_named_code(choice, config), own, shared, block_rows)
        for agent, choice in choices
    }
    return lambda agent, *spaces: factories[_key_of(agent, factories)](agent, *spaces)


def choice_factory(
    choice: PolicyChoice, own: Mapping[str, str], env_options: Mapping[str, Any], block_rows: int = 1
) -> PolicyFactory:
    """What builds one named policy. `own` holds the env's own policies, such as `scripted`.

    `block_rows` is how many rows a trained network takes at once.
    """
    with _under_its_keys(choice):
        factory = _factory(choice, own, env_options, block_rows)

    def build(agent: Agent, observation_space: Space[Any], action_space: Space[Any]) -> Policy:
        with _under_its_keys(choice):
            return factory(agent, observation_space, action_space)

    return build


def agent_choices(options: RunOptions, agents: Iterable[Agent]) -> dict[str, PolicyChoice]:
    """Each agent's policy. Raises `ConfigError` if the config names other agents than these, or too few."""
    names, choices = list(map(str, agents)), options.choices()
    named = [(choice.key, agent) for agent, choice in choices.items()]
    for key, agent in (*named, *(("run.scored_agents", agent) for agent in options.scored_agents or ())):
        if agent not in (*names, OTHERS):
            hint = did_you_mean(agent, names) or f"; it has {', '.join(names)}"
            raise ConfigError(f"{key}: the env has no agent {agent}{hint}")
    return {agent: choices[_key_of(agent, choices)] for agent in names}


def scored_agents(options: RunOptions, agents: Iterable[Agent]) -> list[str]:
    """The agents whose returns and measures make up a run's."""
    choices = agent_choices(options, agents)
    wanted = options.scored_agents or [agent for agent, choice in choices.items() if choice.is_trained]
    named = options.choices()
    scored = [agent for agent in choices if not wanted or agent in wanted or _key_of(agent, named) in wanted]
    if not scored:
        raise ConfigError(f"run.scored_agents: run.policy names every agent, so there are no {OTHERS}")
    return scored


def keeps_rows_apart(config: Config) -> bool:
    """Whether the policies are known to cost little for each env, and to share no state between episodes."""
    for choice in config.run.choices().values():
        if not (choice.is_trained or choice.name in config.record.policies):
            target = _target(choice.name, {})
            if not (is_batched(target) or (inspect.isclass(target) and issubclass(target, BatchPolicy))):
                return False
    return True


def with_env_observation(config: Config) -> Config:
    """One env's config, whose infos hold its observation if a policy needs that from under the wrappers."""
    names = [choice.name for choice in config.run.choices().values()]
    if not config.wrappers or not read_env_observations(config.record, names):
        return config
    return replace(config, wrappers=(Spec(_KEEP_OBSERVATION, {}), *config.wrappers))


def with_policy_statistics(config: Config) -> Config:
    """The config with its normalisers frozen as they were when its trained policies were saved."""
    trained = [choice for choice in config.run.choices().values() if choice.is_trained]
    if not trained:
        return config
    from simdeck.experiments.trained.policy import with_trained_statistics

    frozen = []
    for choice in trained:
        alone = config.run.model_copy(update={"policy": choice.name, "policy_options": choice.options})
        with _under_its_keys(choice):
            frozen.append(replace(with_trained_statistics(replace(config, run=alone)), run=config.run))
        if frozen[-1].wrappers != frozen[0].wrappers:
            raise ConfigError(
                f"{choice.key} and {trained[0].key} were trained with different statistics of their "
                "normalisers, and the agents of one env share one set"
            )
    return frozen[0]


def _with_named_code(choice: PolicyChoice, config: Config) -> PolicyChoice:
    if not choice.is_trained:
        return choice
    from simdeck.experiments.trained.named_code import named_code

    given = choice.options.get("imports") or []
    imports = [*given, *named_code(config)] if isinstance(given, list) else given
    return replace(choice, options=choice.options | {"imports": imports})


def _key_of(agent: Agent, by_agent: Mapping[str, Any]) -> str:
    key = str(agent) if str(agent) in by_agent else OTHERS
    if key not in by_agent:
        raise ConfigError(f"run.policy: {agent} has no policy; add run.policy.{agent} or run.policy.{OTHERS}")
    return key


def _factory(
    choice: PolicyChoice, own: Mapping[str, str], env_options: Mapping[str, Any], block_rows: int
) -> PolicyFactory:
    name, options = choice.name, choice.options
    if name not in own and name not in POLICY_REGISTRY and Path(name).is_absolute() and Path(name).exists():
        from simdeck.experiments.trained.policy import trained_policy

        build_trained = trained_policy(Path(name), options)
        # The envs of several agents have more rows for each call.
        several = block_rows * 4 if block_rows == _BLOCK_ROWS_IN_A_BATCH else block_rows
        return lambda agent, *spaces: build_trained(
            *spaces, block_rows=block_rows if agent == SOLE_AGENT else several, agent=agent
        )
    target = _target(name, own)
    if "env_options" in inspect.signature(target).parameters:
        options = {"env_options": env_options, **options}

    def keywords(agent: Agent) -> dict[str, Any]:
        return {"agent": agent, **options} if _asks_for_its_agent(target) else options

    try:
        inspect.signature(target).bind(None, None, **keywords(None))
    except TypeError as error:
        kinds = "a class of (observation_space, action_space) or a function of (observation, info)"
        raise ConfigError(f"run.policy: {name}: {error}; a policy is {kinds}") from None
    is_class: bool = inspect.isclass(target)
    if is_class and (missing := [method for method in ("reset", "act") if not hasattr(target, method)]):
        raise ConfigError(f"run.policy: {name} has no method {' or '.join(missing)}")

    def build(agent: Agent, *spaces: Space[Any]) -> Policy:
        policy: Policy
        if is_class:
            policy = target(*spaces, **keywords(agent))
        elif is_batched(target):
            policy = _BatchedFunctionPolicy(target, keywords(agent), *spaces)
        else:
            policy = _FunctionPolicy(target, keywords(agent))
        if isinstance(policy, BatchPolicy):
            policy.plays_one_agent |= _asks_for_its_agent(target)
        return _OnEnvObservation(policy) if getattr(target, "reads_env_observation", False) else policy

    return build


def _target(name: str, own: Mapping[str, str]) -> Any:
    if name in own:
        return import_object(own[name])
    return POLICY_REGISTRY.get(name) if name in POLICY_REGISTRY else import_object(name)


def _asks_for_its_agent(target: Callable[..., Any]) -> bool:
    """A parameter with a default is left alone: `agent=model` may hand a function its network."""
    extra = list(inspect.signature(target).parameters.values())[2:]
    return any(each.name == "agent" and each.default is each.empty for each in extra)


@contextmanager
def _under_its_keys(choice: PolicyChoice) -> Iterator[None]:
    """Policies name `run.policy` in their errors. This puts in the keys that the user really wrote."""
    try:
        yield
    except ConfigError as error:
        lines = []
        for line in str(error).splitlines():
            if line.startswith("run.policy_options"):
                line = choice.options_key + line.removeprefix("run.policy_options")
            elif line.startswith("run.policy:"):
                line = choice.key + line.removeprefix("run.policy")
            lines.append(line)
        error.args = ("\n".join(lines),)
        raise
