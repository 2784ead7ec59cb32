"""What is measured at each step, and the reward that comes from it."""

from dataclasses import dataclass
from typing import Any

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Frame
from simdeck.envs.sc2.features.transformer import VESPENE_WEIGHT

_OUTCOMES: dict[int, int] = {sc_pb.Victory: 1, sc_pb.Defeat: -1}


@dataclass(frozen=True)
class Measurements:
    """What is measured of one player at one step. A user's `reward(previous, current)` is given two of these.

    >>> def reward(previous, current):
    ...     return current.outcome + (current.damage_dealt - previous.damage_dealt) / 1000
    """

    game_loop: int
    outcome: int
    """1 for a victory, -1 for a defeat, and 0 for a tie or while the game goes on."""
    score: int
    """The game's own score. A mini-game keeps its points here."""
    battle_score: float
    """The cost of all that it has killed: minerals, plus 1.5 times the gas."""
    lost_score: float
    """The cost of all that it has lost, counted likewise."""
    damage_dealt: float
    damage_taken: float
    minerals: int
    vespene: int
    food_used: int
    army_count: int


def measure(frame: Frame, battle_score: float, result: int | None) -> Measurements:
    details, player = frame.score.score_details, frame.player
    return Measurements(
        game_loop=frame.game_loop,
        outcome=_OUTCOMES.get(result or 0, 0),
        score=frame.score.score,
        battle_score=battle_score,
        lost_score=_total(details.lost_minerals) + VESPENE_WEIGHT * _total(details.lost_vespene),
        damage_dealt=details.total_damage_dealt.life + details.total_damage_dealt.shields,
        damage_taken=details.total_damage_taken.life + details.total_damage_taken.shields,
        minerals=player.minerals,
        vespene=player.vespene,
        food_used=player.food_used,
        army_count=player.army_count,
    )


def standard_reward(previous: Measurements, current: Measurements, battle_reward: float) -> float:
    traded = (current.battle_score - previous.battle_score) - (current.lost_score - previous.lost_score)
    return current.outcome + battle_reward * traded


def score_reward(previous: Measurements, current: Measurements) -> float:
    """The reward of a mini-game."""
    return current.score - previous.score


def _total(categories: Any) -> float:
    return float(sum(value for _, value in categories.ListFields()))
