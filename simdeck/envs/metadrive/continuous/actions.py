"""The action spaces of `metadrive`, and how an action becomes steering and throttle."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.envs.metadrive.continuous.options import CarOptions
from simdeck.kernels import kernel

_ALONE = np.ones(1, np.bool_)


class Actions:
    """Steering (positive to the left) and throttle (negative brakes), as numbers or as steps of a grid."""

    def __init__(self, options: CarOptions) -> None:
        self._grid = np.array([options.discrete_steering_dim, options.discrete_throttle_dim])
        self.space: spaces.Space[Any]
        if not options.discrete_action:
            self.space = spaces.Box(-1, 1, (2,), np.float32)
            self._wanted = "steering and throttle, each from -1 to 1"
        elif options.use_multi_discrete:
            self.space = spaces.MultiDiscrete(self._grid)
            self._wanted = f"steering and throttle, as whole numbers below {self._grid.tolist()}"
        else:
            self.space = spaces.Discrete(int(self._grid.prod()))
            self._wanted = f"a whole number from 0 to {self._grid.prod() - 1}"
        self._discrete = options.discrete_action

    def controls(self, action: Any) -> NDArray[np.float64]:
        """One row of steering and throttle. An action outside the space raises `ValueError`."""
        given = np.asarray(action)
        if self._well_formed(given):
            controls = self._decode(given[None])
            if _first_refused(controls, _ALONE) < 0:
                return controls
        raise ValueError(f"the action should be {self._wanted}, not {action!r}")

    def batch_controls(self, actions: Any, active: NDArray[np.bool_]) -> NDArray[np.float64]:
        """As `controls`, with a row for each env. Only the active ones are checked."""
        controls = self._decode(np.asarray(actions))
        if (refused := _first_refused(controls, active)) >= 0:
            self.controls(actions[refused])
        return controls

    def stacked_controls(self, actions: Iterable[Any]) -> NDArray[np.float64] | None:
        """As `controls`, for one or more actions at once. None if any is outside the space."""
        try:
            given = [np.asarray(action) for action in actions]
        except ValueError:  # Its parts differ in length.
            return None
        if not all(map(self._well_formed, given)):
            return None
        controls = self._decode(np.array(given, self.space.dtype))
        return controls if _first_refused(controls, np.ones(len(given), np.bool_)) < 0 else None

    def _well_formed(self, action: NDArray[Any]) -> bool:
        kinds = "iu" if self._discrete else "iuf"
        return action.shape == self.space.shape and action.dtype.kind in kinds

    def _decode(self, actions: NDArray[Any]) -> NDArray[np.float64]:
        if not self._discrete:
            return actions.astype(np.float32, copy=False).astype(np.float64, order="C")
        if actions.ndim == 1:  # Steering changes fastest.
            actions = np.stack([actions % self._grid[0], actions // self._grid[0]], axis=1)
        return np.ascontiguousarray(2.0 * actions / (self._grid - 1) - 1)


@kernel
def _first_refused(controls: NDArray[np.float64], active: NDArray[np.bool_]) -> int:
    """The first active row that is outside the range, or -1."""
    for row in range(len(active)):
        if active[row] and not (abs(controls[row, 0]) <= 1 and abs(controls[row, 1]) <= 1):
            return row
    return -1
