"""Decodes a `ResponseObservation`'s bytes into the tables of `layout`, without building protobuf objects.

The kernel is a state machine. A state is a message at one path, and a field's key picks the step to take.
It is the only code that follows the lengths in the bytes, so all the bounds checks are here.
"""

import threading
from typing import Any, NamedTuple

import numpy as np
from s2clientprotocol import sc2api_pb2

from simdeck.envs.sc2.features.layout import TABLES, blank_row, column_paths, descriptor
from simdeck.envs.sc2.features.schema import Array
from simdeck.kernels import Number, inner, kernel

MAX_ROWS = 65_536
"""Of any one table. The game has a few thousand units at most."""

VARINT, FIXED64, LENGTH, GROUP_START, GROUP_END, FIXED32 = range(6)
SKIP, STORE, STORE_WIDE, STORE_FLAG, STORE_ENUM, STORE_SPAN, ENTER, ENTER_ROW, APPEND, APPEND_PACKED = range(
    10
)
WELL_FORMED = -1
MAX_DEPTH = 100  # protobuf's own limit
GROUP_STATE, ROOT_STATE = 0, 1  # A group is never one of ours, so its state skips every field.
WORD_BYTES = 4

# `target` is a state to enter, or an enum's place in the list of valid values.
STEP = np.dtype([("action", "u1"), ("table", "u1"), ("word", "u1"), ("target", "u1")])
STORAGE = np.dtype([(name, "i8") for name in ("start", "width", "capacity", "count", "parent")])
LEVEL = np.dtype([(name, "i8") for name in ("end", "state", "row", "group")])


class MalformedObservationError(ValueError):
    """The bytes are not a `ResponseObservation` that the game could have sent."""


@inner
def _varint(data: Array, at: int, end: int) -> tuple[int, int]:
    """The value and the offset after it, which is past `end` if the value is cut short or too long."""
    value: Number = 0
    shift = 0
    while at < end and shift < 70:
        byte = np.int64(data[np.uint64(at)])
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
        shift += 7
    return 0, end + 1


@inner
def _payload(data: Array, wire_type: int, at: int, end: int) -> tuple[int, int]:
    """A field's number, or where its content starts, and the offset after it: past `end` if it is bad."""
    if wire_type == FIXED32 and at + 4 <= end:
        value: Number = 0
        for byte in range(4):
            value |= np.int64(data[np.uint64(at + byte)]) << 8 * byte
        return value, at + 4
    if wire_type == VARINT:
        return _varint(data, at, end)
    if wire_type == LENGTH:
        length, start = _varint(data, at, end)
        return start, (start + length if 0 <= length <= end - start else end + 1)
    if wire_type == FIXED64:
        return 0, at + 8
    return 0, (at if GROUP_START <= wire_type <= GROUP_END else end + 1)


@inner
def _new_row(storage: Array, words: Array, index: Number) -> int:
    """The first word of a new row. A full table goes on counting, and writes over its last row."""
    table: Any = storage[index]
    row: int = table.start + (1 + min(table.count, table.capacity - 1)) * table.width
    for word in range(table.width):
        words[np.uint64(row + word)] = words[np.uint64(table.start + word)]
    words[row] = storage[table.parent].count - 1
    table.count += 1
    return row


@kernel
def _scan(data: Array, steps: Array, enums: Array, storage: Array, words: Array, stack: Array) -> int:
    """Fill the tables. Returns `WELL_FORMED`, or the offset of the first field that is not."""
    for index in range(len(storage)):
        storage[index].count = 0
    at, end, depth, state, group = 0, len(data), 0, ROOT_STATE, 0
    row = _new_row(storage, words, np.uint8(0))
    while depth > 0 or at < end:
        field_start = at
        if at < end:
            key, at = _varint(data, at, end)
            value, at = _payload(data, key & 7, at, end)
            if at > end or not 8 <= key < 2**32 or depth == len(stack):
                return field_start
        else:
            key, value = GROUP_END, 0  # A message ends as a group of number 0 would.

        step = steps[np.uint64(state), np.uint64(key if key < steps.shape[1] else 0)]
        word = np.uint64(row + step.word)
        if step.action == STORE:
            words[word] = value
        elif step.action == STORE_FLAG:
            words[word] = value != 0
        elif step.action == STORE_ENUM:
            # protobuf treats a value that it does not know as an unknown field.
            if value & 0xFFFFFFFF < enums.shape[1] and enums[step.target, value & 0xFFFFFFFF]:
                words[word] = value
        elif step.action == STORE_WIDE:
            words[word], words[row + step.word + 1] = value, value >> 32
        elif key & 7 == GROUP_END:
            if key >> 3 != group:
                return field_start
            depth -= 1
            outer = stack[depth]
            end, state, row, group = outer.end, outer.state, outer.row, outer.group
        elif step.action == ENTER or step.action == ENTER_ROW or key & 7 == GROUP_START:
            outer = stack[depth]
            outer.end, outer.state, outer.row, outer.group = end, state, row, group
            depth += 1
            if key & 7 == GROUP_START:
                state, group = GROUP_STATE, key >> 3
            else:
                at, end, state, group = value, at, step.target, 0
                if step.action == ENTER_ROW:
                    row = _new_row(storage, words, step.table)
                elif step.word:
                    words[word] = 1
        elif step.action == STORE_SPAN:
            words[word], words[row + step.word + 1] = value, at
        elif step.action == APPEND:
            words[_new_row(storage, words, step.table) + step.word] = value
        elif step.action == APPEND_PACKED:
            while value < at:
                item, value = _varint(data, value, at)
                words[_new_row(storage, words, step.table) + step.word] = item
            if value > at:
                return field_start
    return WELL_FORMED


class _Plan:
    """The steps of the state machine, worked out from the descriptors."""

    def __init__(self) -> None:
        self.blank_rows = [blank_row(table) for table in TABLES.values()]
        self._table_at = {table.path: index for index, table in enumerate(TABLES.values())}
        self._states = {"": ROOT_STATE}
        self._steps: dict[tuple[int, int], tuple[int, int, int, int]] = {}
        self._enums: list[list[int]] = []
        for table, row in zip(TABLES.values(), self.blank_rows, strict=True):
            fields: Any = row.dtype.fields
            for column in table.columns:
                dtype, offset = fields[column]
                paths = column_paths(table, column)
                for index, path in enumerate(paths):
                    self._add(path, (offset + index * dtype.itemsize // len(paths)) // WORD_BYTES)
        self.steps = np.zeros(np.max(list(self._steps), axis=0) + 1, STEP)
        for place, step in self._steps.items():
            self.steps[place] = step
        self.enums = np.zeros((len(self._enums), max(map(max, self._enums)) + 1), np.bool_)
        for valid, numbers in zip(self.enums, self._enums, strict=True):
            valid[numbers] = True
        self.parents = [self._table_at.get(table.path.rpartition(".")[0], 0) for table in TABLES.values()]

    def _add(self, path: str, word: int = 0) -> None:
        outer = path.rpartition(".")[0]
        if outer not in self._states:
            self._add(outer)
        field, table = descriptor(path), self._table_at.get(path, 0)
        target = 0
        if field.message_type is not None:
            actions = {LENGTH: ENTER_ROW if table else ENTER}
            target = self._states[path] = len(self._states) + ROOT_STATE
        elif table:
            actions = {VARINT: APPEND, LENGTH: APPEND_PACKED}
        elif field.enum_type is not None:
            actions, target = {VARINT: STORE_ENUM}, len(self._enums)
            self._enums.append(list(field.enum_type.values_by_number))
        else:
            actions = {
                field.TYPE_FLOAT: {FIXED32: STORE},
                field.TYPE_INT32: {VARINT: STORE},
                field.TYPE_UINT32: {VARINT: STORE},
                field.TYPE_UINT64: {VARINT: STORE_WIDE},
                field.TYPE_BOOL: {VARINT: STORE_FLAG},
                field.TYPE_BYTES: {LENGTH: STORE_SPAN},
            }[field.type]
        for wire_type, action in actions.items():
            self._steps[self._states[outer], field.number << 3 | wire_type] = (action, table, word, target)


_PLAN = _Plan()


class Decoded(NamedTuple):
    """The message's bytes and its tables, which hold until this thread's next `decode`."""

    data: Array
    frame: Array
    units: Array
    orders: Array
    buffs: Array
    passengers: Array
    effects: Array
    effect_points: Array
    upgrades: Array
    errors: Array


class _Workspace(threading.local):
    """The tables, end to end in one array of words. Each starts with the blank row that new rows copy."""

    def __init__(self) -> None:
        self.stack = np.zeros(MAX_DEPTH, LEVEL)
        self.reserve([1] * len(TABLES))

    def reserve(self, capacities: list[int]) -> None:
        self.storage = np.zeros(len(TABLES), STORAGE)
        self.storage["capacity"], self.storage["parent"] = capacities, _PLAN.parents
        self.storage["width"] = [row.itemsize // WORD_BYTES for row in _PLAN.blank_rows]
        sizes = self.storage["width"] * (self.storage["capacity"] + 1)
        sizes += sizes % 2  # Tags need 8-byte alignment.
        self.storage["start"] = sizes.cumsum() - sizes
        self.words = np.zeros(sizes.sum(), np.uint32)
        self.capacities, self.counts = capacities, self.storage["count"]
        self.tables = []
        for start, capacity, blank in zip(self.storage["start"], capacities, _PLAN.blank_rows, strict=True):
            rows = np.frombuffer(self.words, blank.dtype, capacity + 1, start * WORD_BYTES)
            rows[0] = blank[0]
            self.tables.append(rows[1:])


_WORKSPACE = _Workspace()


def serialised(observation: Any) -> Array:
    if isinstance(observation, sc2api_pb2.ResponseObservation):
        observation = observation.SerializeToString()
    if not isinstance(observation, bytes | bytearray | memoryview):
        raise TypeError(f"expected a ResponseObservation or its bytes, not {type(observation).__name__}")
    # Read-only whatever the source, or numba would compile a second kernel.
    return np.frombuffer(memoryview(observation).toreadonly(), np.uint8)


def decode(observation: Any) -> Decoded:
    """The tables of a `ResponseObservation`, or of its bytes."""
    data, space = serialised(observation), _WORKSPACE
    while True:
        fault = _scan(data, _PLAN.steps, _PLAN.enums, space.storage, space.words, space.stack)
        if fault != WELL_FORMED:
            raise MalformedObservationError(
                f"not a ResponseObservation: the field at byte {fault} of {len(data)} is cut short or corrupt"
            )
        counts = space.counts.tolist()
        if all(map(int.__le__, counts, space.capacities)):
            break
        if max(counts) > MAX_ROWS:
            name = list(TABLES)[np.argmax(counts)]
            raise MalformedObservationError(
                f"the observation has {max(counts)} {name}; the limit is {MAX_ROWS}"
            )
        space.reserve(
            [min(max(2 * n, old), MAX_ROWS) for n, old in zip(counts, space.capacities, strict=True)]
        )
    decoded = Decoded(data, *[rows[:count] for rows, count in zip(space.tables, counts, strict=True)])
    if not decoded.frame["has_observation"][0]:
        raise MalformedObservationError(
            f"not a ResponseObservation: its {len(data)} bytes hold no observation"
        )
    return decoded
