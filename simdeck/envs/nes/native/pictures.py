"""From the colour numbers that the PPU draws to RGB, or to a small grey picture.

The grey picture has the very pixels that the wrappers `frame_skip`, `grayscale`, `resize` and `crop` would
make of the RGB frames. For that it does OpenCV's arithmetic, in the same order and precision.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.emulator import HEIGHT, WIDTH
from simdeck.envs.nes.native.console import Console
from simdeck.kernels import Number, inlined, inner, kernel

Array = NDArray[Any]

_ROW_WORDS = WIDTH // 8


@cache
def palette() -> Array:
    """RGB for each emphasis times 64 plus colour."""
    text = Path(__file__).with_name("palette.txt").read_text(encoding="ascii")
    return np.frombuffer(bytes.fromhex(text.partition("\n")[2]), np.uint8).reshape(8 * 64, 3)


@kernel
def to_rgb(consoles: Array, age: int, colours: Array, out: Array) -> None:
    """The newest picture, or with age 1 the one before."""
    c = consoles[0]
    for y in range(HEIGHT):
        row = ((c.newest ^ age) & 1) * HEIGHT + y
        first = (c.emphasis[row] & 7) * 64
        for x in range(WIDTH):
            colour = first + (c.pictures[row * WIDTH + x] & 63)
            for channel in range(3):
                out[(y * WIDTH + x) * 3 + channel] = colours[colour * 3 + channel]


class Shrinking(NamedTuple):
    """How to make a grey picture. Along each axis, an output pixel is a weighted sum of neighbours."""

    greys: Array
    """The grey of the maximum of two colours, by their two emphases and then their two numbers."""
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


def shrinking_to(height: int, width: int, top: int = 0, bottom: int = 0, left: int = 0) -> Shrinking:
    """The plan for an area resize to this size, and a crop. The output's width implies the right edge."""
    rows = (each[top : height - bottom].copy() for each in _area_weights(HEIGHT, height))
    first_rows, row_weights = rows
    narrowed = np.zeros((HEIGHT, width), np.float32)
    return Shrinking(_greys(), first_rows, row_weights, *_area_weights(WIDTH, width), left, narrowed)


@cache
def _greys() -> Array:
    colours = palette().reshape(8, 64, 3)
    brightest = np.maximum(colours[:, None, :, None], colours[None, :, None, :])
    return np.asarray(cv2.cvtColor(brightest.reshape(-1, 64, 3), cv2.COLOR_RGB2GRAY)).ravel()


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
def shrink(c: Console, pooled: bool, plan: Shrinking, out: Array) -> None:
    """Write the grey picture of the newest frame, or of its maximum with the one before."""
    height, width, _ = out.shape
    taps = plan.row_weights.shape[1]
    for y in range(plan.first_rows[0], min(plan.first_rows[height - 1] + taps, HEIGHT)):
        _grey_row(c, y, pooled, plan.greys)
        _narrow(c, plan.first_columns, plan.column_weights, plan.narrowed[y])
    sums = c.row_sums
    for y in range(height):
        for x in range(width):
            sums[x] = 0
        for tap in range(taps):
            row = plan.narrowed[min(plan.first_rows[y] + tap, HEIGHT - 1)]
            weight, left = plan.row_weights[y, tap], plan.left & 0xFF
            for x in range(width):
                sums[x] += row[left + x] * weight
        for x in range(width):
            out[y, x, 0] = np.int32(np.rint(sums[x]))


@inlined
def _grey_row(c: Console, y: int, pooled: bool, greys: Array) -> None:
    """Into `c.line_pixels`. Neighbouring words are often alike, and then share their lookups."""
    newer = (c.newest & 1) * HEIGHT + y
    older = (~c.newest & 1) * HEIGHT + y if pooled else newer
    table = ((c.emphasis[newer] & 7) << 3 | c.emphasis[older] & 7) << 12
    last_one = last_two = -1
    grey: Number = 0
    for word in range(_ROW_WORDS):
        one, two = c.picture_words[newer * _ROW_WORDS + word], c.picture_words[older * _ROW_WORDS + word]
        if one != last_one or two != last_two:
            last_one, last_two, grey = one, two, 0
            for shift in range(0, 64, 8):
                grey |= np.int64(greys[table | (one >> shift & 63) << 6 | two >> shift & 63]) << shift
        c.line_words[word] = grey


@inlined
def _narrow(c: Console, firsts: Array, weights: Array, out: Array) -> None:
    pixels = c.line_pixels
    if len(out) == WIDTH // 4:  # The presets' width. These sums are exact in any order, so they vectorise.
        for x in range(WIDTH // 4):
            quad = c.line_quads[x]
            pairs = (quad & 0xFF00FF) + (quad >> 8 & 0xFF00FF)
            out[x] = np.float32(np.int32((pairs & 0xFFFF) + (pairs >> 16))) * np.float32(0.25)
        return
    for x in range(len(out)):
        total = np.float32(0)
        for tap in range(weights.shape[1]):
            total += np.float32(pixels[firsts[x] + tap & 0xFF]) * weights[x, tap]
        out[x] = total
