"""Between DI-star's actions, which count entities and grid cells, and the game's raw commands."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from s2clientprotocol import sc2api_pb2

from simdeck.envs.sc2.features.schema import ACTION_INFO, MAX_ENTITY_NUM, MAX_SELECTED_UNITS_NUM, Array
from simdeck.envs.sc2.features.tables import ACTIONS, GENERAL_ABILITY, RAW_FUNCTIONS

Tags = Sequence[int] | Array
Point = tuple[float, float]

_ACTION_TYPE = {(action.kind, action.ability_id): index for index, action in enumerate(ACTIONS)}
# An action cannot name a passenger or a slot of a queue, so DI-star takes the nearest thing that it can do.
_UNLOAD_ALL, _CANCEL_LAST = 3664, 3671
_NEAREST_ABILITY = {
    **GENERAL_ABILITY,
    **dict.fromkeys((397, 410, 415, 914, 1409, 1440, 2373, 3670), _UNLOAD_ALL),
    **dict.fromkeys((305, 307, 309, 313, 1039, 1832, 1834, 3672), _CANCEL_LAST),
}
_PYSC2_ARGUMENTS = {
    "no_op": (),
    "camera": ("world",),
    "autocast": ("unit_tags",),
    "quick": ("queued", "unit_tags"),
    "pt": ("queued", "unit_tags", "world"),
    "unit": ("queued", "unit_tags", "target_unit_tag"),
}


@dataclass(frozen=True)
class Grid:
    """A location is `row * width + column`, with row 0 at the top of the map; the game's y points up."""

    width: int
    map_width: int
    map_height: int

    def location(self, x: float, y: float) -> int:
        column = int(min(max(0, x), self.map_width - 1, self.width - 1))
        row = self.map_height - int(min(max(1, y), self.map_height))
        return row * self.width + column

    def point(self, location: int) -> Point:
        row, column = divmod(location, self.width)
        if not (0 <= row < self.map_height and column < self.map_width):
            raise ValueError(
                f"target_location {location} is row {row}, column {column}: off the map, "
                f"which has {self.map_height} rows and {self.map_width} columns"
            )
        return column, self.map_height - row


class Command(NamedTuple):
    """A raw action, in the game's own terms."""

    kind: str
    ability_id: int = 0
    queued: bool = False
    unit_tags: Sequence[int] = ()
    target_tag: int | None = None
    point: Point | None = None

    @property
    def action_type(self) -> int | None:
        """None if DI-star has no action for it."""
        return _ACTION_TYPE.get((self.kind, _NEAREST_ABILITY.get(self.ability_id, self.ability_id)))

    def message(self) -> Any:
        action = sc2api_pb2.Action()
        raw = action.action_raw
        if self.kind in ("quick", "pt", "unit", "autocast"):
            order = raw.toggle_autocast if self.kind == "autocast" else raw.unit_command
            order.ability_id = self.ability_id
            order.unit_tags.extend(self.unit_tags)
            if self.kind != "autocast":
                order.queue_command = self.queued
        if self.target_tag is not None:
            raw.unit_command.target_unit_tag = self.target_tag
        if self.point is not None:
            camera = self.kind == "camera"
            target = raw.camera_move.center_world_space if camera else raw.unit_command.target_world_space_pos
            target.x, target.y = self.point
        return action


def from_message(action: Any) -> Command | None:
    """The command in an `Action`; None for chat, a selection and the like."""
    raw = action.action_raw
    if raw.HasField("camera_move"):
        centre = raw.camera_move.center_world_space
        return Command("camera", point=(centre.x, centre.y))
    if raw.HasField("toggle_autocast"):
        return Command(
            "autocast", raw.toggle_autocast.ability_id, unit_tags=list(raw.toggle_autocast.unit_tags)
        )
    if not raw.HasField("unit_command"):
        return None
    order = raw.unit_command
    command = Command("quick", order.ability_id, order.queue_command, list(order.unit_tags))
    if order.HasField("target_unit_tag"):
        return command._replace(kind="unit", target_tag=order.target_unit_tag)
    if order.HasField("target_world_space_pos"):
        return command._replace(
            kind="pt", point=(order.target_world_space_pos.x, order.target_world_space_pos.y)
        )
    return command


def _listed(values: Any) -> list[Any]:
    """Arrays and tensors give Python's own integers, which protobuf insists on."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Sequence) else [values]


def _below(limit: int, name: str, value: Any) -> int:
    values = _listed(value)
    try:
        (number,) = map(operator.index, values)
    except (TypeError, ValueError):
        raise ValueError(f"{name} should be one whole number, not {value!r}") from None
    if not 0 <= number < limit:
        raise ValueError(f"{name} should be at least 0 and below {limit}, not {number}")
    return number


def from_action(action: Mapping[str, Any], tags: Tags, grid: Grid) -> Command:
    """The command for one of DI-star's action dicts. Arguments that its type does not take are not read."""

    def argument(name: str) -> Any:
        if name not in action:
            raise ValueError(f"the action has no {name}")
        return action[name]

    chosen = ACTIONS[_below(len(ACTIONS), "action_type", argument("action_type"))]
    command = Command(chosen.kind, chosen.ability_id)
    if chosen.queued:
        command = command._replace(queued=bool(_below(2, "queued", action.get("queued", 0))))
    if chosen.selected_units:
        command = command._replace(unit_tags=_selected_tags(argument("selected_units"), tags))
    if chosen.target_unit:
        command = command._replace(
            target_tag=int(tags[_below(len(tags), "target_unit", argument("target_unit"))])
        )
    if chosen.target_location:
        cells = grid.width * grid.map_height
        command = command._replace(
            point=grid.point(_below(cells, "target_location", argument("target_location")))
        )
    return command


def _selected_tags(selected_units: Any, tags: Tags) -> list[int]:
    selected: dict[int, None] = {}
    for entry in _listed(selected_units):
        index = _below(len(tags) + 1, "each of selected_units", entry)
        if index == len(tags):
            break
        selected[int(tags[index])] = None
    if not selected:
        raise ValueError(f"selected_units has no unit before its end flag, {len(tags)}")
    return list(selected)


def from_function_call(call: Any, tags: Tags, grid: Grid) -> Command:
    """The command for a call of one of pysc2's raw functions. Its `world` is in the game's coordinates."""
    kind, ability_id = RAW_FUNCTIONS[_below(len(RAW_FUNCTIONS), "the raw function's id", call.function)]
    names = _PYSC2_ARGUMENTS[kind]
    if len(call.arguments) != len(names):
        raise ValueError(f"raw function {int(call.function)} takes {list(names)}, not {call.arguments}")
    given = dict(zip(names, map(_listed, call.arguments), strict=True))

    def as_tag(name: str, value: Any) -> int:
        # As in pysc2, a number too small to be a tag is a position among the entities.
        number = _below(2**64, name, value)
        return int(tags[number]) if number < len(tags) and number not in tags else number

    command = Command(kind, ability_id, bool(_below(2, "queued", given.get("queued", 0))))
    if "unit_tags" in given:
        if not 1 <= len(given["unit_tags"]) <= MAX_ENTITY_NUM:
            raise ValueError(
                f"unit_tags should hold 1 to {MAX_ENTITY_NUM} tags, not {len(given['unit_tags'])}"
            )
        command = command._replace(unit_tags=[as_tag("each of unit_tags", tag) for tag in given["unit_tags"]])
    if "target_unit_tag" in given:
        command = command._replace(target_tag=as_tag("target_unit_tag", given["target_unit_tag"]))
    if "world" in given:
        world = given["world"]
        if len(world) != 2 or not (0 <= world[0] <= grid.map_width and 0 <= world[1] <= grid.map_height):
            raise ValueError(
                f"world should be a point from (0, 0) to {grid.map_width, grid.map_height}, not {world}"
            )
        command = command._replace(point=(world[0], world[1]))
    return command


class ReversedAction(NamedTuple):
    """A raw action as DI-star's labels; `mask` says which of them the action has.

    >>> to_action(None, [], Grid(160, 160, 152)).invalid
    True
    """

    action: dict[str, Array]
    mask: dict[str, Array]
    selected_units_num: Array
    """Counts the end flag."""
    selected_tags: list[int] | None
    target_tag: int | None
    invalid: bool
    """DI-star has no such action, or its units or its target are not among the entities."""


def to_action(command: Command | None, tags: Tags, grid: Grid) -> ReversedAction:
    labels: dict[str, Any] = {"delay": 0}
    selected_tags = target_tag = None
    valid = False
    if command is not None:
        position = {tag: index for index, tag in reversed(list(enumerate(_listed(tags))))}
        if command.action_type is not None:
            labels["action_type"] = command.action_type
        if command.kind not in ("camera", "autocast"):
            labels["queued"] = command.queued
        if command.point is not None:
            labels["target_location"] = grid.location(*command.point)
        if command.target_tag in position:
            target_tag, labels["target_unit"] = command.target_tag, position[command.target_tag]
        valid = "action_type" in labels and target_tag == command.target_tag
        if valid and command.kind != "camera":
            selected_tags = [tag for tag in command.unit_tags if tag in position] or None
            valid = selected_tags is not None
        if selected_tags:
            kept = selected_tags[: MAX_SELECTED_UNITS_NUM - 1]
            labels["selected_units"] = [*(position[tag] for tag in kept), len(tags)]
    return ReversedAction(
        {
            name: np.array(labels.get(name, [0] if field.shape else 0), field.dtype)
            for name, field in ACTION_INFO.items()
        },
        {name: np.array(name in labels) for name in ACTION_INFO},
        np.array(len(labels.get("selected_units", ())), np.int64),
        selected_tags,
        target_tag,
        not valid,
    )
