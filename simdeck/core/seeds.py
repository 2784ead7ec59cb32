"""Seeds that follow from other seeds. Stored results depend on these recipes, so they never change."""

from collections.abc import Sequence

import numpy as np


def derived_seeds(entropy: int | Sequence[int], place: Sequence[int] = (), count: int = 1) -> list[int]:
    """Independent seeds for one `place` under `entropy`, such as an episode of a run.

    They have 31 bits, since many simulators take a signed 32-bit seed.

    >>> derived_seeds(0, place=[3], count=2) == derived_seeds(0, place=[3], count=3)[:2]
    True
    """
    words = np.random.SeedSequence(entropy, spawn_key=tuple(place)).generate_state(count)
    return [int(word) >> 1 for word in words]
