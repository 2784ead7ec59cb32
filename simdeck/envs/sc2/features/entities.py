"""Kernels that turn the decoded units into entity, scalar and value features.

DI-star works in half floats, which numba lacks. So they are rounded as float32, and stored as their bits.
"""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from simdeck.envs.sc2.features import ids, schema
from simdeck.envs.sc2.features.schema import (
    ENEMY,
    MAX_CARGO,
    MAX_ENTITY_NUM,
    MAX_HALF,
    OWN,
    UPGRADE_LENGTH,
    Array,
    Field,
)
from simdeck.envs.sc2.features.wire import Decoded
from simdeck.kernels import Number, inner, kernel

FULL_MINERAL_FIELD, FULL_GEYSER = 1800, 2500
SMALLEST_NORMAL_HALF = 2.0**-14


def _record(fields: Mapping[str, Field]) -> np.dtype[Any]:
    return np.dtype([(name, field.dtype, field.shape) for name, field in fields.items()], align=True)


def _as_bits(record: np.dtype[Any]) -> np.dtype[Any]:
    """The same bytes as a kernel sees them: numba's records hold no arrays of halves or of bools."""
    plain = {"float16": "uint16", "bool": "uint8"}
    fields = {name: record[name] for name in record.names or ()}
    return np.dtype(
        [(name, plain.get(f.base.name, f.base), f.shape) for name, f in fields.items()], align=True
    )


def _only(fields: Mapping[str, Field], names: str) -> dict[str, Field]:
    return {name: fields[name] for name in names.split()}


_ENTITY_FIELDS = {name: field for name, field in schema.ENTITY_INFO.items() if not name.startswith("last_")}
_TAGS = {"tag": Field(np.dtype(np.uint64), (MAX_ENTITY_NUM,), 2**64 - 1)}
_SCALAR_FIELDS = _only(
    schema.SCALAR_INFO,
    "agent_statistics upgrades unit_counts_bow unit_type_bool unit_order_type enemy_unit_type_bool",
)
_VALUE_FIELDS = {name: field for name, field in schema.VALUE_FEATURE.items() if "spatial" not in name}

ENTITIES = _record(_TAGS | _ENTITY_FIELDS)
SCALARS = _record(_SCALAR_FIELDS)
VALUES = _record(_VALUE_FIELDS)
ENTITY_BITS, VALUE_BITS = _as_bits(ENTITIES), _as_bits(VALUES)
# An entity has 8 ids, so one frame cannot have more unknown ones than fit here.
_MAX_UNKNOWN = 8 * MAX_ENTITY_NUM + UPGRADE_LENGTH
LOOKUP = np.dtype(
    [("index", "i2", ids.INDEX.shape), ("unknown", "i8", (_MAX_UNKNOWN,)), ("misses", "i8")], True
)


@inner
def _index(lookup: Any, kind: int, game_id: int) -> int:
    """The model's index of an id. An unknown id is noted, and gives 0."""
    if game_id < lookup.index.shape[1] and lookup.index[kind, game_id] != ids.UNKNOWN:
        return int(lookup.index[kind, game_id])
    if lookup.misses < len(lookup.unknown):
        lookup.unknown[lookup.misses] = kind << 32 | game_id
        lookup.misses += 1
    return 0


@inner
def _byte(value: Number) -> int:
    """Saturates; NaN gives 0."""
    return int(min(value, 255.0)) if value > 0 else 0


@inner
def _rounded(value: np.float32) -> np.float32:
    """The nearest half float that is finite and not negative."""
    if not value > 0:
        return np.float32(0)
    value = min(value, np.float32(MAX_HALF))
    # Beside a number 2**13 times larger, a float32 keeps just the bits that a half has.
    exponent = np.float32(max(value, np.float32(SMALLEST_NORMAL_HALF))).view(np.uint32) >> 23
    larger = np.uint32((exponent + 13) << 23).view(np.float32)
    return (value + larger) - larger


@inner
def _half(value: np.float32) -> int:
    """The bits of the nearest half float."""
    value = _rounded(value)
    if value < SMALLEST_NORMAL_HALF:
        return int(value * 2.0**24)
    return (int(np.float32(value).view(np.uint32)) >> 13) - ((127 - 15) << 10)


@inner
def _ratio(amount: np.float32, maximum: np.float32) -> int:
    if not (amount > 0 and maximum > 0):
        return 0
    return _half(_rounded(amount) / _rounded(_rounded(maximum) + np.float32(1e-6)))


@inner
def _share(amount: int, full: int) -> int:
    return _half(_rounded(np.float32(amount)) / np.float32(full))


@inner
def _put_body(out: Any, at: int, body: Any, carrier: Any, map_height: int, lookup: Any) -> None:
    """What a unit and a passenger both have. A unit is its own carrier."""
    out.tag[at] = body.tag
    out.unit_type[at] = _index(lookup, ids.UNIT, body.unit_type)
    out.health_ratio[at] = _ratio(body.health, body.health_max)
    out.shield_ratio[at] = _ratio(body.shield, body.shield_max)
    out.energy_ratio[at] = _ratio(body.energy, body.energy_max)
    out.alliance[at] = carrier.alliance
    out.x[at] = _byte(carrier.x)
    out.y[at] = _byte(np.float32(map_height) - carrier.y)


@inner
def _put_state(out: Any, at: int, unit: Any) -> None:
    out.display_type[at] = unit.display_type
    out.cloak[at] = unit.cloak
    out.is_blip[at] = unit.is_blip
    out.is_powered[at] = unit.is_powered
    out.is_active[at] = unit.is_active
    out.is_hallucination[at] = unit.is_hallucination
    out.build_progress[at] = _half(unit.build_progress)
    out.mineral_contents[at] = _share(unit.mineral_contents, FULL_MINERAL_FIELD)
    out.vespene_contents[at] = _share(unit.vespene_contents, FULL_GEYSER)
    out.cargo_space_taken[at] = min(_byte(np.float32(unit.cargo_space_taken)), MAX_CARGO)
    out.cargo_space_max[at] = min(_byte(np.float32(unit.cargo_space_max)), MAX_CARGO)
    out.assigned_harvesters[at] = _byte(np.float32(unit.assigned_harvesters))
    out.weapon_cooldown[at] = _byte(unit.weapon_cooldown)
    out.attack_upgrade_level[at] = _byte(np.float32(unit.attack_upgrade_level))
    out.armor_upgrade_level[at] = _byte(np.float32(unit.armor_upgrade_level))
    out.shield_upgrade_level[at] = _byte(np.float32(unit.shield_upgrade_level))


@inner
def _put_order(out: Any, at: int, order: Any, lookup: Any) -> None:
    place = out.order_length[at]
    out.order_length[at] = min(place + 1, 255)
    if place < 4:
        index = _index(lookup, ids.LATER_ORDER if place else ids.ORDER, order.ability_id)
        (out.order_id_0, out.order_id_1, out.order_id_2, out.order_id_3)[place][at] = index
    if place < 2:
        (out.order_progress_0, out.order_progress_1)[place][at] = _half(order.progress)


@inner
def _addon(units: Array, tag: int, lookup: Any) -> int:
    for row in range(len(units) - 1, -1, -1):
        if units[row].tag == tag:
            return _index(lookup, ids.ADDON, units[row].unit_type)
    return 0


@kernel
def _fill_entities(
    records: Array,
    units: Array,
    orders: Array,
    buffs: Array,
    passengers: Array,
    map_height: int,
    lookups: Array,
) -> int:
    """Each unit and then its passengers, until the arrays are full. Returns how many there are."""
    out, lookup = records[0], lookups[0]
    at = order = buff = passenger = 0
    for row in range(len(units)):
        if at == len(out.tag):
            break
        unit = units[row]
        _put_body(out, at, unit, unit, map_height, lookup)
        _put_state(out, at, unit)
        if unit.add_on_tag:
            out.addon_unit_type[at] = _addon(units, unit.add_on_tag, lookup)
        while order < len(orders) and orders[order].parent == row:
            _put_order(out, at, orders[order], lookup)
            order += 1
        first_buff = buff
        while buff < len(buffs) and buffs[buff].parent == row:
            if buff - first_buff < 2:
                index = _index(lookup, ids.BUFF, buffs[buff].id)
                (out.buff_id_0, out.buff_id_1)[buff - first_buff][at] = index
            buff += 1
        at += 1
        while passenger < len(passengers) and passengers[passenger].parent == row and at < len(out.tag):
            _put_body(out, at, passengers[passenger], unit, map_height, lookup)
            out.is_in_cargo[at] = 1
            passenger += 1
            at += 1
    return at


@inner
def _put_economy(statistics: Array, researched: Array, frame: Any, upgrades: Array, lookup: Any) -> None:
    for at in range(len(statistics)):
        statistics[at] = np.log(frame.statistics[at] + 1.0)
    for row in range(min(len(upgrades), UPGRADE_LENGTH)):
        index = _index(lookup, ids.UPGRADE, upgrades[row].id)
        if index or upgrades[row].id == 0:
            researched[index] = 1


@kernel
def _fill_scalars(
    records: Array, entities: Array, count: int, frame: Array, upgrades: Array, lookups: Array
) -> None:
    """Write the economy, the counts of own units and orders, and the enemy's types that are seen."""
    out, seen = records[0], entities[0]
    _put_economy(out.agent_statistics, out.upgrades, frame[0], upgrades, lookups[0])
    for at in range(count):
        unit_type = seen.unit_type[at]
        if seen.alliance[at] == OWN:
            out.unit_counts_bow[unit_type] = min(out.unit_counts_bow[unit_type] + 1, 255)
            out.unit_type_bool[unit_type] = 1
            out.unit_order_type[seen.order_id_0[at]] = 1
        elif seen.alliance[at] == ENEMY:
            out.enemy_unit_type_bool[unit_type] = 1


@kernel
def _fill_values(
    records: Array,
    entities: Array,
    frame: Array,
    units: Array,
    upgrades: Array,
    map_height: int,
    lookups: Array,
) -> None:
    """The opponent's own units, from its `frame`, `units` and `upgrades`, and then the player's."""
    out, own, lookup = records[0], entities[0], lookups[0]
    _put_economy(out.enemy_agent_statistics, out.enemy_upgrades, frame[0], upgrades, lookup)
    at = 0
    for row in range(len(units)):
        unit = units[row]
        if unit.alliance == OWN:
            unit_type = _index(lookup, ids.UNIT, unit.unit_type)
            out.enemy_unit_counts_bow[unit_type] = min(out.enemy_unit_counts_bow[unit_type] + 1, 255)
            out.enemy_unit_type_bool[unit_type] = 1
            if at < len(out.unit_type):
                out.unit_type[at], out.unit_alliance[at] = unit_type, True
                out.unit_x[at], out.unit_y[at] = _byte(unit.x), _byte(np.float32(map_height) - unit.y)
                at += 1
    for row in range(len(own.alliance)):
        if own.alliance[row] == OWN and at < len(out.unit_type):
            out.unit_type[at], out.unit_x[at], out.unit_y[at] = own.unit_type[row], own.x[row], own.y[row]
            at += 1
    out.total_unit_count = at


class _Lookup(threading.local):
    """The index table, and the unknown ids that the kernels met in it."""

    def __init__(self) -> None:
        self.record = np.zeros(1, LOOKUP)
        self.record["index"] = ids.INDEX
        self._unknown, self._misses = self.record["unknown"][0], self.record["misses"]

    def report(self, tolerated: bool) -> None:
        if misses := self._misses[0]:
            self._misses[0] = 0
            for miss in set(self._unknown[:misses].tolist()):
                ids.report_unknown(*divmod(miss, 2**32), tolerated=tolerated)


_LOOKUP = _Lookup()


class Entities:
    """A player's entities, and the features that are counted from them."""

    def __init__(self, decoded: Decoded, map_height: int, tolerates_unknown: bool) -> None:
        self._map_height, self._tolerates_unknown = map_height, tolerates_unknown
        self._bits = np.zeros(1, ENTITY_BITS)
        scalars, lookup = np.zeros(1, SCALARS), _LOOKUP.record
        tables = decoded.units, decoded.orders, decoded.buffs, decoded.passengers
        self.count = count = _fill_entities(self._bits, *tables, map_height, lookup)
        _fill_scalars(scalars, self._bits, count, decoded.frame, decoded.upgrades, lookup)
        _LOOKUP.report(self._tolerates_unknown)
        columns = np.frombuffer(self._bits, ENTITIES)[0]
        self.tags: Array = columns["tag"][:count]
        self.entity_info: dict[str, Array] = {name: columns[name][:count] for name in _ENTITY_FIELDS}
        self.scalar_info: dict[str, Array] = {name: scalars[name][0] for name in _SCALAR_FIELDS}

    def value_feature(self, opponent: Decoded) -> dict[str, Array]:
        bits = np.zeros(1, VALUE_BITS)
        tables = opponent.frame, opponent.units, opponent.upgrades
        _fill_values(bits, self._bits, *tables, self._map_height, _LOOKUP.record)
        _LOOKUP.report(self._tolerates_unknown)
        values = np.frombuffer(bits, VALUES)
        return {name: values[name][0, ...] for name in _VALUE_FIELDS}
