"""The worth of what a player has destroyed."""

from typing import Any

from simdeck.envs.sc2.features.wire import Decoded, decode

VESPENE_WEIGHT = 1.5


def battle_score(decoded: Decoded) -> float:
    minerals: float = sum(decoded.frame["killed_minerals"][0].tolist())
    vespene: float = sum(decoded.frame["killed_vespene"][0].tolist())
    return minerals + VESPENE_WEIGHT * vespene


def compute_battle_score(obs: Any) -> float:
    """The minerals, plus 1.5 times the gas, of all that was killed; 0 for no observation.

    >>> compute_battle_score(None)
    0.0
    """
    return 0.0 if obs is None else battle_score(decode(obs))
