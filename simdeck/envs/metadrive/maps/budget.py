"""How long the search for a map goes on. MetaDrive's own would try for ever to lay blocks that cannot fit."""

from simdeck.errors import ConfigError

_SPARE_ATTEMPTS, _ATTEMPTS_PER_BLOCK = 200, 10
_SHORT_MAP_BLOCKS, _RETRIES_PER_BLOCK = 5, 100
_STUCK_ATTEMPTS, _FIRST_UNDO_BLOCKS = 40, 3


class SearchBudget:
    """Counts the attempts at one map's blocks. Both engines follow it, and so lay the same map.

    MetaDrive goes back one block at a time, which never frees a long road that has walled itself in.
    So once its search has had a fair share of attempts, a road that is stuck goes back further.
    """

    def __init__(self, blocks: int | str, seed: int) -> None:
        self._blocks, self._seed = blocks, seed
        self.block_count = blocks if isinstance(blocks, int) else len(blocks)
        self._fair_share = _SPARE_ATTEMPTS + _ATTEMPTS_PER_BLOCK * self.block_count
        self._limit = self._fair_share + _RETRIES_PER_BLOCK * max(self.block_count - _SHORT_MAP_BLOCKS, 0)
        self._attempts = self._attempts_at_progress = 0
        self._longest, self._undo = 0, _FIRST_UNDO_BLOCKS

    def count_attempt(self) -> None:
        """Raises `ConfigError` if none is left."""
        self._attempts += 1
        if self._attempts > self._limit:
            raise ConfigError(
                f"MetaDrive cannot lay out map {self._blocks} with map_seed {self._seed}: its roads keep "
                "crossing; use fewer or narrower lanes, or other blocks"
            )

    def blocks_to_undo(self, laid: int) -> int:
        """Call it before each new block. How many of the `laid` ones should be taken up instead."""
        if laid > self._longest:
            self._longest, self._undo, self._attempts_at_progress = laid, _FIRST_UNDO_BLOCKS, self._attempts
        if self._attempts < max(
            self._fair_share, self._attempts_at_progress + _STUCK_ATTEMPTS + 3 * self._undo
        ):
            return 0
        undo = min(self._undo, laid)
        self._undo, self._attempts_at_progress = self._undo + _FIRST_UNDO_BLOCKS, self._attempts
        return undo
