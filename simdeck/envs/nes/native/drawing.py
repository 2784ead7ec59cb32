"""Draws a line of the picture, eight pixels to a machine word, and finds where sprite 0 hits."""

import numpy as np

from simdeck.envs.nes.emulator import HEIGHT, HIDDEN_ROWS, WIDTH
from simdeck.envs.nes.native.console import LINE_WORDS, NEVER, Console
from simdeck.envs.nes.native.memory import byte_at, ppu_place
from simdeck.kernels import Number, inlined, inner

# Bits of the mask register, of the control register, and of a sprite's attributes.
GREY, LEFT_BACKGROUND, LEFT_SPRITES, BACKGROUND, SPRITES = 0x01, 0x02, 0x04, 0x08, 0x10
RENDERING = BACKGROUND | SPRITES
TALL_SPRITES = 0x20
_BEHIND, _FLIPPED_SIDEWAYS, _FLIPPED_UPSIDE_DOWN = 0x20, 0x40, 0x80

_TILES = 33
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_BYTE_MASKS = (_BITS * 0xFF).view(np.int64).ravel()
"""For eight pixels' bits, the word in which each set bit is a byte of ones."""
_REVERSED = np.packbits(_BITS[:, ::-1], axis=1).ravel().astype(np.int64)
_EVERY_BYTE = 0x0101010101010101


@inner
def list_sprites(c: Console) -> None:
    """Find each line's first eight sprites, and the first line that has more."""
    for line in range(256):
        c.sprite_counts[line] = 0
    c.overflow_line, c.sprites_stale = 240, 0
    height = 16 if c.control & TALL_SPRITES else 8
    for sprite in range(0, 256, 4):
        top = c.oam[sprite] + 1
        for line in range(top, min(top + height, 241)):
            count = c.sprite_counts[line]
            if count < 8:
                c.line_sprites[line * 8 + count] = sprite
                c.sprite_counts[line] = count + 1
            else:  # The PPU finds a line's sprites during the line before.
                c.overflow_line = min(c.overflow_line, line - 1)


@inner
def first_hit(c: Console) -> Number:
    """The first column of this line at which both sprite 0 and the background are opaque, or `NEVER`."""
    low, high = _sprite_planes(c, 0)
    left = c.oam[3] & 0xFF
    background = 0
    for tile in range(2):
        pattern = _tile(c, (left + c.fine_x >> 3) + tile)[0] + (c.v >> 12)
        background = background << 8 | byte_at(c, pattern) | byte_at(c, pattern + 8)
    both = (low | high) & background >> 8 - (left + c.fine_x & 7)
    first = 0 if c.mask & LEFT_BACKGROUND and c.mask & LEFT_SPRITES else 8
    for x in range(max(left, first), min(left + 8, WIDTH - 1)):
        if both << x - left & 0x80:
            return x
    return NEVER


@inner
def draw_line(c: Console, line: int) -> None:
    """Draw a visible line into the newest picture."""
    if c.colours_stale:
        _prepare_colours(c)
    if c.mask & BACKGROUND:
        _draw_background(c)
    else:
        for word in range(_TILES):
            c.line_words[word], c.opaque[word] = c.colour_terms[0], 0
    if c.mask & SPRITES and c.sprite_counts[line & 0xFF]:
        _draw_sprites(c, line & 0xFF)
    row = (c.newest & 1) * HEIGHT + min(max(line - HIDDEN_ROWS, 0), HEIGHT - 1)
    c.emphasis[row] = c.mask >> 5
    scrolled = c.fine_x & 7
    for x in range(WIDTH):
        c.pictures[row * WIDTH + x] = c.line_pixels[scrolled + x]


@inlined
def _prepare_colours(c: Console) -> None:
    """Four words for each palette, from which `_paint` picks colours with no branch."""
    kept = 0 if c.warm_up_frames else 0x30 if c.mask & GREY else 0x3F
    backdrop = (c.palette[0] & kept) * _EVERY_BYTE
    for at in range(0, 32, 4):
        one, two = (c.palette[at + 1] & kept) * _EVERY_BYTE, (c.palette[at + 2] & kept) * _EVERY_BYTE
        three = (c.palette[at + 3] & kept) * _EVERY_BYTE
        c.colour_terms[at], c.colour_terms[at + 1] = backdrop, backdrop ^ one
        c.colour_terms[at + 2], c.colour_terms[at + 3] = backdrop ^ two, backdrop ^ one ^ two ^ three
    c.colours_stale = 0


@inlined
def _paint(c: Console, palette: int, low: int, high: int) -> Number:
    """The colours of eight pixels, from their two bit planes."""
    terms, at = c.colour_terms, (palette & 7) * 4
    odd, upper = _BYTE_MASKS[low & 0xFF], _BYTE_MASKS[high & 0xFF]
    return terms[at] ^ (odd & terms[at + 1]) ^ (upper & (terms[at + 2] ^ (odd & terms[at + 3])))


@inlined
def _overlay(c: Console, word: int, pixels: int, bits: int) -> None:
    c.line_words[word] ^= (c.line_words[word] ^ pixels) & _BYTE_MASKS[bits & 0xFF]


@inlined
def _draw_background(c: Console) -> None:
    if c.row_address != c.v & 0xFFF:  # Eight lines share a row of tiles.
        c.row_address = c.v & 0xFFF
        for tile in range(_TILES):
            c.row_patterns[tile], c.row_palettes[tile] = _tile(c, tile)
    fine_y = c.v >> 12
    for tile in range(_TILES):
        pattern = c.row_patterns[tile] + fine_y
        low, high = byte_at(c, pattern), byte_at(c, pattern + 8)
        c.opaque[tile] = low | high
        c.line_words[tile] = _paint(c, c.row_palettes[tile] & 3, low, high)
    if not c.mask & LEFT_BACKGROUND:
        for word in range(2):
            hidden = 0xFF00 >> (c.fine_x if word else 8)
            _overlay(c, word, c.colour_terms[0], hidden)
            c.opaque[word] &= ~hidden


@inlined
def _draw_sprites(c: Console, line: int) -> None:
    for word in range(LINE_WORDS):
        c.covered[word] = 0
    if not c.mask & LEFT_SPRITES:
        c.covered[0], c.covered[1] = 0xFF, 0xFF00 >> c.fine_x & 0xFF
    for slot in range(min(c.sprite_counts[line] & 15, 8)):
        sprite = c.line_sprites[line * 8 + slot] & 0xFC
        attributes, x = c.oam[sprite + 2] & 0xFF, c.oam[sprite + 3] + (c.fine_x & 7)
        low, high = _sprite_planes(c, sprite)
        for part in range(2):  # It lies across two words.
            word, shift = (x >> 3) + part, x & 7
            part_low, part_high = low << 8 * part >> shift, high << 8 * part >> shift
            solid = part_low | part_high
            # An earlier sprite hides a later one even where it is itself behind the background.
            hidden = c.covered[word] | (c.opaque[word] & 0xFF if attributes & _BEHIND else 0)
            c.covered[word] |= solid
            _overlay(c, word, _paint(c, 4 + (attributes & 3), part_low, part_high), solid & ~hidden)


@inlined
def _tile(c: Console, column: int) -> tuple[Number, Number]:
    """Of a background tile on this line: where its pattern lies in memory, and its palette."""
    x, y = (c.v & 31) + column, c.v >> 5 & 31
    screen = ppu_place(c, 0x2000 | c.v & 0xC00 ^ (x & 32) << 5)
    x &= 31
    number = byte_at(c, screen + (y << 5 | x))
    attributes = byte_at(c, screen + 0x3C0 + (y >> 2 << 3 | x >> 2))
    return ppu_place(c, (c.control & 0x10) << 8 | number << 4), attributes >> ((y & 2) << 1 | x & 2) & 3


@inlined
def _sprite_planes(c: Console, sprite: int) -> tuple[Number, Number]:
    """The two bit planes of a sprite's pixels on this line."""
    number, attributes = c.oam[sprite + 1] & 0xFF, c.oam[sprite + 2]
    row = c.line - 1 - c.oam[sprite] ^ (15 if attributes & _FLIPPED_UPSIDE_DOWN else 0)
    if c.control & TALL_SPRITES:
        address = (number & 1) << 12 | (number & 0xFE | row >> 3 & 1) << 4
    else:
        address = (c.control & 8) << 9 | number << 4
    pattern = ppu_place(c, address) + (row & 7)
    low, high = byte_at(c, pattern), byte_at(c, pattern + 8)
    return (_REVERSED[low], _REVERSED[high]) if attributes & _FLIPPED_SIDEWAYS else (low, high)
