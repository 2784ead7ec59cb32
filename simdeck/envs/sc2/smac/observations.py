"""SMAC's observations and global state, made for all agents at once."""

import numpy as np

from simdeck.envs.sc2.smac.actions import FIRST_MOVE, FIRST_TARGET, Bearings
from simdeck.envs.sc2.smac.options import SmacOptions
from simdeck.envs.sc2.smac.units import Array, Ground, Units, look_up
from simdeck.kernels import inner, kernel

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
        ally_traits = _traits(units, allies, options.obs_all_health, self._ally_shields)
        if options.obs_last_action:
            ally_traits = np.hstack([ally_traits, self._last_actions(last_actions)])
        enemy_traits = _traits(units, enemies, options.obs_all_health, self._enemy_shields)
        own_traits = _traits(units, allies, self._own_health, self._ally_shields)
        terrain = np.hstack(
            [masks[:, FIRST_MOVE:FIRST_TARGET], *self._terrain(units.position[allies], ground)]
        )
        result = np.zeros((count, self.observation_size), np.float32)
        _lay_out_views(result, units.alive, masks, bearings, terrain, enemy_traits, ally_traits, own_traits)
        if options.obs_timestep_number:  # SMAC leaves a 0 before the time.
            result[:, -1] = step / options.episode_limit
        return result

    def state(self, units: Units, ground: Ground, last_actions: Array | None, step: int) -> Array:
        """Each ally, each enemy, and then the last actions and the time if they are asked for."""
        options, allies, enemies = self._options, slice(self._count), slice(self._count, None)
        place = (units.position - np.divide(ground.walkable.shape, 2)) / ground.playable_size
        readiness = np.where(units.is_healer, units.energy, units.cooldown)[allies] / units.cooldown_scale
        ally_traits = _traits(units, allies, True, self._ally_shields)
        enemy_traits = _traits(units, enemies, True, self._enemy_shields)
        armies = np.zeros(ally_traits.size + enemy_traits.size + place.size + readiness.size, np.float32)
        _lay_out_armies(armies, units.alive, place, readiness, ally_traits, enemy_traits)
        parts = [armies]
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
    vitals = health + (health and shield)
    traits = np.empty((len(units.tags), vitals + units.type_bits.shape[1]))
    _lay_out_traits(traits, units.health, units.health_max, units.shield, units.shield_max, units.type_bits)
    return traits[rows]


@kernel
def _lay_out_traits(
    traits: Array, health: Array, health_max: Array, shield: Array, shield_max: Array, type_bits: Array
) -> None:
    vitals = traits.shape[1] - type_bits.shape[1]
    for unit in range(len(traits)):
        shares = health[unit] / health_max[unit], shield[unit] / max(shield_max[unit], 1.0)
        for vital in range(vitals):
            traits[unit, vital] = shares[vital]
        _put(traits[unit], vitals, type_bits[unit])


@kernel
def _lay_out_views(
    rows: Array,
    alive: Array,
    masks: Array,
    bearings: Bearings,
    terrain: Array,
    enemy_traits: Array,
    ally_traits: Array,
    own_traits: Array,
) -> None:
    """Fill in the zeroed row of each living agent."""
    count = len(rows)
    for agent in range(count):
        if not alive[agent]:
            continue
        row = rows[agent]
        at = _put(row, 0, terrain[agent])
        for enemy in range(len(enemy_traits)):
            if alive[count + enemy]:
                in_range = masks[agent, FIRST_TARGET + enemy]
                _put_if_seen(row[at:], in_range, bearings, agent, count + enemy, enemy_traits[enemy])
            at += _PLACE + enemy_traits.shape[1]
        for ally in range(count):
            if ally != agent:
                if alive[ally]:
                    _put_if_seen(row[at:], 1, bearings, agent, ally, ally_traits[ally])
                at += _PLACE + ally_traits.shape[1]
        _put(row, at, own_traits[agent])


@kernel
def _lay_out_armies(
    state: Array, alive: Array, place: Array, readiness: Array, ally_traits: Array, enemy_traits: Array
) -> None:
    """Fill in each living unit: its health, an ally's readiness, its place and its other traits."""
    count, at = len(ally_traits), 0
    for unit in range(len(alive)):
        traits = ally_traits[unit] if unit < count else enemy_traits[unit - count]
        start = at
        at = _put(state, at, traits[:1])
        at = _put(state, at, readiness[unit : unit + 1])  # An enemy has none.
        at = _put(state, _put(state, at, place[unit]), traits[1:])
        if not alive[unit]:
            state[start:at] = 0


@inner
def _put_if_seen(row: Array, flag: int, bearings: Bearings, agent: int, unit: int, traits: Array) -> None:
    if bearings.distances[agent, unit] < SIGHT_RANGE:
        row[0], row[1] = flag, bearings.distances[agent, unit] / SIGHT_RANGE
        row[2] = bearings.offsets[agent, unit, 0] / SIGHT_RANGE
        row[3] = bearings.offsets[agent, unit, 1] / SIGHT_RANGE
        _put(row, _PLACE, traits)


@inner
def _put(row: Array, at: int, values: Array) -> int:
    for offset in range(len(values)):
        row[at + offset] = values[offset]
    return at + len(values)
