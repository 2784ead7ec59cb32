"""From the colour numbers that the PPU draws to RGB, or to a smaller picture.

That has the very pixels that the wrappers `frame_skip`, `grayscale`, `resize` and `crop` would
make of the RGB frames. For that it does OpenCV's arithmetic, in the same order and precision.
"""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from simdeck.envs.nes.emulator import HEIGHT, WIDTH
from simdeck.envs.nes.game import RAM_BYTES
from simdeck.envs.nes.native.console import CARTRIDGE_RAM, Console
from simdeck.kernels import Array, Number, inlined, inner, kernel

RAM, SCREEN, POOLED_THEN_SHRUNK, SHRUNK_THEN_POOLED = range(4)
"""The kinds of observation."""
_ROW_WORDS = WIDTH // 8
_GREY_BYTE = 3


@cache
def palette() -> Array:
    """RGB for each emphasis times 64 plus colour."""
    text = Path(__file__).with_name("palette.txt").read_text(encoding="ascii")
    return np.frombuffer(bytes.fromhex(text.partition("\n")[2]), np.uint8).reshape(8 * 64, 3)


@cache
def mixes() -> Array:
    """The maximum of two colours, by their emphases and then their numbers, as the bytes R, G, B and grey."""
    colours = palette().reshape(8, 64, 3)
    brightest = np.maximum(colours[:, None, :, None], colours[None, :, None, :]).reshape(-1, 64, 3)
    return np.dstack([brightest, cv2.cvtColor(brightest, cv2.COLOR_RGB2GRAY)]).view("<u4").ravel()


class Plan(NamedTuple):
    """How to make an observation. Along each axis, a shrunk pixel is a weighted sum of neighbours."""

    kind: int
    first_rows: Array
    row_weights: Array
    first_columns: Array
    column_weights: Array
    left: int
    """The columns that are cropped on the left. Cropped rows are not listed at all."""
    narrowed: Array
    """Working space: the rows once they have their new width."""


def can_shrink(height: int, width: int) -> bool:
    """Whether OpenCV makes this size by its general area filter, which is the one that `shrink` equals."""
    return height <= HEIGHT and width <= WIDTH and bool(HEIGHT % height or WIDTH % width)


def plan_of(kind: int, height: int = 1, width: int = 1, top: int = 0, bottom: int = 0, left: int = 0) -> Plan:
    """A plan, with an area resize to this size and a crop. The output's width implies the right edge."""
    rows = (each[top : height - bottom].copy() for each in _area_weights(HEIGHT, height))
    first_rows, row_weights = rows
    narrowed = np.zeros((HEIGHT, width), np.float32)
    return Plan(kind, first_rows, row_weights, *_area_weights(WIDTH, width), left, narrowed)


def _area_weights(source: int, size: int) -> tuple[Array, Array]:
    """For each output pixel, the first source pixel that it covers, and its shares of those from there."""
    scale = 1 / (size / source)
    firsts, weights = np.zeros(size, np.int64), np.zeros((size, math.ceil(scale) + 1), np.float32)
    for index in range(size):
        start = index * scale
        end, length = start + scale, min(scale, source - start)
        last = min(math.floor(end), source - 1)
        whole = min(math.ceil(start), last)
        before, after = whole - start, min(end - last, 1, length)
        shares = [before] * (before > 1e-3) + [1.0] * (last - whole) + [after] * (after > 1e-3)
        firsts[index], weights[index, : len(shares)] = whole - (before > 1e-3), np.divide(shares, length)
    return firsts, weights[:, weights.any(axis=0)].copy()


@inner
def observe(c: Console, pooled: bool, plan: Plan, mixes: Array, out: Array) -> None:
    """Write the observation of the newest frame, or its maximum with that of the one before."""
    if plan.kind == RAM:
        copy_ram(c, out, pooled)
    elif plan.kind == SCREEN:
        _screen(c, 0, int(pooled), mixes, out)
    else:
        twice = pooled and plan.kind == SHRUNK_THEN_POOLED
        for age in range(1 + twice):
            for channel in range(out.shape[2]):
                _shrink(c, age, age if twice else int(pooled), plan, mixes, channel, out)


@inner
def copy_ram(c: Console, out: Array, keeps_larger: bool) -> None:
    """The console's RAM and, if there is room, the cartridge's."""
    flat, kept = out.reshape(out.size), 0xFF * keeps_larger
    for index in range(RAM_BYTES):
        flat[index] = max(c.memory[index], flat[index] & kept)
    for index in range(len(flat) - RAM_BYTES):
        flat[RAM_BYTES + index] = max(c.memory[CARTRIDGE_RAM + index], flat[RAM_BYTES + index] & kept)


@kernel
def first_screen(consoles: Array, age: int, mixes: Array, out: Array) -> None:
    """The first console's newest picture, or with age 1 the one before."""
    _screen(consoles[0], age, age, mixes, out)


@inner
def _screen(c: Console, age: int, other_age: int, mixes: Array, out: Array) -> None:
    """The maximum of two pictures, in RGB. Eight pixels make three words, and neighbours are often alike."""
    words = out.reshape(out.size).view(np.int64)
    for y in range(HEIGHT):
        newer, older, table = _rows_of(c, y, age, other_age)
        last_one = last_two = -1
        low = middle = high = 0
        for word in range(_ROW_WORDS):
            one, two = c.picture_words[newer + word], c.picture_words[older + word]
            if one != last_one or two != last_two:
                last_one, last_two = one, two
                a, b = _two_pixels(mixes, table, one, two, 0), _two_pixels(mixes, table, one, two, 16)
                d, e = _two_pixels(mixes, table, one, two, 32), _two_pixels(mixes, table, one, two, 48)
                low, middle, high = a | b << 48, b >> 16 | d << 32, d >> 32 | e << 16
            at = 3 * (y * _ROW_WORDS + word)
            words[at], words[at + 1], words[at + 2] = low, middle, high


@inlined
def _rows_of(c: Console, y: int, age: int, other_age: int) -> tuple[Number, Number, Number]:
    """The first words of a line in two pictures, and where in `mixes` their emphases' table is."""
    newer, older = ((c.newest ^ age) & 1) * HEIGHT + y, ((c.newest ^ other_age) & 1) * HEIGHT + y
    table = ((c.emphasis[newer] & 7) << 3 | c.emphasis[older] & 7) << 12
    return newer * _ROW_WORDS, older * _ROW_WORDS, table


@inlined
def _mix(mixes: Array, table: int, one: int, two: int, shift: int) -> Number:
    return np.int64(mixes[table | (one >> shift & 63) << 6 | two >> shift & 63])


@inlined
def _two_pixels(mixes: Array, table: int, one: int, two: int, shift: int) -> Number:
    first, second = _mix(mixes, table, one, two, shift), _mix(mixes, table, one, two, shift + 8)
    return first & 0xFFFFFF | (second & 0xFFFFFF) << 24


@inlined
def _shrink(c: Console, age: int, other_age: int, plan: Plan, mixes: Array, channel: int, out: Array) -> None:
    """One channel of the maximum of two pictures. The older picture alone only raises what `out` has."""
    height, width, channels = out.shape
    taps, byte = plan.row_weights.shape[1], _GREY_BYTE if channels == 1 else channel
    first = plan.first_rows[0]
    for y in range(first, min(plan.first_rows[height - 1] + taps, HEIGHT)):
        if y > first and _repeats_line_above(c, y, age, other_age):
            for x in range(plan.narrowed.shape[1]):
                plan.narrowed[y, x] = plan.narrowed[y - 1, x]
        else:
            _mix_line(c, y, age, other_age, mixes, byte)
            _narrow(c, plan.first_columns, plan.column_weights, plan.narrowed[y])
    sums = c.row_sums
    for y in range(height):
        for x in range(width):
            sums[x] = 0
        for tap in range(taps):
            row = plan.narrowed[min(plan.first_rows[y] + tap, HEIGHT - 1)]
            weight, left = plan.row_weights[y, tap], plan.left & 0xFF
            for x in range(width):
                sums[x] += row[_unsigned(left + x)] * weight
        if age:
            for x in range(width):
                sums[x] = max(sums[x], np.float32(out[y, x, channel]))
        if channels == 1:  # Only neighbouring bytes are written as a vector.
            line = out[y].reshape(width)
            for x in range(width):
                line[x] = np.int32(np.rint(sums[x]))
        else:
            for x in range(width):
                out[y, x, channel] = np.int32(np.rint(sums[x]))


@inlined
def _repeats_line_above(c: Console, y: int, age: int, other_age: int) -> Number:
    newer, older, table = _rows_of(c, y, age, other_age)
    words, differences = c.picture_words, table ^ _rows_of(c, y - 1, age, other_age)[2]
    for word in range(_ROW_WORDS):
        differences |= words[_unsigned(newer + word)] ^ words[_unsigned(newer + word - _ROW_WORDS)]
        differences |= words[_unsigned(older + word)] ^ words[_unsigned(older + word - _ROW_WORDS)]
    return differences == 0


@inlined
def _unsigned(index: int) -> Number:
    """numba tests a signed index for being negative, which keeps a loop from being vectorised."""
    return np.uint64(index)


@inlined
def _mix_line(c: Console, y: int, age: int, other_age: int, mixes: Array, byte: int) -> None:
    """One byte of each pixel, into `c.line_pixels`. Alike neighbouring words share their lookups."""
    newer, older, table = _rows_of(c, y, age, other_age)
    last_one = last_two = -1
    pixels: Number = 0
    for word in range(_ROW_WORDS):
        one, two = c.picture_words[newer + word], c.picture_words[older + word]
        if one != last_one or two != last_two:
            last_one, last_two, pixels = one, two, 0
            for shift in range(0, 64, 8):
                pixels |= (_mix(mixes, table, one, two, shift) >> 8 * byte & 0xFF) << shift
        c.line_words[word] = pixels


@inlined
def _narrow(c: Console, firsts: Array, weights: Array, out: Array) -> None:
    pixels = c.line_pixels
    if len(out) == WIDTH // 4:  # The presets' width. These sums are exact in any order, so they vectorise.
        for x in range(WIDTH // 4):
            quad = c.line_quads[x]
            pairs = (quad & 0xFF00FF) + (quad >> 8 & 0xFF00FF)
            out[x] = np.float32(np.int32((pairs & 0xFFFF) + (pairs >> 16))) * np.float32(0.25)
        return
    levels = c.row_sums
    for x in range(WIDTH):
        levels[x] = pixels[x]
    if weights.shape[1] == 4:  # As for a width of 84. With a constant count, the inner loop is unrolled.
        _weigh(levels, firsts, weights, 4, out)
    else:
        _weigh(levels, firsts, weights, weights.shape[1], out)


@inlined
def _weigh(levels: Array, firsts: Array, weights: Array, taps: int, out: Array) -> None:
    for x in range(len(out)):
        total = np.float32(0)
        for tap in range(taps):
            total += levels[firsts[x] + tap & 0xFF] * weights[x, tap]
        out[x] = total
