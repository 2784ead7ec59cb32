"""How a battle ends, and SMAC's reward, which the whole team shares."""

from typing import NamedTuple

from simdeck.envs.sc2.smac.options import SmacV2Options, TeamOptions
from simdeck.envs.sc2.smac.tables import Episode, Shown
from simdeck.kernels import Table, inlined

LOST, DRAWN, WON, UNDECIDED = -1, 0, 1, 2


class Weights(NamedTuple):
    """The options `reward_...`."""

    death_value: float
    win: float
    defeat: float
    negative_scale: float
    scale_rate: float
    scale: bool
    sparse: bool
    only_positive: bool
    rewards_regrowth: bool
    """SMAC rewards an enemy's shield even for growing back, and SMACv2 does not."""
    has_healer: bool

    @classmethod
    def of(cls, options: TeamOptions) -> "Weights":
        given = [
            kind(getattr(options, f"reward_{name}")) for name, kind in list(cls.__annotations__.items())[:-2]
        ]
        return cls._make([*given, not isinstance(options, SmacV2Options), options.roster.has_healer])


@inlined
def outcome_of(shown: Table[Shown], agent_count: int, weights: Weights) -> int:
    """A medivac cannot win alone."""
    allies = enemies = False
    for row in range(len(shown)):
        fights = shown[row].health > 0 and not shown[row].heals
        allies |= fights and row < agent_count
        enemies |= fights and row >= agent_count
    if not allies:
        return LOST if enemies or weights.has_healer else DRAWN
    return UNDECIDED if enemies else WON


@inlined
def begin_rewards(episode: Episode, shown: Table[Shown], agent_count: int, weights: Weights) -> None:
    """As in SMAC, the scale is that of a game's first battle."""
    if episode.most_reward == 0:
        episode.most_reward = weights.win
        for enemy in shown[agent_count:]:
            episode.most_reward += enemy.health_max + enemy.shield_max + weights.death_value
    for unit in shown:
        unit.strength = unit.health + unit.shield


@inlined
def take_reward(
    episode: Episode, shown: Table[Shown], agent_count: int, weights: Weights, outcome: int
) -> float:
    """For the damage, the kills and the outcome since the last call."""
    dealt = taken = 0.0
    for row in range(len(shown)):
        unit = shown[row]
        loss = unit.strength - unit.health - unit.shield
        if unit.strength > 0 and unit.health <= 0:
            loss += weights.death_value
        unit.strength = unit.health + unit.shield
        if row < agent_count:
            taken += loss
        else:
            dealt += loss
    if weights.sparse:
        reward = 0.0 if outcome == UNDECIDED else float(outcome)
    else:
        reward = dealt - weights.negative_scale * taken
        if weights.only_positive:
            reward = abs(dealt) if weights.rewards_regrowth else max(dealt, 0.0)
        reward += weights.win * (outcome == WON) + weights.defeat * (outcome == LOST)
    return reward / (episode.most_reward / weights.scale_rate) if weights.scale else reward
