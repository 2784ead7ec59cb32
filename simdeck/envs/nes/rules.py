"""A game's variables, reward and end, as plain functions of RAM."""

from collections.abc import Callable, Mapping, Sequence

from simdeck.envs.nes.game import CARTRIDGE_RAM_START, Condition, Game, RewardTerm, Variable

Values = Mapping[str, int]
Reader = Callable[[Sequence[int], Sequence[int]], int]

_MAX_COMPILED_VALUE = 1 << 56

# For each encoding, its base and what each byte is worth. A nibble above 9 (a blank tile, often)
# is taken modulo 10, as stable-retro's definitions expect.
_DIGITS = {
    "unsigned": (256, range(256)),
    "signed": (256, range(256)),
    "bcd": (100, [byte // 16 % 10 * 10 + byte % 16 % 10 for byte in range(256)]),
    "digits": (10, [byte % 16 % 10 for byte in range(256)]),
    "base100": (100, range(256)),
}


class Rules:
    """Reads a game's variables from RAM, and gives each frame's reward and end."""

    def __init__(self, game: Game) -> None:
        self._readers = [(name, reader(variable)) for name, variable in game.variables.items()]
        self._terms = [(name, term, period(game.variables[name])) for name, term in game.reward.items()]
        self._bonuses = game.bonuses
        self._frame_reward = game.frame_reward
        self._done = game.done

    def measure(self, ram: Sequence[int], cartridge_ram: Sequence[int] = b"") -> dict[str, int]:
        return {name: read(ram, cartridge_ram) for name, read in self._readers}

    def reward(self, previous: Values, current: Values) -> float:
        total = float(self._frame_reward)
        for name, term, wrap in self._terms:
            if change := current[name] - (previous[name] if term.change else 0):
                total += earned(term, change, wrap)
        for bonus in self._bonuses:
            if holds(bonus.when, previous, current):
                total += bonus.reward
        return total

    def is_over(self, previous: Values, current: Values) -> bool:
        return self._done is not None and holds(self._done, previous, current)


def digits_of(variable: Variable) -> tuple[int, Sequence[int]]:
    """The base of the variable's encoding, and what each byte is worth in it."""
    if (zero := variable.zero) is not None:
        return 10, [byte - zero if zero <= byte < zero + 10 else 0 for byte in range(256)]
    return _DIGITS[variable.encoding]


def sign_bit(variable: Variable) -> int:
    """The bit that makes the variable negative, or 0 if it has none."""
    return 1 << 8 * len(variable.addresses) - 1 if variable.encoding == "signed" else 0


def period(variable: Variable) -> int:
    """How far the variable counts before it wraps round."""
    if variable.mask:
        return 1 << variable.mask.bit_length()
    return int(digits_of(variable)[0] ** len(variable.addresses))


def largest_value(variable: Variable) -> int:
    """The most that its bytes can be worth, before any mask."""
    base, digits = digits_of(variable)
    largest = sum(max(digits) * base**place for place in range(len(variable.addresses)))
    return largest >> (variable.encoding == "signed")


def fits_kernels(game: Game) -> bool:
    """Whether 64-bit arithmetic will do for the game. It will not for a binary number of eight bytes."""
    sizes = (max(period(each), largest_value(each)) for each in game.variables.values())
    return max(sizes, default=0) <= _MAX_COMPILED_VALUE


def reader(variable: Variable) -> Reader:
    """A function that decodes the variable from the console's RAM and the cartridge's."""
    addresses, start = variable.addresses[::-1], CARTRIDGE_RAM_START
    first = addresses[0]
    if len(addresses) == 1 and first < start and variable.encoding == "unsigned" and variable.mask is None:
        return lambda ram, cartridge_ram: ram[first]
    base, digits = digits_of(variable)
    sign, mask = sign_bit(variable), variable.mask or -1

    def read(ram: Sequence[int], cartridge_ram: Sequence[int]) -> int:
        value = 0
        for address in addresses:
            value = value * base + digits[ram[address] if address < start else cartridge_ram[address - start]]
        return (value ^ sign) - sign & mask

    return read


def earned(term: RewardTerm, change: int, wrap: int) -> float:
    """The term's reward for a change of a variable whose period is `wrap`."""
    if term.wraps:
        change = (change + wrap // 2) % wrap - wrap // 2
    size = abs(change)
    if term.ignore_above is not None and size > term.ignore_above:
        return 0.0
    return min(size, term.clip or size) * (term.rise if change > 0 else term.fall)


def holds(condition: Condition, previous: Values, current: Values) -> bool:
    """Whether the condition is met by a frame's variables and those of the frame before."""
    name = condition.variable
    if name is None:
        results = [holds(inner, previous, current) for inner in condition.any or condition.all]
        return any(results) if condition.any else all(results)
    value = current[name] - previous[name] if condition.change else current[name]
    return (
        (condition.equals is None or value == condition.equals)
        and value != condition.differs
        and (condition.below is None or value < condition.below)
        and (condition.above is None or value > condition.above)
    )
