"""SMAC's observations and global state, made for all agents at once."""

import numpy as np

from simdeck.envs.sc2.smac.actions import FIRST_MOVE, FIRST_TARGET, Bearings
from simdeck.envs.sc2.smac.options import SmacOptions
from simdeck.envs.sc2.smac.units import Array, Ground, Units, look_up

SIGHT_RANGE = 9.0
_AROUND = np.array([(0, 2), (0, -2), (2, 0), (-2, 0), (1, 1), (-1, -1), (1, -1), (-1, 1), (0, 0)])
"""Where the terrain is sampled, in moves from the unit's cell."""
_PATHING_POINTS = 8
_PLACE = 4  # A flag, the distance, and the offsets in x and y.


class Encoder:
    """Lays out the observations and the state that one set of options asks for."""

    def __init__(self, options: SmacOptions) -> None:
        self._options = options
        battle = options.battle
        self._count = count = battle.n_agents
        self._ally_shields, self._enemy_shields = battle.a_race == "P", battle.b_race == "P"
        self._own_health = options.obs_own_health or options.obs_all_health
        self.action_count = FIRST_TARGET + battle.n_enemies
        self._one_hot = np.eye(self.action_count)
        self._agents = np.arange(count)[:, None]
        self._others = np.array([np.delete(np.arange(count), row) for row in range(count)])

        ally_vitals, enemy_vitals, bits = (
            1 + self._ally_shields,
            1 + self._enemy_shields,
            battle.unit_type_bits,
        )
        terrain = 4 + _PATHING_POINTS * options.obs_pathing_grid + len(_AROUND) * options.obs_terrain_height
        enemy = _PLACE + enemy_vitals * options.obs_all_health + bits
        ally = (
            _PLACE + ally_vitals * options.obs_all_health + bits + self.action_count * options.obs_last_action
        )
        own = ally_vitals * self._own_health + bits + 2 * options.obs_timestep_number
        self.observation_size = terrain + battle.n_enemies * enemy + (count - 1) * ally + own
        self.state_size = (
            count * self.observation_size
            if options.obs_instead_of_state
            else count * (3 + ally_vitals + bits + self.action_count * options.state_last_action)
            + battle.n_enemies * (2 + enemy_vitals + bits)
            + options.state_timestep_number
        )

    def observations(
        self,
        units: Units,
        bearings: Bearings,
        ground: Ground,
        masks: Array,
        last_actions: Array | None,
        step: int,
    ) -> Array:
        """A row for each agent: the terrain, each enemy, each ally, and itself. All is 0 for the dead."""
        options, count = self._options, self._count
        allies, enemies = slice(count), slice(count, None)
        place = np.ones((*bearings.distances.shape, _PLACE), np.float32)
        place[:, enemies, 0] = masks[:, FIRST_TARGET:]
        place[..., 1] = bearings.distances / SIGHT_RANGE
        place[..., 2:] = bearings.offsets / SIGHT_RANGE
        in_sight = (bearings.distances < SIGHT_RANGE) & units.alive
        ally_traits = _traits(units, allies, options.obs_all_health, self._ally_shields)
        if options.obs_last_action:
            ally_traits = np.hstack([ally_traits, self._last_actions(last_actions)])
        enemy_traits = _traits(units, enemies, options.obs_all_health, self._enemy_shields)
        parts = [
            masks[:, FIRST_MOVE:FIRST_TARGET],
            *self._terrain(units.position[allies], ground),
            _as_seen(place[:, enemies], enemy_traits, in_sight[:, enemies]).reshape(count, -1),
            _as_seen(place[:, allies], ally_traits, in_sight[:, allies])[self._agents, self._others].reshape(
                count, -1
            ),
            _traits(units, allies, self._own_health, self._ally_shields),
        ]
        if options.obs_timestep_number:  # SMAC leaves a 0 before the time.
            parts.append(np.zeros((count, 2)))
        result = np.concatenate(parts, axis=1, dtype=np.float32)
        result[~units.alive[allies]] = 0
        if options.obs_timestep_number:
            result[:, -1] = step / options.episode_limit
        return result

    def state(self, units: Units, ground: Ground, last_actions: Array | None, step: int) -> Array:
        """Each ally, each enemy, and then the last actions and the time if they are asked for."""
        options, allies, enemies = self._options, slice(self._count), slice(self._count, None)
        place = (units.position - np.divide(ground.walkable.shape, 2)) / ground.playable_size
        readiness = np.where(units.is_healer, units.energy, units.cooldown)[allies] / units.cooldown_scale
        ally_traits = _traits(units, allies, True, self._ally_shields)
        enemy_traits = _traits(units, enemies, True, self._enemy_shields)
        own = np.column_stack([ally_traits[:, 0], readiness, place[allies], ally_traits[:, 1:]])
        theirs = np.column_stack([enemy_traits[:, 0], place[enemies], enemy_traits[:, 1:]])
        own[~units.alive[allies]] = theirs[~units.alive[enemies]] = 0
        parts = [own.ravel(), theirs.ravel()]
        if options.state_last_action:
            parts.append(self._last_actions(last_actions).ravel())
        if options.state_timestep_number:
            parts.append(np.array([step / options.episode_limit]))
        return np.concatenate(parts, dtype=np.float32)

    def _last_actions(self, actions: Array | None) -> Array:
        return np.zeros((self._count, self.action_count)) if actions is None else self._one_hot[actions]

    def _terrain(self, positions: Array, ground: Ground) -> list[Array]:
        options = self._options
        if not (options.obs_pathing_grid or options.obs_terrain_height):
            return []
        points = np.trunc(positions)[:, None] + _AROUND * options.move_amount
        pathing = [
            look_up(ground.walkable, points[:, :_PATHING_POINTS], outside=1)
        ] * options.obs_pathing_grid
        return pathing + [look_up(ground.height, points, outside=1)] * options.obs_terrain_height


def _traits(units: Units, rows: slice, health: bool, shield: bool) -> Array:
    """For each of these units: its shares of health and shield, if they are asked for, and its type."""
    columns = [units.health[rows] / units.health_max[rows]] if health else []
    if health and shield:
        columns.append(units.shield[rows] / np.maximum(units.shield_max[rows], 1))
    return np.column_stack([*columns, units.type_bits[rows]])


def _as_seen(place: Array, traits: Array, in_sight: Array) -> Array:
    """For each agent and unit, the unit's place and traits, or zeros if it is out of sight."""
    seen = np.empty((*in_sight.shape, _PLACE + traits.shape[1]), np.float32)
    seen[..., :_PLACE], seen[..., _PLACE:] = place, traits
    seen[~in_sight] = 0
    return seen
