"""The game's ids in DI-star's order. A position is a model index, so checkpoints depend on it."""

import csv
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True)
class ActionType:
    """One of the 327 things that an agent can do, and the arguments that it takes.

    >>> attack = ACTIONS[2]
    >>> attack.name, attack.target_location, attack.target_unit
    ('Attack_pt', True, False)
    """

    name: str
    kind: str
    """`no_op`, `camera`, `autocast`, or a command's target: `quick` (none), `pt` or `unit`."""
    function_id: int
    """Its number among pysc2's raw functions."""
    ability_id: int
    goal: str

    @property
    def queued(self) -> bool:
        return self.kind in ("quick", "pt", "unit")

    @property
    def selected_units(self) -> bool:
        return self.kind not in ("no_op", "camera")

    @property
    def target_unit(self) -> bool:
        return self.kind == "unit"

    @property
    def target_location(self) -> bool:
        return self.kind in ("pt", "camera")


def _lines(name: str) -> list[str]:
    return (files(__package__) / name).read_text(encoding="utf-8").splitlines()


def _numbers(text: str, separator: str) -> list[int]:
    return [int(part) for part in text.split(separator)]


def _ids(words: list[str]) -> tuple[int, ...]:
    runs = [_numbers(word, "-") for word in words]
    return tuple(each for run in runs for each in range(run[0], run[-1] + 1))


def _read_sections() -> dict[str, list[str]]:
    _comment, *sections = (block.split() for block in "\n".join(_lines("ids.txt")).split("\n\n"))
    return {name: words for name, *words in sections}


_SECTIONS = _read_sections()
_ROWS = list(csv.DictReader(_lines("actions.csv")))

UNIT_TYPES = _ids(_SECTIONS["unit_types"])
BUFFS = _ids(_SECTIONS["buffs"])
UPGRADES = _ids(_SECTIONS["upgrades"])
ADDONS = _ids(_SECTIONS["addons"])

ACTIONS = tuple(
    ActionType(row["name"], row["kind"], int(row["function"]), int(row["ability"]), row["goal"])
    for row in _ROWS
)
ACTION_TYPES = {action.name: index for index, action in enumerate(ACTIONS)}

# Index 0 of both parts of z means "nothing".
BEGINNING_ORDER_ACTIONS = (0, *(index for index, row in enumerate(_ROWS) if row["z"]))
CUMULATIVE_STAT_ACTIONS = (0, *(index for index, row in enumerate(_ROWS) if row["z"] == "both"))

# A variant, such as a hatchery's own rally, is a function and an ability that a general action covers.
_VARIANTS = [
    (action, _numbers(variant, ":"))
    for action, row in zip(ACTIONS, _ROWS, strict=True)
    for variant in row["variants"].split()
]
GENERAL_ABILITY: dict[int, int] = {ability: action.ability_id for action, (_, ability) in _VARIANTS}
RAW_FUNCTIONS: dict[int, tuple[str, int]] = {
    **{action.function_id: (action.kind, action.ability_id) for action in ACTIONS},
    **{function: (action.kind, ability) for action, (function, ability) in _VARIANTS},
}
"""The kind and the ability of each of pysc2's raw functions."""

_ORDERS = [_numbers(word, ":") for word in _SECTIONS["orders"]]
ORDER_ABILITIES = tuple(group[0] for group in _ORDERS)
ORDER_INDEX = {ability: index for index, group in enumerate(_ORDERS) for ability in group[1:] or group}
"""The index of a unit's current order. The game reports specific abilities, never general ones."""

_QUEUED = [action.ability_id for action in ACTIONS if action.name.startswith(("Train_", "Research_"))]
_QUEUE_POSITION = {ability: position for position, ability in enumerate(_QUEUED, start=1)}
QUEUE_INDEX = {
    ability: _QUEUE_POSITION.get(ORDER_ABILITIES[index], 0) for ability, index in ORDER_INDEX.items()
}
"""The index of a later order: 0 unless it trains or researches."""
