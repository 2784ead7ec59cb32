"""What SMAC's task knows of its battles, whichever engine plays them."""

from typing import NamedTuple, Protocol

import numpy as np

from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.smac.options import SmacV2Options, TeamOptions
from simdeck.kernels import Array, new_table

NO_COMMAND = -1
_SIGHT_RANGE, _SHOOTING_RANGE = 9.0, 6.0  # From centre to centre. A shorter weapon walks up to its target.
_UNIT_RANGES = {"colossus": 7, "medivac": 4}  # Where SMACv2's differ from the weapon's.
_COOLDOWN_SCALES = {
    "baneling": 1,
    "colossus": 24,
    "hydralisk": 10,
    "marauder": 25,
    "medivac": 200,
    "stalker": 35,
    "zealot": 22,
    "zergling": 11,
}
_OTHER_COOLDOWN_SCALE = 15


class Shown(Protocol):
    """A unit as the game shows it. The agents' rows come first. A dead unit keeps only its last place."""

    x: float
    y: float
    health: float
    shield: float
    readiness: float
    """An agent's cooldown, or a medivac's energy."""
    health_max: float
    shield_max: float
    kind: int
    """Its place in `KINDS`, or the number of those for any other type."""
    # An engine fills in the fields above, and the task works out the rest.
    health_share: np.float32
    shield_share: np.float32
    strength: float
    """Its health and shield when it was last rewarded."""
    sight: float
    reach: float
    cooldown_scale: float
    bit: int
    spotter: int
    """The agent that saw this enemy first."""
    heals: bool


class Role(Protocol):
    """What the task makes of a type of unit on one side."""

    sight: float
    reach: float
    cooldown_scale: float
    bit: int
    heals: bool


class Agent(Protocol):
    """An agent's last action, the command that it became, and its info."""

    action: int
    """-1 before the first."""
    order: int
    """As in `combat.tables`, or `NO_COMMAND`."""
    target: int
    goal: np.complex64
    quarry: int
    """Whom `heuristic_ai` is after."""
    looker: int
    """In row n, the agent that looked n-th in this step."""
    won: bool
    episode_limit: bool
    action_allowed: bool
    dead_allies: np.int64
    dead_enemies: np.int64
    scripted_action: np.int64


class Episode(Protocol):
    """How far an env is."""

    random_state: np.uint64
    most_reward: float
    """What a whole win is worth before scaling; 0 until a game's first battle has set it."""
    steps: int
    running: bool


class Tables(NamedTuple):
    """The state of a batch. All but `roles` have a row for each env."""

    episodes: Array
    shown: Array
    agents: Array
    spotted: Array
    """For SMACv2, by enemy and then agent: whether the agent can see it when it is in sight."""
    roles: Array
    """By side and then kind."""

    @classmethod
    def blank(cls, options: TeamOptions, count: int) -> "Tables":
        agents, enemies = options.roster.n_agents, options.roster.n_enemies
        spotted_enemies = enemies if isinstance(options, SmacV2Options) else 0
        return cls(
            episodes=new_table(Episode, count),
            shown=new_table(Shown, (count, agents + enemies)),
            agents=new_table(Agent, (count, agents)),
            spotted=np.zeros((count, spotted_enemies, agents), np.bool_),
            roles=_roles(options),
        )


class Ground(NamedTuple):
    """A map as the game describes it. The grids are indexed by x and then y."""

    walkable: Array
    height: Array
    """From 0 to 1. As in SMAC, it is upside down on the builds that store the lowest row first."""
    playable_width: float
    playable_height: float


def _roles(options: TeamOptions) -> Array:
    roster = options.roster
    roles: Array = new_table(Role, (2, len(KINDS) + 1))
    roles["sight"], roles["reach"] = _SIGHT_RANGE, _SHOOTING_RANGE
    roles["bit"] = len(roster.ally_bits) - 1
    for number, (name, kind) in enumerate(KINDS.items()):
        both = roles[:, number]
        both["cooldown_scale"], both["heals"] = _COOLDOWN_SCALES.get(name, _OTHER_COOLDOWN_SCALE), kind.heals
        if name in roster.ally_bits:
            both["bit"] = roster.ally_bits.index(name), roster.enemy_bits.index(name)
        if isinstance(options, SmacV2Options) and options.use_unit_ranges:
            reach = _UNIT_RANGES.get(name, kind.weapon.range if kind.weapon else 0)
            both["sight"], both["reach"] = kind.sight, max(reach, options.min_attack_range)
    return roles
