"""The options of `smac`. Those that SMAC has too keep its names and defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

from pydantic import Field, field_validator, model_validator

from simdeck.envs.sc2.options import LAST_SAFE_LOOP, Difficulty, LobbyOptions, MapName, is_map_file
from simdeck.envs.sc2.smac.scenarios import Scenario, scenarios
from simdeck.errors import did_you_mean
from simdeck.registry.spellings import Spellings

STAND_IN_MAPS = ("3m", "8m", "25m", "5m_vs_6m", "8m_vs_9m", "10m_vs_11m", "27m_vs_30m", "2s3z", "3s5z")
MAP_SOURCE = "https://github.com/oxwhirl/smac#smac-maps"
_LEVELS = dict(zip("123456789A", get_args(Difficulty), strict=True))


class SmacOptions(LobbyOptions):
    """A battle of SMAC. It also takes SMAC's spellings, such as `map_name`.

    >>> SmacOptions.parse(map_name="2s3z", difficulty="7").battle.n_agents
    5
    """

    refused: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("heuristic_ai", "heuristic_rest"), "play the policy scripted"),
        **dict.fromkeys(
            ("window_size_x", "window_size_y"), "the game's window has a fixed size; see render_mode"
        ),
        "debug": "exchange_dir records every request and response",
        **dict.fromkeys(("replay_dir", "replay_prefix"), "give a folder to the env's method save_replay"),
        "capability_config": "SMACv2's generated scenarios are not offered",
    }
    # PyMARL's configs spell these out.
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        **dict.fromkeys(("heuristic_ai", "heuristic_rest", "debug"), (False,)),
        **dict.fromkeys(("replay_dir", "replay_prefix"), ("",)),
        "window_size_x": (1920,),
        "window_size_y": (1200,),
    }
    spellings: ClassVar[Spellings] = {
        "map_name": "map",
        "game_version": "version",
        "episode_limit": "max_steps",
    }

    map: MapName = "8m"
    """The name of one of SMAC's maps, or its `.SC2Map` file."""
    scenario: Scenario | None = None
    """For a map of your own: what its entry in SMAC's registry of maps would hold."""
    difficulty: Difficulty = "very_hard"
    """The bot's level, also as SMAC's `1` to `9` and `A`. The stand-in has only SMAC's default, 7."""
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
    def map_stem(self) -> str:
        return Path(self.map).stem if is_map_file(self.map) else self.map

    @property
    def battle(self) -> Scenario:
        return self.scenario or scenarios()[self.map_stem]

    @property
    def episode_limit(self) -> int:
        return self.max_steps or self.battle.limit

    def reward_name(self) -> str:
        weights = [name for name in type(self).model_fields if name.startswith("reward_")]
        return self.weighted("SMAC's", *weights)

    def idle_options(self) -> dict[str, str]:
        idle = {}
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
        if self.scenario is None and self.map_stem not in scenarios():
            hint = did_you_mean(self.map_stem, scenarios()) or f"; there are {', '.join(scenarios())}"
            raise ValueError(f"map: SMAC has no map {self.map_stem}, and scenario does not describe it{hint}")
        if self.engine == "standin" and (self.map not in STAND_IN_MAPS or self.scenario):
            offered = ", ".join(STAND_IN_MAPS)
            raise ValueError(f"map: the stand-in has only {offered}; any other needs engine launch or attach")
        if self.engine == "standin" and self.changed("difficulty"):
            raise ValueError("difficulty: the stand-in's bot has only SMAC's default level, 7")
        if self.episode_limit * self.step_mul > LAST_SAFE_LOOP:
            raise ValueError(f"max_steps times step_mul passes the game's limit of {LAST_SAFE_LOOP} loops")
        return self
