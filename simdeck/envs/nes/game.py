"""A game as data: named RAM, a reward from its changes, an end, an action set and a start."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from simdeck.core import info_keys
from simdeck.errors import did_you_mean
from simdeck.registry import FilePath, Options

RAM_BYTES = 0x800
CARTRIDGE_RAM_START, CARTRIDGE_RAM_BYTES = 0x6000, 0x2000
POWER_ON = "power_on"
# Keys that the env and the shared wrappers put in `info`.
RESERVED_NAMES = (info_keys.CHOICE, info_keys.COST, info_keys.EPISODE, *sorted(info_keys.NOT_FOR_ENVS))


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _buttons(value: Any) -> Any:
    # nes-py's action lists write the empty action as ["NOOP"].
    value = _listed(value)
    return [each for each in value if _lower(each) != "noop"] if isinstance(value, list | tuple) else value


def is_ram(address: int) -> bool:
    """Whether a variable may lie at the address."""
    return 0 <= address < RAM_BYTES or 0 <= address - CARTRIDGE_RAM_START < CARTRIDGE_RAM_BYTES


def _address(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be an address, not a switch")
    if isinstance(value, str) and value.startswith(("$", "0x")):
        value = int(value.removeprefix("$"), 16)
    if isinstance(value, int) and not is_ram(value):
        raise ValueError(
            f"{value:#x} is outside the console's RAM, which ends at 0x7ff, "
            "and the cartridge's, which lies from 0x6000 to 0x7fff"
        )
    return value


Button = Annotated[
    Literal["a", "b", "select", "start", "up", "down", "left", "right"], BeforeValidator(_lower)
]
Buttons = Annotated[tuple[Button, ...], BeforeValidator(_buttons)]
ActionSet = Annotated[tuple[Buttons, ...], Field(min_length=1)]
Address = Annotated[int, BeforeValidator(_address), AfterValidator(_address), Field(ge=0, lt=0x8000)]
Sha1 = Annotated[str, BeforeValidator(_lower), Field(pattern="^[0-9a-f]{40}$")]


class Variable(Options):
    """A number in the console's RAM or the cartridge's. A bare address stands for one unsigned byte."""

    address: Address | Annotated[tuple[Address, ...], Field(min_length=1, max_length=8)]
    """The first byte, or a list of all the bytes if they are not neighbours."""
    size: int = Field(1, ge=1, le=8)
    """How many neighbouring bytes."""
    order: Literal["little", "big"] = "little"
    """`little` if the first byte is the least significant."""
    encoding: Literal["unsigned", "signed", "bcd", "digits", "base100", "tiles"] = "unsigned"
    """A byte of `bcd` holds two decimal digits, four bits each; of `base100`, a number from 0 to 99; of
    `digits`, one digit in its low four bits; and of `tiles`, the tile that shows a digit."""
    zero: int | None = Field(None, ge=0, le=246)
    """For `tiles`: the tile of the digit 0, which those of 1 to 9 follow. Any other tile counts as 0."""
    mask: int | None = Field(None, ge=1)
    """The bits of the number to keep."""

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, value: Any) -> Any:
        return {"address": _address(value)} if isinstance(value, int | str) else value

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if isinstance(self.address, tuple) and self.size != 1:
            raise ValueError("give a list of addresses or a size, not both")
        if (self.zero is None) == (self.encoding == "tiles"):
            raise ValueError("zero goes together with the encoding tiles")
        _address(max(self.addresses))
        return self

    @property
    def addresses(self) -> tuple[int, ...]:
        """Its bytes, the least significant first."""
        first = self.address
        listed = first if isinstance(first, tuple) else tuple(range(first, first + self.size))
        return listed if self.order == "little" else listed[::-1]


class RewardTerm(Options):
    """What a variable's change from one frame to the next earns. A bare number multiplies the change."""

    rise: float = 0
    """The reward for each unit that it rises."""
    fall: float = 0
    """The reward for each unit that it falls; negative for a penalty."""
    wraps: bool = False
    """The variable is a counter that wraps round, so 255 to 1 is a rise of 2."""
    ignore_above: int | None = Field(None, ge=1)
    """A larger change earns nothing, as when a position is reset between levels."""
    clip: int | None = Field(None, ge=1)
    """A larger change counts as this much."""
    change: bool = True
    """If false, every frame is paid as if the variable had changed from 0 to its value."""

    @model_validator(mode="before")
    @classmethod
    def _from_weight(cls, value: Any) -> Any:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return {"rise": value, "fall": -value} if is_number else value


class Condition(Options):
    """A test of one variable, or `any` or `all` of several conditions."""

    variable: str | None = None
    """The variable to test. Each of the tests given must hold."""
    change: bool = False
    """Test its change since the last frame, not its value."""
    equals: int | None = None
    """It has this value."""
    differs: int | None = None
    """It has any value but this."""
    below: int | None = None
    """It is less than this."""
    above: int | None = None
    """It is more than this."""
    any: "tuple[Condition, ...]" = ()
    """At least one of these holds."""
    all: "tuple[Condition, ...]" = ()
    """Each of these holds."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        tested = (self.equals, self.differs, self.below, self.above) != (None,) * 4
        if (self.variable is not None) + bool(self.any) + bool(self.all) != 1:
            raise ValueError("give exactly one of variable, any and all")
        if tested != (self.variable is not None) or (self.change and not tested):
            raise ValueError("variable goes together with equals, differs, below or above")
        return self

    def variables(self) -> Iterator[str]:
        if self.variable is not None:
            yield self.variable
        for inner in self.any + self.all:
            yield from inner.variables()


class Bonus(Options):
    """A reward for each frame on which a condition holds."""

    when: Condition
    """The condition."""
    reward: float
    """The amount; negative for a penalty."""


class StartStep(Options):
    """One step on the way from power-on to the first frame of an episode."""

    randomize: tuple[Address, ...] = ()
    """Bytes to fill from the episode's seed first, such as the game's random generator."""
    press: Buttons = ()
    """The buttons that the first player holds."""
    frames: int = Field(1, ge=1, le=36_000)
    """For how many frames."""


class Game(Options):
    """A game definition: the variables, reward, end, actions and start that make a ROM an RL task.

    >>> game = Game.parse(variables={"score": 0x12}, reward={"score": 1}, actions=[[], ["left"]])
    >>> game.reward["score"].rise
    1.0
    """

    name: str = "game"
    """What messages call it."""
    rom: FilePath | None = None
    """The ROM, unless the env's option `rom` gives it."""
    sha1: Annotated[tuple[Sha1, ...], BeforeValidator(_listed)] = ()
    """If given, the only ROMs accepted: SHA-1 hashes of the file without its 16-byte header."""
    variables: dict[str, Variable] = Field(default_factory=dict)
    """Numbers in RAM, by the name that they have in `info`."""
    reward: dict[str, RewardTerm] = Field(default_factory=dict)
    """The terms of the reward, by variable."""
    frame_reward: float = 0
    """Added on every frame; negative to hurry the player."""
    done: Condition | None = None
    """When the episode is terminated."""
    bonuses: tuple[Bonus, ...] = ()
    """Rewards for conditions, such as reaching a goal."""
    actions: ActionSet | None = None
    """The buttons of each action. By default, the 36 combinations of a direction, A and B."""
    start: tuple[StartStep, ...] = ()
    """The way from power-on to the first frame."""
    states: dict[str, FilePath] = Field(default_factory=dict)
    """Saved states by name: snapshot files, or `.state` files of the libretro core."""
    state: str = POWER_ON
    """The one of `states` that episodes start from, or `power_on` to follow `start`."""

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        conditions = filter(None, (self.done, *(bonus.when for bonus in self.bonuses)))
        for name in (*self.reward, *(name for each in conditions for name in each.variables())):
            if name not in self.variables:
                raise ValueError(f"there is no variable {name!r}{did_you_mean(name, self.variables)}")
        for name in RESERVED_NAMES:
            if name in self.variables:
                raise ValueError(f"info[{name!r}] is taken; give the variable another name")
        if self.state not in (POWER_ON, *self.states):
            raise ValueError(f"states has no {self.state!r}{did_you_mean(self.state, self.states)}")
        return self

    @property
    def addresses(self) -> list[int]:
        """Of the bytes that the definition reads or writes."""
        read = [address for variable in self.variables.values() for address in variable.addresses]
        return read + [address for step in self.start for address in step.randomize]

    @property
    def uses_cartridge_ram(self) -> bool:
        """Whether any of those is in the cartridge."""
        return any(address >= CARTRIDGE_RAM_START for address in self.addresses)
