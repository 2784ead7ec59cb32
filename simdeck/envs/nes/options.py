"""The options of the `nes` env."""

from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from simdeck.envs.nes.game import ActionSet, Game
from simdeck.registry import RUNS_CODE, EnvOptions, FilePath, ImportPath
from simdeck.registry.options import absolute_path
from simdeck.registry.spellings import Spellings


class NesOptions(EnvOptions):
    """The options of `NesEnv`. With none, it plays simdeck's own game.

    >>> NesOptions.parse(players=2).engine
    'libretro'
    """

    refused: ClassVar[Mapping[str, str]] = {
        # stable-retro
        "scenario": "the reward and the end are part of `game`, which takes an integration folder",
        "info": "the variables are part of `game`, which takes an integration folder",
        "inttype": "give an integration folder's path as `game`",
        "use_restricted_actions": "actions are stable-retro's DISCRETE; for its ALL, set `actions: buttons`",
        "record": "there are no .bk2 movies; the wrapper record_video writes videos",
        # ALE
        "frameskip": "a step is one frame; add the wrapper `frame_skip: {skip: 4}`",
        "frame_skip": "it is a wrapper: put `frame_skip: {skip: 4}` under `wrappers`",
        "repeat_action_probability": "add the wrapper sticky_actions",
        "full_action_space": "set `actions` to a list of button combinations, or to `buttons`",
        "mode": "an NES game has no mode switch; choose in its menu with `game.start`, or give a `state`",
        "difficulty": "the NES has no such switch; choose in its menu with `game.start`, or give a `state`",
        "continuous": "an NES controller has only buttons",
        "continuous_action_threshold": "an NES controller has only buttons",
        "sound_obs": "there is no sound",
    }
    harmless: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "scenario": (None, "scenario"),
        "info": (None, "data"),
        "inttype": ("stable", "STABLE"),
        "use_restricted_actions": ("discrete", "DISCRETE"),
        **dict.fromkeys(("record", "continuous", "sound_obs"), (False,)),
        **dict.fromkeys(("frameskip", "frame_skip"), (1,)),
        "repeat_action_probability": (0,),
    }
    spellings: ClassVar[Spellings] = {
        "obs_type": "observation",
        "max_num_frames_per_episode": "max_steps",
        "rom_path": "rom",
    }

    engine: Literal["libretro", "nes-py", "native"] = "libretro"
    """The emulator. `native` is simdeck's own, which is the fastest and needs nothing installed."""
    core: Annotated[FilePath, RUNS_CODE] | None = None
    """A libretro core's library. By default, the FCEUmm core in stable-retro's wheel."""
    timing: Literal["fceumm", "hardware"] | None = None
    """For `native`: whose timing to follow where the two differ by a few cycles. By default, FCEUmm's."""
    rom: FilePath | None = None
    """An iNES file, which may be gzipped, or a zip archive with one in it."""
    game: Game | str | None = None
    """A definition, its YAML file or stable-retro folder, or a name: `catch`, `efp` or one of stable-retro's.
    `detect` goes by the ROM's hash. The default is `detect` if `rom` is set, and `catch` if not."""
    state: str | None = Field(None, min_length=1)
    """Where episodes start: one of the game's states, a snapshot or `.state` file, or `power_on`."""
    actions: ActionSet | Literal["buttons"] | None = None
    """The buttons of each action, in place of the game's; or `buttons` for one switch to a button."""
    observation: Literal["screen", "ram"] = "screen"
    """`ram` is the console's 2 KiB, followed by the cartridge's 8 KiB if the game has a variable there."""
    players: int = Field(1, ge=1, le=2)
    """How many controllers an action holds."""
    reward: ImportPath | None = None
    """`reward(previous, current)` over the game's variables on each frame, in place of the game's reward."""
    cost: ImportPath | None = None
    """`cost(previous, current)`, likewise. A step's sum is in `info["cost"]`."""
    features: ImportPath | None = None
    """`features(current)` gives numbers that follow the RAM, or that stand beside the screen in a Dict."""
    max_steps: int | None = Field(18_000, ge=1)
    """An episode is truncated after this many frames, whatever `frame_skip` does; 60 make a second."""

    def reward_name(self) -> str:
        return self.reward or "the game's"

    @field_validator("game", mode="before")
    @classmethod
    def _read_game_file(cls, value: Any) -> Any:
        # The definition replaces its path, so that a run folder records it.
        from simdeck.envs.nes import catalog

        if not isinstance(value, str | Path) or value in (catalog.DETECT, *catalog.BUILT_IN):
            return value
        path = absolute_path(value)
        if _is_path(value) or any((path / name).is_file() for name in ("data.json", "rom.nes")):
            return catalog.read_game(path)
        return value

    @field_validator("observation", mode="before")
    @classmethod
    def _take_other_tools_words(cls, value: Any) -> Any:
        word = value.name if isinstance(value, Enum) else value
        if not isinstance(word, str):
            return value
        if word == "grayscale":
            raise ValueError("should be screen or ram; for grey frames add the wrapper grayscale")
        return "screen" if word.lower() in ("image", "rgb") else word.lower()

    @field_validator("state", mode="before")
    @classmethod
    def _locate_state_file(cls, value: Any) -> Any:
        if isinstance(value, str | Path) and (_is_path(value) or absolute_path(value).is_file()):
            return str(absolute_path(value))
        return value

    @model_validator(mode="after")
    def _agree(self) -> Self:
        from simdeck.envs.nes import catalog, stable_retro

        if self.core and self.engine != "libretro":
            raise ValueError(f"core is for the libretro engine, not {self.engine}")
        if self.timing and self.engine != "native":
            raise ValueError(f"timing is for the native engine, not {self.engine}")
        # Where stable-retro is missing, the env may be bound for a Python that has it.
        if isinstance(self.game, str) and self.game != catalog.DETECT and stable_retro.definitions():
            catalog.named_game(self.game, has_own_reward=self.reward is not None)
        return self


def _is_path(value: str | Path) -> bool:
    path = Path(value)
    return path.name != value or path.suffix.lower() in (".yaml", ".yml", ".json")
