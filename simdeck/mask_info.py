"""Brings an env's action mask to `info["action_mask"]`, where policies and learners look first."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from gymnasium import spaces

from simdeck.core.info_keys import ACTION_MASK
from simdeck.core.masks import MASK_METHOD, given_mask
from simdeck.core.rows import BatchEnv, BatchStep
from simdeck.core.spaces import common_space
from simdeck.core.step import (
    SOLE_AGENT,
    Agent,
    Outcomes,
    ResetOptions,
    agent_spaces,
    is_multi_agent,
    stack_of,
)
from simdeck.wrappers.base import NoOptions, Wrapper, layers_of
from simdeck.wrappers.rows import BatchWrapper


def with_mask_in_info(env: Any, *, before_wrapper: bool) -> Any:
    """The env, wrapped if its mask is a method's, or is in an observation that a wrapper may change."""
    for layer in layers_of(env):
        if isinstance(layer, MaskInfo | MaskColumn):
            return env
        if _has_method(layer):
            return MaskInfo(env)
    if not before_wrapper:
        return env
    observed = list(
        (env.agent_observation_spaces if isinstance(env, BatchEnv) else agent_spaces(env)[0]).values()
    )
    masks = [
        each[ACTION_MASK] for each in observed if isinstance(each, spaces.Dict) and ACTION_MASK in each.spaces
    ]
    if not masks:
        return env
    is_one_column = common_space(observed) is not None and isinstance(
        masks[0], spaces.Box | spaces.MultiBinary
    )
    return MaskColumn(env) if is_one_column else MaskInfo(env)


class MaskColumn(BatchWrapper[NoOptions]):
    """Copies the observation's mask to the info, where all agents' are alike. It keeps an engine's batch."""

    def after_reset(self, first: BatchStep) -> None:
        lacking = ~first.infos.has(ACTION_MASK) if ACTION_MASK in first.infos else None
        first.infos.put(ACTION_MASK, first.observations[ACTION_MASK], lacking)

    def after_step(self, step: BatchStep) -> None:
        self.after_reset(step)


class MaskInfo(Wrapper[NoOptions]):
    """Copies the mask of the method `action_masks`, or else the observation's, to the info."""

    def prepare(self) -> None:
        self._masker = next(filter(_has_method, stack_of(self.env)), None)
        self._masks: dict[Agent, Any] = {}

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        return self._with_masks(self.reset_inner(seed, options))

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        return self._with_masks(self.step_inner(actions))

    def _with_masks(self, outcomes: Outcomes) -> Outcomes:
        if self._masker is None:
            self._masks = {agent: given_mask(now.observation, now.info) for agent, now in outcomes.items()}
        elif not all(now.terminated for now in outcomes.values()):  # sb3-contrib never asks after an end.
            answer = getattr(self._masker, MASK_METHOD)()
            self._masks |= answer if is_multi_agent(self._masker) else {SOLE_AGENT: answer}
        for agent, outcome in outcomes.items():
            if (mask := self._masks.get(agent)) is not None:
                outcome.note(**{ACTION_MASK: deepcopy(mask)})
        return outcomes


def _has_method(layer: Any) -> bool:
    """Its own, and not one that it passes on from the env inside."""
    return callable(getattr(type(layer), MASK_METHOD, None) or vars(layer).get(MASK_METHOD))
