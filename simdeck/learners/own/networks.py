"""The policy and the critic, as torch modules."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from simdeck.core.entries import entries_of
from simdeck.learners.inputs import leaves_of
from simdeck.learners.own.blueprint import Blueprint, Part
from simdeck.learners.own.distributions import ContinuousHead, DiscreteHead, Distribution
from simdeck.registry import import_object

Inputs = tuple[Tensor, ...]
"""Each image, with its channels last and in the env's dtype, and then one vector of all the rest."""
Memory = tuple[Tensor, ...]
"""An LSTM's hidden state and cell; empty for a network that has none."""

_HIDDEN_GAIN, _ACTOR_GAIN = math.sqrt(2), 0.01
_MOMENTS_DECAY, _LEAST_VARIANCE = 0.95, 1e-4


class PartEncoder(nn.Module):
    """Prepares one array of the observation, once for each step."""

    def __init__(self, part: Part, image_stride: int) -> None:
        super().__init__()
        self.part, self._stride = part, image_stride
        self._size = size = 1 if part.image_axes else part.size
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def forward(self, values: Tensor) -> Tensor:
        if self.part.image_axes:  # It is scaled later, since a rollout of bytes is four times smaller.
            channels, rows, columns = (axis + 1 for axis in self.part.image_axes)
            images = values.reshape(-1, *(*self.part.shape, 1)[:3]).permute(0, rows, columns, channels)
            return images[:, :: self._stride, :: self._stride].clone(memory_format=torch.contiguous_format)
        numbers = (values.reshape(-1, self._size) - self.centre).float().div_(self.scale)
        if not self.part.choices:
            return numbers
        pairs = zip(numbers.long().unbind(1), self.part.choices, strict=True)
        return torch.cat([nn.functional.one_hot(column, count) for column, count in pairs], 1).float()


class Policy(nn.Module):
    """From the env's observations to actions: `encode`, `perceive`, `recall`, then `distribution`."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, network = blueprint, blueprint.network
        self.encoders = nn.ModuleList(PartEncoder(part, network.image_stride) for part in blueprint.parts)
        self._of_images = [each for each in self.encoders if each.part.image_axes]
        self.convolutions = nn.ModuleList(_convolutions(blueprint, image) for image in blueprint.images)
        self.feature_size = blueprint.vector_size + len(blueprint.images) * network.features_dim
        self.lstm = nn.LSTMCell(self.feature_size, network.lstm_hidden_size) if blueprint.recurrent else None
        if self.lstm:
            self.feature_size += network.lstm_hidden_size
        self.head = DiscreteHead(blueprint) if blueprint.choices else ContinuousHead(blueprint)
        self.actor = Perceptron(
            [self.feature_size, *blueprint.layers.pi, self.head.size], network.activation_fn, _ACTOR_GAIN
        )

    def take_scales(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        """Scale observations as the env declares, and bytes to [0, 1]. Spread actions over their bounds."""
        for encoder, leaf in zip(self.encoders, leaves_of(observation_space), strict=True):
            if entries := entries_of(leaf.space):
                _, centres, scales = zip(*entries, strict=True)
                _fill(encoder.centre, centres)
                _fill(encoder.scale, scales)
            elif encoder.part.choices:
                _fill(encoder.centre, leaf.space.start)
            elif leaf.holds_bytes:
                _fill(encoder.scale, 255)
        if isinstance(action_space, spaces.Box):
            _fill(self.head.middle, action_space.high / 2 + action_space.low / 2)
            _fill(self.head.half_range, action_space.high / 2 - action_space.low / 2)

    def encode(self, arrays: Iterable[Tensor]) -> Inputs:
        """The network's inputs, from the arrays of some rows' observations."""
        images: list[Tensor] = []
        vectors: list[Tensor] = []
        for encoder, values in zip(self.encoders, arrays, strict=True):
            (images if encoder.part.image_axes else vectors).append(encoder(values))
        return (*images, _joined(vectors)) if vectors else tuple(images)

    def perceive(self, inputs: Sequence[Tensor]) -> Tensor:
        """A vector of features for each row."""
        features = list(inputs)
        for number, encoder in enumerate(self._of_images):
            image = inputs[number].permute(0, 3, 1, 2).to(torch.float32, copy=True).div_(encoder.scale)
            features[number] = self.convolutions[number](image)
        return _joined(features)

    def blank_memory(self, rows: int) -> Memory:
        if not self.lstm:
            return ()
        return tuple(self.lstm.weight_hh.new_zeros(rows, self.lstm.hidden_size) for _ in range(2))

    def recall(self, features: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """The features with what the LSTM makes of them, and its memory after this step."""
        if not self.lstm:
            return features, memory
        memory = self.lstm(features, memory)
        return torch.cat([features, memory[0]], 1), memory

    def recall_run(self, features: Tensor, memory: Memory, began: Tensor) -> Tensor:
        """`recall` for each step of the first axis in turn. `began` marks where the next step is a first."""
        steps = []
        for now, begins in zip(features, began, strict=True):
            now, memory = self.recall(now, memory)
            memory = forgotten(memory, begins)
            steps.append(now)
        return torch.stack(steps)

    def distribution(self, features: Tensor, masks: Tensor | None) -> Distribution:
        return self.head.forward(self.actor.forward(features), masks)


class Critic(nn.Module):
    """Estimates the return of each signal: the reward, and under a cost limit the cost.

    Its outputs are in units of the returns' running mean and spread, once `follow` has been told of some.
    """

    def __init__(self, policy: Policy, state_size: int, signals: int) -> None:
        super().__init__()
        widths = [policy.feature_size + state_size, *policy.blueprint.layers.vf, signals]
        self.layers = Perceptron(widths, policy.blueprint.network.activation_fn, last_gain=1.0)
        self.register_buffer("mean", torch.zeros(signals))
        self.register_buffer("variance", torch.ones(signals))
        self.register_buffer("weight", torch.zeros(()))

    def forward(self, features: Tensor, states: Tensor | None) -> Tensor:
        return self.layers.forward(features if states is None else torch.cat([features, states], -1))

    def values(self, features: Tensor, states: Tensor | None) -> Tensor:
        """In the signals' own units."""
        return self.mean + self.variance.sqrt() * self.forward(features, states)

    def follow(self, returns: Tensor) -> None:
        """Move the running mean and variance towards those of a batch of returns."""
        self.weight.mul_(_MOMENTS_DECAY).add_(1)
        share, shift = 1 / self.weight, returns.mean(0) - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * returns.var(0, correction=0)
        self.variance.copy_(variance.clamp(min=_LEAST_VARIANCE))
        self.mean.add_(share * shift)

    def targets(self, returns: Tensor) -> Tensor:
        """What `forward` should give for these returns."""
        return (returns - self.mean) / self.variance.sqrt()


class Perceptron(nn.Module):
    """Linear layers with an activation between them.

    A weight has a row for each input, unlike `nn.Linear`'s, whose transposes slow small batches down.
    """

    def __init__(self, widths: Sequence[int], activation: str, last_gain: float) -> None:
        super().__init__()
        self.weights = nn.ParameterList(torch.zeros(pair) for pair in pairwise(widths))
        self.biases = nn.ParameterList(torch.zeros(width) for width in widths[1:])
        self.gains = [_HIDDEN_GAIN] * (len(widths) - 2) + [last_gain]
        self._activate = import_object(activation)().forward
        *self._hidden, self._last = zip(self.weights, self.biases, strict=True)

    def forward(self, values: Tensor) -> Tensor:
        for weight, bias in self._hidden:
            values = self._activate(bias.addmm(values, weight))
        weight, bias = self._last
        return bias.addmm(values, weight)


def initialise(policy: Policy, critic: nn.Module, seed: int) -> None:
    """Orthogonal weights from the seed alone. The actor starts out with all actions about as likely."""
    generator = torch.Generator().manual_seed(seed)
    for layer in (*policy.modules(), *critic.modules()):
        if isinstance(layer, Perceptron):
            for weight, gain in zip(layer.weights, layer.gains, strict=True):
                nn.init.orthogonal_(weight, gain, generator)
        for name, values in layer.named_parameters(recurse=False):
            if name.startswith("weight"):
                nn.init.orthogonal_(values, 1.0 if layer is policy.lstm else _HIDDEN_GAIN, generator)
            elif name.startswith("bias"):
                nn.init.zeros_(values)


def forgotten(memory: Memory, begins: Tensor) -> Memory:
    """The memory, with zeros in the rows that begin an episode."""
    return tuple(each.masked_fill(begins[:, None], 0) for each in memory)


def _convolutions(blueprint: Blueprint, image: Part) -> nn.Sequential:
    network, layers = blueprint.network, []
    before = image.image_shape(network.image_stride)[0]
    for channels, kernel, stride in network.conv_layers:
        layers += [nn.Conv2d(before, channels, kernel, stride), nn.ReLU(inplace=True)]
        before = channels
    last = nn.Linear(blueprint.convolved_size(image), network.features_dim)
    return nn.Sequential(*layers, nn.Flatten(), last, nn.ReLU(inplace=True))


def _joined(vectors: Sequence[Tensor]) -> Tensor:
    return vectors[0] if len(vectors) == 1 else torch.cat(list(vectors), 1)


def _fill(buffer: Tensor, values: Any) -> None:
    buffer.copy_(torch.tensor(np.ravel(values).astype(np.float32)))
