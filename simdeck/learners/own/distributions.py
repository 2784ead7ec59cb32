"""The policy's last step: a distribution over actions. Unlike torch's own, it samples from given noise."""

import math
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logit, ndtri
from torch import Tensor, nn

from simdeck.learners.own.blueprint import Blueprint

_FORBIDDEN = -1e8
_TINY = 1e-12
_LOG_ROOT_TAU = math.log(math.tau) / 2


class Categorical:
    """A choice for each part of an action. `logits` has the axes row, value and part."""

    def __init__(self, logits: Tensor) -> None:
        self.logits = logits

    @cached_property
    def log_probs(self) -> Tensor:
        return self.logits.log_softmax(1)

    def best(self) -> Tensor:
        return self.logits.argmax(1)

    def sample(self, noise: Tensor) -> Tensor:
        """The best after Gumbel noise, which is a draw from the distribution."""
        return (self.logits + noise).argmax(1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probs.gather(1, actions[:, None]).sum((1, 2))

    def mean_entropy(self) -> Tensor:
        return (self.log_probs.exp() * self.log_probs).sum() / -len(self.log_probs)


class Gaussian:
    """A normal distribution for each part of an action, in whose units the bounds are -1 and 1."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    def best(self) -> Tensor:
        return self.mean

    def sample(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise)

    def log_prob(self, actions: Tensor) -> Tensor:
        """Less a constant, which no ratio of two probabilities has."""
        distances = (actions - self.mean) / self.log_std.exp()
        return torch.addcmul(-self.log_std, distances, distances, value=-0.5).sum(1)

    def mean_entropy(self) -> Tensor:
        return (self.log_std + (_LOG_ROOT_TAU + 0.5)).sum()


Distribution = Categorical | Gaussian


class DiscreteHead(nn.Module):
    """Turns a network's outputs into a `Categorical`. Parts with fewer values than others are padded."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        sizes = np.array(blueprint.choices)
        values = np.arange(sizes.max())[:, None]
        self._shape, self.size = (len(values), len(sizes)), len(values) * len(sizes)
        self._is_padded, self._action_shape = bool(sizes.min() < sizes.max()), blueprint.action_shape
        self.register_buffer("exists", torch.as_tensor(values < sizes), persistent=False)
        self._places = np.cumsum(sizes) - sizes + np.minimum(values, sizes - 1)
        self.register_buffer("places_in_mask", torch.as_tensor(self._places), persistent=False)
        self.draw_count = int(sizes.sum())

    def noise(self, draws: NDArray[np.float64]) -> NDArray[np.float32]:
        """What `sample` takes, from `draw_count` numbers between 0 and 1 for each row."""
        if draws.shape[1] < self.draw_count:  # A `MultiBinary` is given one for each bit.
            return np.stack([np.zeros_like(draws), logit(draws)], 1, dtype=np.float32)
        return -np.log(-np.log(np.maximum(draws, _TINY).take(self._places, 1))).astype(np.float32)

    def forward(self, outputs: Tensor, masks: Tensor | None) -> Categorical:
        logits = outputs.view(-1, *self._shape)
        if masks is not None:
            logits = logits.where(masks[:, self.places_in_mask] & self.exists, _FORBIDDEN)
        elif self._is_padded:
            logits = logits.where(self.exists, _FORBIDDEN)
        return Categorical(logits)

    def for_env(self, actions: Tensor) -> Tensor:
        return actions.reshape(-1, *self._action_shape)


class ContinuousHead(nn.Module):
    """Turns a network's outputs into a `Gaussian`, whose spread is learnt and the same in every state."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.draw_count = self.size = math.prod(blueprint.action_shape)
        self._action_shape = blueprint.action_shape
        self.log_std = nn.Parameter(torch.full((self.size,), blueprint.network.log_std_init))
        self.register_buffer("middle", torch.zeros(self.size))
        self.register_buffer("half_range", torch.ones(self.size))

    def noise(self, draws: NDArray[np.float64]) -> NDArray[np.float32]:
        """What `sample` takes, from `draw_count` numbers between 0 and 1 for each row."""
        return ndtri(np.maximum(draws, _TINY)).astype(np.float32)

    def forward(self, outputs: Tensor, masks: None) -> Gaussian:
        return Gaussian(outputs, self.log_std)

    def for_env(self, actions: Tensor) -> Tensor:
        return torch.addcmul(self.middle, self.half_range, actions.clamp(-1, 1)).reshape(
            -1, *self._action_shape
        )
