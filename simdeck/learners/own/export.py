"""A policy as an ONNX model, from the env's observation to its action."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from simdeck.errors import ConfigError
from simdeck.learners.base import Normaliser
from simdeck.learners.own.blueprint import Part
from simdeck.learners.own.networks import Policy
from simdeck.libraries import ONNX

_OPSET = 18
_MEMORY = ("hidden", "cell")
_EXAMPLE_ROWS = 2  # With 1, the number of rows would count as fixed.


class _Normalise(nn.Module):
    """A frozen `normalize_observation`. It works in float64, as the wrapper does."""

    def __init__(self, normaliser: Normaliser, part: Part) -> None:
        super().__init__()
        mean, spread = normaliser.mean, normaliser.spread
        if mean.shape != part.shape and (mean.ndim, len(part.shape)) != (1, 1):
            raise ConfigError("an image is stacked after it is normalised; train with frame_stack first")
        # A stack of vectors repeats them.
        self.register_buffer("mean", torch.tensor(np.resize(mean, part.shape)))
        self.register_buffer("spread", torch.tensor(np.resize(spread, part.shape)))
        self._clip = normaliser.clip

    def forward(self, values: Tensor) -> Tensor:
        return ((values.double() - self.mean) / self.spread).float().clamp(-self._clip, self._clip)


class _Graph(nn.Module):
    """Takes the observation's arrays, then any mask, then any memory."""

    def __init__(self, policy: Policy, masked: bool, normalisers: Sequence[Normaliser]) -> None:
        super().__init__()
        self.policy, self._masked = policy, masked
        self.normalise = nn.ModuleList(
            nn.Sequential(*(_Normalise(each, part) for each in normalisers if each.part == part.name))
            for part in policy.blueprint.parts
        )

    def forward(self, given: list[Tensor]) -> tuple[Tensor, ...]:
        policy, count = self.policy, len(self.normalise)
        arrays = [normalise(values) for normalise, values in zip(self.normalise, given[:count], strict=True)]
        masks, memory = given[count] if self._masked else None, tuple(given[count + self._masked :])
        features, memory = policy.recall(policy.perceive(policy.encode(arrays)), memory)
        distribution = policy.distribution(features, masks)
        action = policy.head.for_env(distribution.best())
        if policy.blueprint.choices:
            return action, distribution.log_probs.exp().transpose(1, 2), *memory  # type: ignore[union-attr]
        return action, *memory


def as_onnx(policy: Policy, masked: bool, normalisers: Sequence[Normaliser]) -> bytes:
    """The model's file. Every input and output has a row for each agent, and any number of rows."""
    ONNX.require("simdeck export")
    blueprint = policy.blueprint
    inputs = {
        f"observation.{part.name}".rstrip("."): torch.tensor(
            np.zeros((_EXAMPLE_ROWS, *part.shape), part.dtype)
        )
        for part in blueprint.parts
    }
    if masked:
        inputs["action_mask"] = torch.ones(_EXAMPLE_ROWS, sum(blueprint.choices), dtype=torch.bool)
    inputs |= dict(zip(_MEMORY, policy.blank_memory(_EXAMPLE_ROWS), strict=False))
    outputs = ["action", "probabilities"] if blueprint.choices else ["action"]
    outputs += [f"next_{name}" for name in _MEMORY if blueprint.recurrent]
    rows = torch.export.Dim("rows")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It lists torchvision's operators as missing.
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Graph(policy, masked, normalisers).eval(),
            (list(inputs.values()),),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=([{0: rows}] * len(inputs),),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    model = program.model_proto
    model.producer_name = "simdeck"
    for node in model.graph.node:  # They hold the paths of the source files.
        del node.metadata_props[:]
    return bytes(model.SerializeToString())
