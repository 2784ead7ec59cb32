"""A Stable-Baselines3 policy as simdeck's actors."""

import inspect
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from scipy import special
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.policies import BasePolicy

from simdeck.core.masks import Masks
from simdeck.core.spaces import map_arrays
from simdeck.learners.base import Actor, ActorRows, ActorState, BatchActor
from simdeck.learners.sb3.masking import Masking
from simdeck.learners.torch_learner import seeded, torch_threads, unvalidated_distributions

_TINY = 1e-12


class Actors:
    """Gives a model's network the env's masks, in whichever way it takes them."""

    def __init__(self, model: Any) -> None:
        self._network, self._masking = model.policy, Masking(model)
        self._network.set_training_mode(False)
        self._is_plain = type(self._network).predict is BasePolicy.predict
        self._takes_masks = "action_masks" in inspect.signature(self._network.predict).parameters

    def for_one(self) -> Actor:
        def act(observation: Any, state: ActorState) -> Any:
            mask = state.action_mask()
            masks = None if mask is None else mask[None]
            action, state.memory = self._predict(observation, state.memory, masks, state.deterministic)
            return action

        return seeded(act)

    def for_rows(self, deterministic: bool) -> BatchActor | None:
        """It samples by adding each row's own noise to the last layer, and taking the best action then."""
        noise = None if deterministic else self._noise()
        if noise is None and not deterministic:
            return None

        def act(observations: Any, state: ActorRows) -> Any:
            # The library keeps a recurrent state with its layers first.
            memory = tuple(each.swapaxes(0, 1) for each in state.memory) or None
            if noise and state.draws is not None:
                noise.draws = state.draws.clip(_TINY)
            with torch_threads(1):  # More threads would change the rounding.
                if self._is_plain:
                    return self._best_actions(observations, state.action_masks)
                actions, memory = self._predict(observations, memory, state.action_masks, True)
            state.memory = tuple(each.swapaxes(0, 1) for each in memory or ())
            return actions

        return act

    def _predict(self, observations: Any, memory: Any, masks: Masks | None, deterministic: bool) -> Any:
        self._masking.allow(masks)
        given = {"action_masks": masks} if self._takes_masks else {}
        return self._network.predict(observations, memory, deterministic=deterministic, **given)

    def _best_actions(self, observations: Any, masks: Masks | None) -> Any:
        """As the library's own `predict`, which spends half its time on setting each layer's mode."""
        network, space = self._network, self._network.action_space
        self._masking.allow(masks)
        with torch.inference_mode(), unvalidated_distributions():
            chosen = network._predict(map_arrays(torch.from_numpy, observations), deterministic=True)
        actions = chosen.numpy().reshape(-1, *space.shape)
        is_squashed = isinstance(space, spaces.Box) and network.squash_output
        return network.unscale_action(actions) if is_squashed else actions

    def _noise(self) -> "_Noise | None":
        """None unless the policy has a distribution of its last layer alone, as PPO's has."""
        network = self._network
        distribution = getattr(network, "action_dist", None)
        is_box = isinstance(network.action_space, spaces.Box)
        is_gaussian = type(distribution) is DiagGaussianDistribution
        if not hasattr(network, "action_net") or (is_box and not is_gaussian):
            return None
        noise = _Noise(network)
        network.action_net.register_forward_hook(noise)
        return noise


class _Noise:
    """A hook that turns draws from 0 to 1 into the noise under which the best action is a sample."""

    draws: Any

    def __init__(self, network: Any) -> None:
        self._space = network.action_space
        is_box = isinstance(self._space, spaces.Box)
        self._spread = network.log_std.exp().numpy(force=True) if is_box else None

    def __call__(self, layer: Any, inputs: Any, output: Any) -> Any:
        if self._spread is not None:
            noise = self._spread * special.ndtri(self.draws)
        elif output.shape[1] == self.draws.shape[1] and isinstance(self._space, spaces.MultiBinary):
            noise = special.logit(self.draws)
        elif isinstance(self._space, spaces.MultiBinary):  # sb3-contrib has two logits for each bit.
            noise = np.stack([np.zeros_like(self.draws), special.logit(self.draws)], axis=2)
        else:
            noise = -np.log(-np.log(self.draws))
        return output + torch.as_tensor(noise, dtype=output.dtype).reshape(output.shape)
