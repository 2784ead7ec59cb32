"""All that it takes to build a policy's network again, as plain data."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import BaseModel, PositiveInt

from simdeck.core.masks import part_sizes, takes_masks
from simdeck.errors import ConfigError
from simdeck.learners.base import Task
from simdeck.learners.inputs import Leaf, leaves_of
from simdeck.learners.own.options import Layers, NetworkOptions

_DEFAULT_LAYERS = (64, 64)


class Part(BaseModel):
    """One array of the observation."""

    name: str
    """Its keys, joined by dots; empty if it is the whole observation."""
    shape: tuple[PositiveInt, ...]
    dtype: str
    image_axes: tuple[int, int, int] | None
    """For an image, where its channels, rows and columns are."""
    choices: tuple[PositiveInt, ...]
    """For a discrete part, how many values each of its numbers has."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def image_shape(self, stride: int) -> tuple[int, ...]:
        """The channels, rows and columns that the network sees."""
        channels, rows, columns = ((*self.shape, 1)[axis] for axis in self.image_axes or ())
        return channels, math.ceil(rows / stride), math.ceil(columns / stride)


class Blueprint(BaseModel):
    """A policy's inputs, layers and outputs."""

    parts: tuple[Part, ...]
    network: NetworkOptions
    recurrent: bool
    choices: tuple[PositiveInt, ...]
    """For discrete actions, how many values each part has."""
    action_shape: tuple[PositiveInt, ...]

    @classmethod
    def of(cls, task: Task) -> "Blueprint":
        settings, actions = task.hyperparameters, task.action_space
        return cls(
            parts=tuple(map(_part, leaves_of(task.observation_space))),
            network=settings.policy_kwargs,
            recurrent=settings.recurrent,
            choices=tuple(part_sizes(actions).tolist()) if takes_masks(actions) else (),
            action_shape=actions.shape or (),
        )

    @property
    def images(self) -> list[Part]:
        return [part for part in self.parts if part.image_axes]

    @property
    def vector_size(self) -> int:
        """Of all that is no image, with discrete parts one-hot."""
        return sum(sum(part.choices) or part.size for part in self.parts if not part.image_axes)

    @property
    def layers(self) -> Layers:
        given = self.network.net_arch
        if given is None:
            given = _DEFAULT_LAYERS if self.vector_size else ()
        return given if isinstance(given, Layers) else Layers(pi=given, vf=given)

    def convolved_size(self, image: Part) -> int:
        """How many numbers the convolutions leave of an image."""
        channels, rows, columns = seen = image.image_shape(self.network.image_stride)
        for channels, kernel, stride in self.network.conv_layers:  # noqa: B007 - The last one's are wanted.
            rows, columns = (rows - kernel) // stride + 1, (columns - kernel) // stride + 1
            if min(rows, columns) < 1:
                raise ConfigError(
                    f"train.hyperparameters.policy_kwargs: conv_layers leave nothing of an image of "
                    f"{seen[1]} by {seen[2]}; make them smaller, or lower image_stride"
                )
        return channels * rows * columns


def _part(leaf: Leaf) -> Part:
    space: Any = leaf.space
    is_discrete = isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
    return Part(
        name=".".join(map(str, leaf.path)),
        shape=space.shape,
        dtype=np.dtype(space.dtype).name,
        image_axes=leaf.image_axes,
        choices=tuple(part_sizes(space).tolist()) if is_discrete else (),
    )
