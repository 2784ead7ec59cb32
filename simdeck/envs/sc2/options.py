"""The options of `sc2`, `sc2_multi`, the wrapper `sc2_discrete`, and `simdeck sc2 dataset`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from simdeck.envs.sc2.client.install import BASE_BUILD, MAP_SUFFIX, known_builds, map_key
from simdeck.envs.sc2.features.options import FeatureOptions
from simdeck.registry import RUNS_CODE, EnvOptions, FilePath, ImportPath, Options
from simdeck.registry.options import absolute_path
from simdeck.registry.spellings import Spellings

ARENA, MINI_GAME = "Arena", "MoveToBeacon"
"""The stand-in's maps."""
_DEFAULT_MAP = "KairosJunctionLE"
LAST_SAFE_LOOP = 524_000  # The game's clock ends at 2**19.

Race = Literal["terran", "zerg", "protoss", "random"]
Difficulty = Literal[
    "very_easy", "easy", "medium", "medium_hard", "hard", "harder", "very_hard",
    "cheat_vision", "cheat_money", "cheat_insane",
]  # fmt: skip

# Keys of DI-star's and pysc2's envs, and what takes their place.
_OTHER_TOOLS_KEYS = {
    key: reason
    for keys, reason in {
        "player_ids players": "the env sc2 has race and bot, and two agents are the env sc2_multi",
        "realtime": "there is no real-time mode; the game waits for the agent",
        "random_seed": "write seed at the top of the config, or give reset the option game_seed",
        "step_mul": "each action's delay is the length of its step",
        "map_size_resolutions minimap_resolutions agent_interface_format": (
            "the minimap always has a pixel for each cell; feature.spatial_size sets the padded size"
        ),
        "update_both_obs update_bot_obs": "sc2_multi always observes both players; see value_feature",
        "save_replay save_replay_episodes replay_prefix": "with replay_dir, every episode's replay is saved",
        "disable_fog": "write fog, which means the opposite",
        "score_index score_multiplier": "write score_reward: true; the wrapper scale_reward scales it",
        "visualize": "write render_mode: rgb_array",
        "z_path": "write z_file, with the file's path",
        "fake_reward_prob": "write feature.beginning_order_prob and feature.cumulative_stat_prob",
        "extra_units": "it is a setting of DI-star's model; step takes the extra units that the model gives",
    }.items()
    for key in keys.split()
}


def is_map_file(name: str) -> bool:
    return name.lower().endswith(MAP_SUFFIX)


def _locate_map(value: Any) -> Any:
    return str(absolute_path(value)) if is_map_file(str(value)) else value


def _require_version(name: str) -> str:
    full = f"{name}.0" if name.count(".") == 1 else name
    if full != "latest" and full not in known_builds() and not BASE_BUILD.fullmatch(full):
        first, *_, last = known_builds()
        raise ValueError(
            f"unknown version {name}; name a release from {first} to {last}, "
            "a folder of the game's Versions such as Base75689, or latest"
        )
    return full


MapName = Annotated[str, Field(min_length=1), BeforeValidator(_locate_map)]
Port = Annotated[int, Field(ge=1, le=65535)]


class ServerOptions(Options):
    """Which game runs, and how long it is waited for."""

    seats: ClassVar[int] = 1

    engine: Literal["launch", "attach", "standin"] = "launch"
    """Start the installed game, connect to a running one, or start simdeck's stand-in."""
    game_dir: Annotated[FilePath | None, RUNS_CODE] = None
    """For `launch`: where the game is installed. By default `SC2PATH`, or else the usual folders."""
    version: Annotated[str, AfterValidator(_require_version)] = "latest"
    """For `launch`: a version such as `4.10.0`, a build such as `Base75689`, or the `latest` installed."""
    host: str = Field("127.0.0.1", min_length=1)
    """For `attach`: where the game listens."""
    ports: tuple[Port, ...] = ()
    """For `attach`: the port of each agent's game."""
    timeout_s: float = Field(60.0, gt=0, le=86_400)
    """How long the game may take over a request."""
    launch_timeout_s: float = Field(180.0, gt=0, le=86_400)
    """How long it may take to start, or to load a map or a replay."""
    send_ahead: bool = True
    """Send a step's three requests in one write. If false, each waits for the answer to the one before."""
    exchange_dir: FilePath | None = None
    """A folder in which to record every request and response, with a file for each connection."""

    @field_validator("version", mode="before")
    @classmethod
    def _refuse_number(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            raise ValueError("write all three parts, as in 4.10.0: as a number, 4.10 is 4.1")
        return value

    @model_validator(mode="after")
    def _fit_engine(self) -> Self:
        self._only_for("launch", "game_dir", "version")
        self._only_for("attach", "host", "ports")
        if self.engine == "attach" and not len(self.ports) == len(set(self.ports)) == self.seats:
            example = list(range(5000, 5000 + self.seats))
            raise ValueError(f"engine attach needs one port for each agent, as in ports: {example}")
        return self

    def _only_for(self, engine: str, *names: str) -> None:
        if self.engine != engine and (changed := self.changed(*names)):
            raise ValueError(f"{' and '.join(changed)}: only for engine {engine}, not {self.engine}")


class LobbyOptions(ServerOptions, EnvOptions):
    """What every StarCraft II env has."""

    relaunch_every: int | None = Field(None, ge=1)
    """Restart the game after this many episodes, to free the memory that it leaks."""

    @model_validator(mode="after")
    def _can_relaunch(self) -> Self:
        if self.engine == "attach" and self.relaunch_every:
            raise ValueError("relaunch_every: a game that is attached to cannot be restarted")
        return self


class GameOptions(LobbyOptions):
    """What `sc2` and `sc2_multi` share."""

    refused: ClassVar[Mapping[str, str]] = _OTHER_TOOLS_KEYS
    spellings: ClassVar[Spellings] = {"map_name": "map", "game_steps_per_episode": "max_game_loops"}

    map: MapName | None = None
    """A map's name or its `.SC2Map` file. By default `KairosJunctionLE`, or the stand-in's `Arena`."""
    recording: FilePath | None = None
    """For `standin`: a folder of recorded frames, or a recorded exchange, to play back in place of a map."""
    fog: bool = True
    """Whether there is fog of war."""
    max_game_loops: int = Field(100_000, ge=1, le=LAST_SAFE_LOOP)
    """The episode is truncated at this game loop. A second has 22.4."""
    max_steps: int | None = Field(None, ge=1)
    """It is also truncated after this many steps."""
    battle_reward: float = Field(0.0, ge=0)
    """Added to the reward for each point of battle score: a mineral killed and not lost; gas counts 1.5."""
    score_reward: bool = False
    """Make the reward the change in the game's score, as in pysc2's mini-games, in place of the result."""
    reward: ImportPath | None = None
    """Your own `reward(previous, current)` over `Measurements`, in place of the usual reward."""
    masks: bool = True
    """Whether the observation has `masks`. Without them its keys are the arguments of DI-star's model."""
    ask_abilities: bool = True
    """Ask the game at each step what the units can do. Otherwise the mask allows every action type."""
    feature: FeatureOptions = FeatureOptions()
    """The size of the observation, and how z is made."""
    z_file: FilePath | None = None
    """A dataset's `z.json` or one of DI-star's z files. Each game draws a z for its map, races and start."""
    z_replay: FilePath | None = None
    """A replay to take z from."""
    z_player: int = Field(1, ge=1, le=15)
    """Whose z is taken from `z_replay`."""
    replay_dir: FilePath | None = None
    """A folder in which to save the replay of each finished episode."""
    zero_z_exceed_loop: bool = False
    """Blank z once the game is longer than the one that z comes from, as DI-star does in play."""
    enemy_types: Literal["ever_seen", "in_view"] = "ever_seen"
    """What `enemy_unit_type_bool` shows. DI-star's datasets have `ever_seen`, and its agent `in_view`."""

    def reward_name(self) -> str:
        if self.score_reward:
            return "the game's score"
        return self.reward or self.weighted("the result", "battle_reward")

    @property
    def map_name(self) -> str:
        return self.map or (ARENA if self.engine == "standin" else _DEFAULT_MAP)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        self._only_for("standin", "recording")
        offered = (ARENA, MINI_GAME) if self.seats == 1 else (ARENA,)
        if self.engine == "standin" and map_key(self.map_name) not in map(map_key, offered):
            names = " and ".join(offered)
            raise ValueError(f"map: the stand-in has only {names}; {self.map} needs engine launch or attach")
        if len(rewards := list(self.changed("reward", "score_reward", "battle_reward"))) > 1:
            raise ValueError(f"{rewards[0]} replaces {rewards[1]}; give only one of them")
        if self.zero_z_exceed_loop and not (self.z_file or self.z_replay):
            raise ValueError("zero_z_exceed_loop: only with z_file or z_replay")
        if self.z_file and self.z_replay:
            raise ValueError("give z_file or z_replay, not both")
        if self.changed("z_player") and not self.z_replay:
            raise ValueError("z_player: only with z_replay")
        self._fixed_by_recording("map", "fog")
        return self

    def _fixed_by_recording(self, *names: str) -> None:
        if self.recording and (changed := self.changed(*names)):
            raise ValueError(f"{' and '.join(changed)}: cannot be chosen for a recording")


class BotOptions(Options):
    """The built-in opponent."""

    race: Race = "terran"
    """Its race."""
    difficulty: Difficulty = "medium"
    """How well it plays. In the stand-in each level from `medium` adds or removes one unit."""
    build: Literal["random", "rush", "timing", "power", "macro", "air"] = "random"
    """Its strategy. The stand-in's bot has only one."""


class SC2Options(GameOptions):
    """One agent against the built-in bot.

    >>> SC2Options.parse(engine="standin").map_name
    'Arena'
    """

    refused: ClassVar[Mapping[str, str]] = {**_OTHER_TOOLS_KEYS, "races": "write race and bot.race"}

    race: Race = "terran"
    """The agent's race."""
    bot: BotOptions | None = BotOptions()
    """The opponent; null on a map for one player, such as a mini-game."""

    @model_validator(mode="after")
    def _fit_stand_in(self) -> Self:
        self._fixed_by_recording("race", "bot")
        if self.engine == "standin" and map_key(self.map_name) == map_key(MINI_GAME):
            if self.bot or self.race != "terran":
                raise ValueError(f"{MINI_GAME} is for one Terran player; set bot to null")
        elif self.engine == "standin" and (self.bot is None or self.bot.build != "random"):
            raise ValueError("bot: the stand-in's arena needs a bot, and has no choice of build")
        return self


class SC2MultiOptions(GameOptions):
    """Two agents against each other.

    >>> SC2MultiOptions.parse(races=["zerg", "protoss"]).races
    ('zerg', 'protoss')
    """

    seats: ClassVar[int] = 2

    races: tuple[Race, Race] = ("terran", "terran")
    """The races of `player_1` and `player_2`."""
    value_feature: bool = False
    """Add to each observation what the opponent sees, for a critic."""

    @model_validator(mode="after")
    def _fit_recording(self) -> Self:
        self._fixed_by_recording("races")
        return self


class Choice(Options):
    """The seed and the map of a game, which `reset` takes as options."""

    game_seed: int | None = Field(None, ge=0, lt=2**32)
    map: MapName | None = None


class DiscreteOptions(Options):
    """A few orders for the whole army, and a short vector to choose them from."""

    delay: int = Field(8, ge=1, le=127)
    """Game loops from one step to the next."""


class DatasetOptions(ServerOptions):
    """Which game reads the replays, whose play is kept, and how it is laid out.

    >>> DatasetOptions.parse(players="winners").players
    'winners'
    """

    players: Literal["all", "winners", 1, 2] = "all"
    """Whose side of each replay becomes steps. The built-in bot's never does."""
    feature: FeatureOptions = Field(default_factory=FeatureOptions)
    """The grid, and how z is made."""
