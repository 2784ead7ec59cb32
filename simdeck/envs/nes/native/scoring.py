"""A game's variables, reward and end as tables, and the kernels that apply them. They equal `rules.Rules`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.game import CARTRIDGE_RAM_START, Condition, Game
from simdeck.envs.nes.native.console import CARTRIDGE_RAM, Console
from simdeck.envs.nes.native.memory import byte_at
from simdeck.envs.nes.rules import digits_of, period, sign_bit
from simdeck.kernels import Number, inner

Table = NDArray[Any]

_BEYOND = 1 << 60
"""More than any value or change."""


def _row(integers: str, *others: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype([*((name, "i8") for name in integers.split()), *others])


_VARIABLE = _row("bytes base sign_bit mask", ("places", "i8", 8), ("digits", "u1", 256))
_TERM = _row("variable of_change period ignore_above clip", ("rise", "f8"), ("fall", "f8"))
# A condition comes before those inside it. `any` and `all` hold when `needed` of theirs are `met`.
_CONDITION = _row("parent needed met variable of_change lowest highest excluded ends", ("bonus", "f8"))
_NOW, _CHANGE = range(2)


class Scoring(NamedTuple):
    """A game's rules, as the kernels take them."""

    variables: Table
    terms: Table
    conditions: Table
    frame_reward: float
    values: NDArray[np.int64]
    """Written on each frame: a row of the variables' values, and a row of their changes."""


def scoring_of(game: Game) -> Scoring:
    """The tables of a game for which `rules.fits_kernels` holds."""
    index = {name: number for number, name in enumerate(game.variables)}
    variables = []
    for each in game.variables.values():
        base, digits = digits_of(each)
        places = [_place(address) for address in reversed(each.addresses)]
        variables.append((len(places), base, sign_bit(each), each.mask or -1, (places * 8)[:8], digits))
    terms = []
    for name, term in game.reward.items():
        wrap = period(game.variables[name]) if term.wraps else 0
        limits = (min(limit or _BEYOND, _BEYOND) for limit in (term.ignore_above, term.clip))
        terms.append((index[name], term.change, wrap, *limits, term.rise, term.fall))
    conditions: list[tuple[Any, ...]] = []
    roots = [(game.done, True, 0.0)] if game.done else []
    # Reversed, since the kernel goes from last to first, and must add the bonuses in their order.
    for root, ends, bonus in roots + [(each.when, False, each.reward) for each in reversed(game.bonuses)]:
        for row in _flattened(root, -1, len(conditions), index):
            conditions.append((*row, ends, bonus))
    tables = np.array(variables, _VARIABLE), np.array(terms, _TERM), np.array(conditions, _CONDITION)
    return Scoring(*tables, float(game.frame_reward), np.zeros((2, len(variables)), np.int64))


def _place(address: int) -> int:
    return address if address < CARTRIDGE_RAM_START else address - CARTRIDGE_RAM_START + CARTRIDGE_RAM


def _flattened(test: Condition, parent: int, own: int, index: dict[str, int]) -> Iterator[tuple[int, ...]]:
    if test.variable is None:
        yield parent, len(test.all) or 1, 0, -1, 0, 0, 0, 0
        following = own + 1
        for member in test.any or test.all:
            rows = list(_flattened(member, own, following, index))
            following += len(rows)
            yield from rows
        return
    lowest = -_BEYOND if test.above is None else test.above + 1
    highest = _BEYOND if test.below is None else test.below - 1
    if test.equals is not None:
        lowest, highest = max(lowest, test.equals), min(highest, test.equals)
    bounds = lowest, highest, _BEYOND if test.differs is None else test.differs
    yield parent, 0, 0, index[test.variable], test.change, *(max(-_BEYOND, min(b, _BEYOND)) for b in bounds)


@inner
def measure(c: Console, variables: Table, values: Table) -> None:
    """Read the variables, and note how each has changed."""
    for index in range(len(variables)):
        variable, value = variables[index], 0
        for byte in range(variable.bytes):
            value = value * variable.base + variable.digits[byte_at(c, variable.places[byte])]
        value = (value ^ variable.sign_bit) - variable.sign_bit & variable.mask
        values[_CHANGE, index] = value - values[_NOW, index]
        values[_NOW, index] = value


@inner
def judge(terms: Table, conditions: Table, reward: float, values: Table) -> tuple[Number, bool]:
    """Add what the frame earns to `reward`, and say whether the game is over."""
    for index in range(len(terms)):
        term = terms[index]
        amount = values[term.of_change, term.variable]
        if term.period:
            amount = (amount + term.period // 2) % term.period - term.period // 2
        if abs(amount) <= term.ignore_above:
            reward += min(abs(amount), term.clip) * (term.rise if amount > 0 else term.fall)
    over = False
    for index in range(len(conditions) - 1, -1, -1):
        test = conditions[index]
        if test.needed:
            holds, test.met = test.met >= test.needed, 0
        else:
            value = values[test.of_change, test.variable]
            holds = test.lowest <= value <= test.highest and value != test.excluded
        if holds and test.parent >= 0:
            conditions[test.parent].met += 1
        elif holds:
            reward += test.bonus
            over |= test.ends != 0
    return reward, over
