"""A game's variables, reward and end, as plain functions of RAM."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter

from simdeck.envs.nes.game import Condition, Game, RewardTerm, Variable

Values = Mapping[str, int]
Reader = Callable[[Sequence[int]], int]
Reward = Callable[[Values, Values], float]

# For each encoding, its base and what each byte is worth. A nibble above 9 (a blank tile, often)
# is taken modulo 10, as stable-retro's definitions expect.
_DIGITS = {
    "unsigned": (256, range(256)),
    "signed": (256, range(256)),
    "bcd": (100, [byte // 16 % 10 * 10 + byte % 16 % 10 for byte in range(256)]),
    "digits": (10, [byte % 16 % 10 for byte in range(256)]),
}


class Rules:
    """Reads a game's variables from RAM, and gives each frame's reward and end."""

    def __init__(self, game: Game, reward: Reward | None = None) -> None:
        self._readers = [(name, reader(variable)) for name, variable in game.variables.items()]
        self._terms = [(name, term, period(game.variables[name])) for name, term in game.reward.items()]
        self._frame_reward = game.frame_reward
        self._done = game.done
        self._own_reward = reward

    def measure(self, ram: Sequence[int]) -> dict[str, int]:
        return {name: read(ram) for name, read in self._readers}

    def reward(self, previous: Values, current: Values) -> float:
        if self._own_reward:
            return self._own_reward(dict(previous), dict(current))
        total = float(self._frame_reward)
        for name, term, wrap in self._terms:
            if change := current[name] - previous[name]:
                total += earned(term, change, wrap)
        return total

    def is_over(self, previous: Values, current: Values) -> bool:
        return self._done is not None and holds(self._done, previous, current)


def period(variable: Variable) -> int:
    """How far the variable counts before it wraps round."""
    if variable.mask:
        return 1 << variable.mask.bit_length()
    return int(_DIGITS[variable.encoding][0] ** len(variable.addresses))


def reader(variable: Variable) -> Reader:
    """A function that decodes the variable from RAM."""
    addresses = variable.addresses[::-1]
    if len(addresses) == 1 and variable.encoding == "unsigned" and variable.mask is None:
        return itemgetter(addresses[0])
    base, digits = _DIGITS[variable.encoding]
    sign_bit = 1 << 8 * len(addresses) - 1 if variable.encoding == "signed" else 0
    mask = variable.mask or -1

    def read(ram: Sequence[int]) -> int:
        value = 0
        for address in addresses:
            value = value * base + digits[ram[address]]
        return (value ^ sign_bit) - sign_bit & mask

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
