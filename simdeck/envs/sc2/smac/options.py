"""The options of `smac` and `smacv2`. Those that SMAC has too keep its names and defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.options import LAST_SAFE_LOOP, Difficulty, LobbyOptions, MapName, is_map_file
from simdeck.envs.sc2.smac.battles.capabilities import TYPE_BITS, Capabilities, Teams
from simdeck.envs.sc2.smac.battles.maps import Battle, battle_of, map_names
from simdeck.envs.sc2.smac.roster import GENERATED_TYPES, Roster, Scenario
from simdeck.errors import did_you_mean
from simdeck.registry.spellings import Spellings

_LEVELS = dict(zip("123456789A", get_args(Difficulty), strict=True))
_OWN_ENGINES = ("native", "standin")
_OF_SERVERS = ("timeout_s", "launch_timeout_s", "send_ahead", "exchange_dir", "relaunch_every")
_GENERATED_LIMIT = 200


class TeamOptions(LobbyOptions):
    """What SMAC and SMACv2 share."""

    refused: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(
            ("window_size_x", "window_size_y"), "the game's window has a fixed size; see render_mode"
        ),
        "debug": "exchange_dir records every request and response",
        **dict.fromkeys(("replay_dir", "replay_prefix"), "give a folder to the env's method save_replay"),
    }
    # PyMARL's configs spell these out.
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "debug": (False,),
        **dict.fromkeys(("replay_dir", "replay_prefix"), ("",)),
        "window_size_x": (1920,),
        "window_size_y": (1200,),
    }
    spellings: ClassVar[Spellings] = {
        "map_name": "map",
        "game_version": "version",
        "episode_limit": "max_steps",
    }

    engine: Literal["launch", "attach", "standin", "native"] = "launch"  # type: ignore[assignment]
    """Start the installed game, connect to a running one, or start simdeck's stand-in. `native` is the
    stand-in's battles with no server, in batches."""
    difficulty: Difficulty = "very_hard"
    """The bot's level, also as SMAC's `1` to `9` and `A`. `native` and the stand-in have only 7."""
    seed: int | None = Field(None, ge=0)
    """Seeds the games, as PyMARL's `env_args.seed` does. It is added to a seed that `reset` is given."""
    step_mul: int = Field(8, ge=1)
    """Game loops in a step."""
    move_amount: float = Field(2.0, gt=0, le=256)
    """How many cells a unit is told to move."""
    max_steps: int | None = Field(None, ge=1)
    """Steps until the episode is truncated, in place of the map's own limit."""
    continuing_episode: bool = False
    """Set `info["episode_limit"]` at the time limit, for PyMARL. The step is `truncated` either way."""
    heuristic_ai: bool = False
    """Ignore the actions. Each unit attacks the nearest enemy until it is dead, as SMAC's baseline does."""
    heuristic_rest: bool = False
    """With `heuristic_ai`, a unit takes SMAC's own moves until its target is in range."""
    obs_all_health: bool = True
    """Observe the health and shield of every unit in sight, and one's own."""
    obs_own_health: bool = True
    """Without `obs_all_health`, still observe one's own."""
    obs_last_action: bool = False
    """Observe the last action of each ally in sight."""
    obs_pathing_grid: bool = False
    """Observe whether 8 points around the unit can be walked on."""
    obs_terrain_height: bool = False
    """Observe the height of those points, and of the unit's own."""
    obs_timestep_number: bool = False
    """Observe how much of the time limit has passed."""
    obs_instead_of_state: bool = False
    """Make the global state all the observations, end to end."""
    state_last_action: bool = True
    """Put every agent's last action in the global state."""
    state_timestep_number: bool = False
    """Put how much of the time limit has passed in the global state."""
    reward_sparse: bool = False
    """Give only 1 for a win and -1 for a defeat. As in SMAC, `reward_scale` still applies."""
    reward_only_positive: bool = True
    """Do not count the agents' own wounds and deaths."""
    reward_death_value: float = Field(10.0, ge=0)
    """The reward for a kill, beside 1 for each point of damage."""
    reward_win: float = Field(200.0, ge=0)
    """The reward for a win."""
    reward_defeat: float = 0.0
    """The reward for a defeat."""
    reward_negative_scale: float = 0.5
    """Without `reward_only_positive`: what the agents' own wounds and deaths are multiplied by."""
    reward_scale: bool = True
    """Scale rewards so that a whole win gives `reward_scale_rate`."""
    reward_scale_rate: float = Field(20.0, gt=0)
    """The return of a win, if no shield grows back."""

    @property
    def roster(self) -> Roster:
        raise NotImplementedError

    @property
    def title(self) -> str:
        """What pictures and replays call the battle."""
        raise NotImplementedError

    @property
    def episode_limit(self) -> int:
        return self.max_steps or self.roster.limit

    def reward_name(self) -> str:
        weights = [name for name in type(self).model_fields if name.startswith("reward_")]
        return self.weighted("SMAC's", *weights)

    def idle_options(self) -> dict[str, str]:
        idle = dict.fromkeys(_OF_SERVERS, "with engine native") if self.engine == "native" else {}
        if not self.heuristic_ai:
            idle["heuristic_rest"] = "without heuristic_ai"
        if self.obs_all_health:
            idle["obs_own_health"] = "with obs_all_health"
        if self.obs_instead_of_state:
            idle["state_timestep_number"] = "with obs_instead_of_state"
        if self.reward_only_positive:
            idle["reward_negative_scale"] = "with reward_only_positive"
        if self.reward_sparse:
            dense = ("reward_only_positive", "reward_negative_scale", "reward_defeat")
            idle |= dict.fromkeys(dense, "with reward_sparse")
        if not self.reward_scale:
            idle["reward_scale_rate"] = "without reward_scale"
        return idle

    @field_validator("version", mode="before")
    @classmethod
    def _accept_no_version(cls, value: Any) -> Any:
        return "latest" if value is None else value

    @field_validator("difficulty", mode="before")
    @classmethod
    def _accept_level(cls, value: Any) -> Any:
        return _LEVELS.get(str(value), value)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        self._check_map()
        if self.engine in _OWN_ENGINES and self.changed("difficulty"):
            raise ValueError(f"difficulty: the bot of engine {self.engine} has only SMAC's default level, 7")
        if self.episode_limit * self.step_mul > LAST_SAFE_LOOP:
            raise ValueError(f"max_steps times step_mul passes the game's limit of {LAST_SAFE_LOOP} loops")
        return self

    def _check_map(self) -> None:
        raise NotImplementedError


class SmacOptions(TeamOptions):
    """A battle of SMAC. It also takes SMAC's spellings, such as `map_name`.

    >>> SmacOptions.parse(map_name="2s3z", difficulty="7").roster.n_agents
    5
    """

    refused: ClassVar[Mapping[str, str]] = {**TeamOptions.refused, "capability_config": "set type: smacv2"}

    map: MapName = "8m"
    """The name of one of SMAC's maps, or on the real game a `.SC2Map` file."""
    scenario: Scenario | None = None
    """For a map file of your own: what its entry in SMAC's registry of maps would hold."""
    battle: Battle | None = None
    """For `native` and `standin`: a battle of your own, which is played in place of `map`."""
    shuffle_enemies: bool = False
    """For `native` and `standin`: number the enemies anew in each battle, as version 4.10 does."""

    @property
    def title(self) -> str:
        if self.battle:
            return "battle"
        return Path(self.map).stem if is_map_file(self.map) else self.map

    @property
    def chosen_battle(self) -> Battle:
        battle = self.battle or battle_of(self.title)
        return battle.model_copy(update={"shuffle_enemies": True}) if self.shuffle_enemies else battle

    @property
    def roster(self) -> Roster:
        return self.scenario.roster if self.scenario else Roster.of(self.chosen_battle)

    def idle_options(self) -> dict[str, str]:
        return super().idle_options() | ({"map": "with battle; write map: !delete"} if self.battle else {})

    def _check_map(self) -> None:
        if self.engine not in _OWN_ENGINES and (changed := self.changed("battle", "shuffle_enemies")):
            raise ValueError(f"{min(changed)}: only for engine native or standin; a map file decides that")
        if self.engine in _OWN_ENGINES and (self.scenario or is_map_file(self.map)):
            raise ValueError(f"engine {self.engine} reads no map file; describe the battle under battle")
        if not (self.scenario or self.battle or self.title in map_names()):
            hint = did_you_mean(self.title, map_names()) or f"; there are {', '.join(map_names())}"
            raise ValueError(f"map: SMAC has no map {self.title}, and scenario does not describe it{hint}")


class SmacV2Options(TeamOptions):
    """A task of SMACv2. It takes the `env_args` of SMACv2's configs, and its defaults are theirs."""

    refused: ClassVar[Mapping[str, str]] = {
        **TeamOptions.refused,
        **dict.fromkeys(
            ("conic_fov", "num_fov_actions", "obs_starcraft", "fully_observable", "kill_unit_step_mul"),
            "no published task changes it, and it is not offered",
        ),
    }
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        **TeamOptions.harmless,
        **dict.fromkeys(("conic_fov", "fully_observable"), (False,)),
        "num_fov_actions": (12,),
        "obs_starcraft": (True,),
        "kill_unit_step_mul": (2,),
    }

    map: Literal["10gen_protoss", "10gen_terran", "10gen_zerg"] = "10gen_protoss"
    """The race of both sides."""
    capability_config: Capabilities = Capabilities()
    """The teams and their starts."""
    use_unit_ranges: bool = True
    """Each type sees and targets as far as it does in the game, and not 9 and 6 cells."""
    min_attack_range: float = Field(2.0, ge=0, le=256)
    """The least range within which a unit may then be told to attack."""
    obs_own_pos: bool = True
    """Observe one's own position."""
    prob_obs_enemy: float = Field(1.0, ge=0, le=1)
    """The chance that an agent can see an enemy that another has seen first. The EPO tasks have 0."""
    action_mask: bool = True
    """If false, as in the EPO tasks, any living enemy may be chosen. Out of range, that does nothing."""
    mend_sightings: bool = False
    """SMACv2 blanks all enemies that come before one that an agent has not spotted. This keeps them, as the
    version did from which its published curves come."""

    @property
    def title(self) -> str:
        return self.map

    @property
    def teams(self) -> Teams:
        return self.capability_config.team_gen or Teams.published(self.map)

    @property
    def roster(self) -> Roster:
        sizes, bits = self.capability_config, TYPE_BITS[self.map]
        race = KINDS[bits[0]].race
        return Roster(
            sizes.n_units, sizes.n_enemies, _GENERATED_LIMIT, (race, race), GENERATED_TYPES, bits, bits
        )

    def reward_name(self) -> str:
        return super().reward_name().replace("SMAC", "SMACv2")

    def mends_off(self) -> list[str]:
        return [] if self.mend_sightings else ["mend_sightings"]

    def idle_options(self) -> dict[str, str]:
        idle = {} if self.use_unit_ranges else {"min_attack_range": "without use_unit_ranges"}
        return super().idle_options() | idle

    def _check_map(self) -> None:
        if foreign := [name for name in self.teams.unit_types if name not in TYPE_BITS[self.map]]:
            offered = ", ".join(TYPE_BITS[self.map])
            raise ValueError(f"capability_config.team_gen: {self.map} has {offered}, and no {foreign[0]}")
