"""A battle as data: its armies, its ground and what the bot does."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from ruamel.yaml import YAML

from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.errors import did_you_mean
from simdeck.registry import Options

MOST_UNITS = 256
"""On each side."""
OWN_BATTLE = "battle.json"
"""The name of a map that the stand-in is sent as a `Battle`."""
BORDER = 2
"""Cells around the playable area."""
BLOCKED, LOW, RAMP, HIGH, CLIFF = SIGNS = "#./^="
_LEAST_SIDE, _MOST_SIDE = 8, 64


def _known_unit(name: str) -> str:
    if name not in KINDS:
        raise ValueError(
            f"there is no unit {name}{did_you_mean(name, KINDS) or '; there are ' + ', '.join(KINDS)}"
        )
    return name


UnitName = Annotated[str, AfterValidator(_known_unit)]
Point = tuple[float, float]


class Squad(Options):
    """Units of one type that start together."""

    unit: UnitName
    """`baneling`, `colossus`, `hydralisk`, `marauder`, `marine`, `medivac`, `spinecrawler`, `stalker`,
    `zealot` or `zergling`."""
    count: int = Field(1, ge=1, le=MOST_UNITS)
    """How many there are."""
    at: Point
    """The cells east and north of the map's corner. Each unit takes the nearest free place."""


class Battle(Options):
    """A battle of your own, for the engines `native` and `standin`."""

    allies: tuple[Squad, ...] = Field(min_length=1)
    """The agents' units."""
    enemies: tuple[Squad, ...] = Field(min_length=1)
    """The bot's units."""
    ground: str = "open"
    """`open`, `lane`, `octagon`, `pen`, `pit`, `corridor`, `steps` or `plateau`, each 32 cells square.
    Or rows of signs from north to south, 8 to 64 each way: `.` low ground, `^` high ground, `/` ramp,
    `=` cliff, which only a colossus crosses, and `#` blocked. The outer two cells are always blocked."""
    bot: Literal["attack_move", "hunt", "guard"] = "attack_move"
    """It walks to `goal` and fights what it meets, or sends each idle unit at the nearest agent, or waits."""
    goal: Point | tuple[Point, Point] | None = None
    """A point, or two between which one is drawn. By default, where the first allies start."""
    limit: int = Field(150, ge=1)
    """Steps until the episode is truncated."""
    enemy_types: tuple[UnitName, ...] = ()
    """The order of the bits of an enemy's type, if it is not that of the alphabet."""
    shuffle_enemies: bool = False
    """As the env's option of that name."""

    @property
    def rows(self) -> list[str]:
        return ground_rows(self.ground)

    @property
    def goals(self) -> tuple[Any, Any]:
        goal = self.goal or self.allies[0].at
        return goal if isinstance(goal[0], tuple) else (goal, goal)

    @property
    def unit_names(self) -> tuple[str, ...]:
        return tuple(sorted({squad.unit for squad in (*self.allies, *self.enemies)}))

    def idle_options(self) -> dict[str, str]:
        return {} if self.bot == "attack_move" else {"goal": f"with bot {self.bot}"}

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        rows = self.rows
        for side in ("allies", "enemies"):
            squads: tuple[Squad, ...] = getattr(self, side)
            if sum(squad.count for squad in squads) > MOST_UNITS:
                raise ValueError(f"{side}: there may be at most {MOST_UNITS} units")
            if not any(KINDS[squad.unit].weapon for squad in squads):
                raise ValueError(f"{side}: medivacs alone cannot fight")
            for squad in squads:
                _require_open(rows, squad.at, f"{side}: at")
        for goal in self.goals:
            _require_open(rows, goal, "goal")
        if self.enemy_types and tuple(sorted(self.enemy_types)) != self.unit_names:
            raise ValueError(f"enemy_types should name each of {', '.join(self.unit_names)} once")
        return self


def ground_rows(ground: str) -> list[str]:
    """A ground's signs, from south to north."""
    rows = _read("grounds.yaml").get(ground, ground).split()[::-1]
    if len(rows) < 2:
        raise ValueError(f"ground: give rows of signs, or one of {', '.join(_read('grounds.yaml'))}")
    if unknown := sorted(set("".join(rows)) - set(SIGNS)):
        raise ValueError(f"ground: {unknown[0]!r} is none of the signs {' '.join(SIGNS)}")
    if len(set(map(len, rows))) > 1:
        raise ValueError("ground: its rows differ in length")
    if not all(_LEAST_SIDE <= side <= _MOST_SIDE for side in (len(rows), len(rows[0]))):
        raise ValueError(
            f"ground: it is {len(rows[0])} by {len(rows)}; each may be {_LEAST_SIDE} to {_MOST_SIDE}"
        )
    return rows  # type: ignore[no-any-return]


def _require_open(rows: list[str], point: Point, name: str) -> None:
    x, y = point
    is_inside = BORDER <= x < len(rows[0]) - BORDER and BORDER <= y < len(rows) - BORDER
    if not is_inside or rows[int(y)][int(x)] in (BLOCKED, CLIFF):
        raise ValueError(f"{name}: [{x:g}, {y:g}] is not on open ground")


def map_names() -> list[str]:
    """Those of SMAC's 23 maps."""
    return list(_read("maps.yaml"))


@cache
def battle_of(map_name: str) -> Battle:
    return Battle.parse(_read("maps.yaml")[map_name])


@cache
def _read(name: str) -> Mapping[str, Any]:
    return YAML(typ="safe").load((files(__package__) / name).read_bytes())  # type: ignore[no-any-return]
