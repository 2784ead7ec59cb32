"""SMAC's reward, which the whole team shares."""

from simdeck.envs.sc2.smac.options import SmacOptions
from simdeck.envs.sc2.smac.units import Units


class TeamReward:
    """The reward of one episode: damage, kills and the outcome. Call it once after each step."""

    def __init__(self, options: SmacOptions, units: Units) -> None:
        self._options = options
        self._strength, self._alive = units.health + units.shield, units.alive
        enemies = (units.health_max + units.shield_max)[units.agent_count :]
        most = float(enemies.sum()) + len(enemies) * options.reward_death_value + options.reward_win
        self._divisor = most / options.reward_scale_rate if options.reward_scale else 1.0

    def __call__(self, units: Units, outcome: int | None) -> float:
        options, strength = self._options, units.health + units.shield
        losses = self._strength - strength + options.reward_death_value * (self._alive & ~units.alive)
        self._strength, self._alive = strength, units.alive
        if options.reward_sparse:
            return (outcome or 0) / self._divisor
        dealt = float(losses[units.agent_count :].sum())
        if options.reward_only_positive:
            reward = abs(dealt)  # As in SMAC, an enemy's shield is rewarded even for growing back.
        else:
            reward = dealt - options.reward_negative_scale * float(losses[: units.agent_count].sum())
        bonus = options.reward_win if outcome == 1 else options.reward_defeat if outcome == -1 else 0.0
        return (reward + bonus) / self._divisor
