"""What SMAC's observation and global state hold under some options, entry by entry."""

from typing import NamedTuple

from simdeck.envs.sc2.smac.actions import FIRST_TARGET
from simdeck.envs.sc2.smac.options import SmacV2Options, TeamOptions

PATHING_POINTS, HEIGHT_POINTS = 8, 9
_PLACE = ("distance", "x", "y")


class Layout(NamedTuple):
    """A field that counts entries is 0 for those that are left out."""

    agent_count: int
    enemy_count: int
    action_count: int
    type_bits: int
    ally_shields: bool
    enemy_shields: bool
    all_health: bool
    own_health: bool
    last_action: bool
    pathing_grid: bool
    terrain_height: bool
    timestep: int
    """SMAC leaves a 0 before the time, and SMACv2 does not."""
    own_position: bool
    ally_types: bool
    hides_earlier_enemies: bool
    state_last_action: bool
    state_timestep: bool
    episode_limit: int
    chance_of_sharing: float

    @classmethod
    def of(cls, options: TeamOptions) -> "Layout":
        roster, second = options.roster, options if isinstance(options, SmacV2Options) else None
        return cls(
            agent_count=roster.n_agents,
            enemy_count=roster.n_enemies,
            action_count=FIRST_TARGET + roster.target_count,
            type_bits=len(roster.ally_bits),
            ally_shields=roster.races[0] == "P",
            enemy_shields=roster.races[1] == "P",
            all_health=options.obs_all_health,
            own_health=options.obs_own_health or options.obs_all_health,
            last_action=options.obs_last_action,
            pathing_grid=options.obs_pathing_grid,
            terrain_height=options.obs_terrain_height,
            timestep=options.obs_timestep_number * (1 if second else 2),
            own_position=bool(second and second.obs_own_pos),
            ally_types=not second or second.teams.observe,
            hides_earlier_enemies=bool(second and not second.mend_sightings),
            state_last_action=options.state_last_action,
            state_timestep=options.state_timestep_number,
            episode_limit=options.episode_limit,
            chance_of_sharing=float(second.prob_obs_enemy if second else 1),
        )

    def observation_parts(self) -> dict[str, list[str]]:
        """The names of the entries for the terrain, one enemy, one ally and the agent itself."""
        terrain = [f"can_move_{way}" for way in ("north", "south", "east", "west")]
        terrain += _numbered("pathing", PATHING_POINTS * self.pathing_grid)
        terrain += _numbered("height", HEIGHT_POINTS * self.terrain_height)
        types, last_action = _numbered("type", self.type_bits), _numbered("action", self.action_count)
        ally = _vitals(self.ally_shields) * self.all_health + types + last_action * self.last_action
        own = _vitals(self.ally_shields) * self.own_health + ["x", "y"] * self.own_position + types
        return {
            "terrain": terrain,
            "enemy": ["in_range", *_PLACE, *_vitals(self.enemy_shields) * self.all_health, *types],
            "ally": ["visible", *_PLACE, *ally],
            "own": own + ["unused", "time"][2 - self.timestep :],
        }

    def observation_names(self) -> list[str]:
        parts = self.observation_parts()
        enemies = _of_each("enemy", self.enemy_count, parts["enemy"])
        allies = _of_each("ally", self.agent_count - 1, parts["ally"])
        return [*parts["terrain"], *enemies, *allies, *(f"own_{name}" for name in parts["own"])]

    def state_parts(self) -> dict[str, list[str]]:
        """The names of the state's entries for one ally and one enemy, as SMAC has them."""
        types = _numbered("type", self.type_bits)
        return {
            "ally": ["health", "energy/cooldown", "rel_x", "rel_y", *["shield"] * self.ally_shields, *types],
            "enemy": ["health", "rel_x", "rel_y", *["shield"] * self.enemy_shields, *types],
        }

    def state_names(self) -> list[str]:
        parts, actions = self.state_parts(), _numbered("action", self.action_count * self.state_last_action)
        units = _of_each("ally", self.agent_count, parts["ally"]) + _of_each(
            "enemy", self.enemy_count, parts["enemy"]
        )
        return units + _of_each("ally", self.agent_count, actions) + ["time"] * self.state_timestep


def _vitals(shields: bool) -> list[str]:
    return ["health", "shield"][: 1 + shields]


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number}" for number in range(count)]


def _of_each(who: str, count: int, names: list[str]) -> list[str]:
    return [f"{unit}_{name}" for unit in _numbered(who, count) for name in names]
