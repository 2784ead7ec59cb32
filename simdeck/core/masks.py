"""Action masks in one form: a flag for each value of each part of an action, as in sb3-contrib."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from simdeck.core.info_keys import ACTION_MASK
from simdeck.core.infos import Infos
from simdeck.core.step import Info
from simdeck.errors import BadResultError

Masks = NDArray[np.bool_]
"""A row of flags for each agent, true where a value is allowed."""

MASK_METHOD = "action_masks"
"""The method through which sb3-contrib asks an env for its mask."""
_EITHER_BIT = 2  # In Gymnasium's mask of a MultiBinary, 0 and 1 fix a bit.


def takes_masks(space: Space[Any]) -> bool:
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)


def part_sizes(space: Any) -> NDArray[np.int64]:
    """How many values each part of an action has."""
    if isinstance(space, spaces.MultiBinary):
        return np.full(spaces.flatdim(space), 2)
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)


def given_mask(observation: Any, info: Info) -> Any:
    """The mask as the env gave it, or None. The info's comes first, as wrappers may change the other."""
    if ACTION_MASK in info:
        return info[ACTION_MASK]
    return observation.get(ACTION_MASK) if isinstance(observation, Mapping) else None


def action_mask(space: Space[Any], observation: Any, info: Info) -> Masks | None:
    """One agent's row of flags; None if the env gives no mask."""
    if not takes_masks(space) or (mask := given_mask(observation, info)) is None:
        return None
    row: Masks = as_masks(space, [mask])[0]
    return row


def masks_of_rows(space: Space[Any], observations: Any, infos: Infos, count: int) -> Masks | None:
    """As `action_mask`, for the columns of that many rows. A row that has no mask may do anything."""
    if not takes_masks(space):
        return None
    if ACTION_MASK in infos:
        given = infos.has(ACTION_MASK)
        masks = np.ones((count, part_sizes(space).sum()), np.bool_)
        masks[given] = as_masks(space, infos[ACTION_MASK][given])
        return masks
    if not isinstance(observations, Mapping) or (column := observations.get(ACTION_MASK)) is None:
        return None
    return as_masks(space, np.concatenate(column, axis=1) if isinstance(column, tuple) else column)


def allowed_action(space: Space[Any], action: Any, mask: Any, draws: Iterator[float]) -> Any:
    """One agent's action under the mask that the env gave, which for a `Dict` or `Tuple` has the same parts.

    A forbidden part becomes an allowed value: the next of `draws` chooses it, as in `kept_within`.
    """
    if isinstance(space, spaces.Dict) and isinstance(mask, Mapping):
        return {key: allowed_action(part, action[key], mask.get(key), draws) for key, part in space.items()}
    if isinstance(space, spaces.Tuple) and isinstance(mask, tuple | list) and len(mask) == len(space):
        return tuple(allowed_action(*each, draws) for each in zip(space, action, mask, strict=True))
    if mask is None or not takes_masks(space):
        return action
    return kept_within(space, action, as_masks(space, [mask]), list(islice(draws, np.size(action))))[0]


def as_masks(space: Space[Any], given: Any) -> Masks:
    """Rows of flags from a mask for each agent. A part that allows no value, as after an end, allows all."""
    if not isinstance(given, np.ndarray) or given.dtype.hasobject:
        given = [np.hstack(each) if isinstance(each, tuple | list) else each for each in given]
    flags, sizes = np.reshape(given, (len(given), -1)), part_sizes(space)
    if isinstance(space, spaces.MultiBinary) and flags.shape[1] == len(sizes):
        either = flags == _EITHER_BIT
        flags = np.stack([either | (flags == 0), either | (flags == 1)], axis=2).reshape(len(flags), -1)
    if flags.shape[1] != sizes.sum():
        raise BadResultError(
            f"the env's action_mask has {flags.shape[1]} flags, and {space} needs {sizes.sum()}"
        )
    masks = flags != 0
    has_some = np.logical_or.reduceat(masks, np.cumsum(sizes) - sizes, axis=1)
    return np.asarray(masks | ~np.repeat(has_some, sizes, axis=1))


def kept_within(space: Any, actions: Any, masks: Masks, draws: Any = 0.0) -> NDArray[Any]:
    """A row of `actions` for each mask, with each forbidden part replaced by an allowed value.

    `draws` chooses among those: a number in [0, 1) for each part of each row, where 0 is the first.
    """
    sizes, start = part_sizes(space), np.ravel(getattr(space, "start", 0))
    values = np.reshape(actions, (len(masks), -1)).astype(np.int64) - start
    draws = np.broadcast_to(draws, values.shape)
    for part, flags in enumerate(np.split(masks, np.cumsum(sizes)[:-1], axis=1)):
        counts = flags.cumsum(axis=1)
        drawn = (counts > (draws[:, part] * counts[:, -1])[:, None]).argmax(axis=1)
        values[:, part] = np.where(flags[np.arange(len(flags)), values[:, part]], values[:, part], drawn)
    return np.asarray(values + start, space.dtype).reshape(len(masks), *space.shape)
