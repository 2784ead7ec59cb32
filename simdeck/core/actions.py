"""Actions for any space: the idle one, one written in YAML, and whether one is valid."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from simdeck.core.spaces import Tree


def holds_action(space: Space[Any], action: Any) -> bool:
    """As `space.contains`, but a float Box takes numbers of any precision."""
    if isinstance(space, spaces.Dict) and isinstance(action, Mapping):
        return action.keys() == space.keys() and all(holds_action(space[key], action[key]) for key in action)
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        try:
            action = np.asarray(action, space.dtype)
        except (TypeError, ValueError):
            return False
    return bool(space.contains(action))


def require_action(space: Space[Any], action: Any) -> None:
    """Raise `ValueError` unless the space holds the action."""
    if not holds_action(space, action):
        raise ValueError(f"the action {action!r} is outside the space {space}")


def require_actions(space: Space[Any], actions: Any) -> None:
    """As `require_action`, for columns with a row for each action."""
    if isinstance(space, spaces.Discrete) and actions.ndim == 1 and actions.dtype.kind in "iu":
        inside = (actions >= space.start) & (actions < space.start + space.n)
    elif isinstance(space, spaces.Box) and actions.shape[1:] == space.shape and actions.dtype == space.dtype:
        inside = (actions >= space.low) & (actions <= space.high)
    else:
        inside = np.zeros(1, np.bool_)
    if not inside.all():
        tree = Tree(space)
        for row in range(len(tree.flatten(actions)[0])):
            require_action(space, tree.row(actions, row))


def zero_action(space: Space[Any]) -> Any:
    """The action that is zero in every part."""
    if isinstance(space, spaces.Dict):
        return {name: zero_action(part) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(zero_action, space))
    return 0 if isinstance(space, spaces.Discrete) else np.zeros(space.shape or (), space.dtype)


def as_action(space: Space[Any], written: Any) -> Any:
    """An action as YAML holds it, in the types of the space. What cannot become one is left as it is."""
    if isinstance(space, spaces.Dict) and isinstance(written, Mapping):
        given = {
            name: as_action(space[name], part) if name in space.spaces else part
            for name, part in written.items()
        }
        return zero_action(space) | given
    if isinstance(space, spaces.Tuple) and isinstance(written, list) and len(written) == len(space):
        return tuple(map(as_action, space, written))
    if isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        try:
            array = np.asarray(written, space.dtype)
        except (TypeError, ValueError, OverflowError):
            return written
        return array if np.allclose(array, np.asarray(written, float)) else written
    return written
