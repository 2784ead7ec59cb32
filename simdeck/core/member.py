"""The base class of an env that is one member of a batch, so that the logic of both is written once."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.error import ResetNeeded

from simdeck.core.batch import Mask


class BatchMember:
    """An env whose episode is held and stepped by a batch, which is its own until a vector env makes one.

    The batch calls `join` on each of its envs. It has `count`, the mask `has_scene`, `is_running(env)`, and
    `saved(env)` with `restore(env, saved)`.
    """

    batch_type: ClassVar[Any]
    _batch: Any
    _position: int

    def join(self, batch: Any, position: int) -> None:
        """Move into a batch, with any episode that is under way."""
        if "_batch" in vars(self) and self._batch.has_scene[self._position]:
            batch.restore(position, self._batch.saved(self._position))
        self._batch, self._position = batch, position

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes its own episode, and none of the rest of its batch."""
        return vars(self) | {"_batch": self._batch.saved(self._position)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        saved = vars(self).pop("_batch")
        self.batch_type([self]).restore(0, saved)

    def _require_episode(self) -> None:
        if not self._batch.is_running(self._position):
            raise ResetNeeded("no episode is running; call reset() before step()")

    def _require_scene(self, before: str) -> None:
        if not self._batch.has_scene[self._position]:
            raise ResetNeeded(f"there is nothing to show; call reset() before {before}()")

    def _own_place(self) -> Mask:
        active = np.zeros(self._batch.count, np.bool_)
        active[self._position] = True
        return active
