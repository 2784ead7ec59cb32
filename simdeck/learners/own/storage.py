"""The files of a checkpoint: JSON and arrays, with no code and no pickle."""

from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from torch import nn

from simdeck.errors import ConfigError
from simdeck.learners.own.blueprint import Blueprint
from simdeck.learners.own.networks import Policy
from simdeck.learners.torch_learner import apart_from_training, arrays_of
from simdeck.stored import MIB, Format, write_atomically

FORMAT = Format("the description of a policy's network", max_bytes=MIB)
_CONTENTS = "network.json"
_POLICY = "policy."


class Contents(BaseModel):
    """What `network.json` holds."""

    format: int = FORMAT.number
    blueprint: Blueprint
    groups: tuple[str, ...]
    """Their names. The arrays of group n are in `weights-n.npz`."""
    masked: bool
    """Whether the env gave action masks."""


def write_groups(folder: Path, contents: Contents, groups: list[nn.Module]) -> None:
    write_atomically(folder / _CONTENTS, contents.model_dump_json(indent=2))
    for number, group in enumerate(groups):
        np.savez(folder / f"weights-{number}.npz", **arrays_of(group))


def read_contents(folder: Path) -> Contents:
    return FORMAT.read(folder / _CONTENTS, Contents.model_validate)


def read_tensors(folder: Path, group: str | None, prefix: str = "") -> dict[str, torch.Tensor]:
    """A group's tensors whose names have the prefix, without it. One policy for all serves any group."""
    names = read_contents(folder).groups
    if len(names) > 1 and group not in names:
        wanted = f"none is called {group}" if group else "name one"
        raise ConfigError(f"{folder} has a policy for each of the groups {', '.join(names)}; {wanted}")
    number = names.index(group) if group in names else 0
    with np.load(folder / f"weights-{number}.npz", allow_pickle=False) as arrays:
        own = (name for name in arrays if name.startswith(prefix))
        return {name.removeprefix(prefix): torch.from_numpy(arrays[name]) for name in own}


def read_policy(folder: Path, group: str | None) -> Policy:
    """A group's policy, on the CPU."""
    blueprint, tensors = read_contents(folder).blueprint, read_tensors(folder, group, _POLICY)
    with torch.device("meta"):  # A damaged description must not take all memory.
        Policy(blueprint).load_state_dict(tensors, assign=True)
    with apart_from_training():
        policy = Policy(blueprint)
    policy.load_state_dict(tensors)
    policy.requires_grad_(False)
    return policy
