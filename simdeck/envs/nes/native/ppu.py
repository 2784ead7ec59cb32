"""The PPU's timing: a chain of events, which runs only when something needs the PPU to be up to date.

A line is drawn whole as it starts, so a change in the middle of a line shows from the next.
"""

from simdeck.envs.nes.emulator import HEIGHT, HIDDEN_ROWS
from simdeck.envs.nes.native import drawing, mappers
from simdeck.envs.nes.native.console import CYCLE_DOTS, LINE_DOTS, NEVER, Console
from simdeck.envs.nes.native.drawing import RENDERING
from simdeck.kernels import Number, inlined, inner

# The events. Line -1 is the one before the picture, and the first five happen on it or in the picture.
LINE_START, LINE_END, SPRITE_FETCH, SCROLL_RELOAD, SHORT_LINE, PICTURE_END, VBLANK_START, VBLANK_END = range(
    8
)
_DOTS = (0, 257, 260, 304, 338)
"""Where in its line each of the first five lies."""
LINES = 240
FCEUMM_LAG_DOTS = 11
"""How much later a program sees a vertical blank on FCEUmm, which runs an instruction as it starts."""
NMI_ON = IN_VBLANK = 0x80
SPRITE_HIT, SPRITE_OVERFLOW = 0x40, 0x20
_HORIZONTAL_BITS = 0x41F


@inner
def catch_up(c: Console) -> None:
    """Run the events up to the CPU's cycle."""
    now = CYCLE_DOTS * c.cycle
    while c.event_dot <= now:
        event, rendering = c.event, c.mask & RENDERING
        if event == LINE_START:
            if rendering:
                _find_sprite_events(c)
            if c.draws and HIDDEN_ROWS <= c.line < HIDDEN_ROWS + HEIGHT:
                drawing.draw_line(c, c.line)
            _schedule(c, LINE_END, _DOTS[LINE_END])
        elif event == LINE_END:
            if rendering:
                c.v, c.oam_address = next_row(c.v) & ~_HORIZONTAL_BITS | c.t & _HORIZONTAL_BITS, 0
            if mappers.counts_lines(c):
                _schedule(c, SPRITE_FETCH, _DOTS[SPRITE_FETCH] - _DOTS[LINE_END])
            else:
                _leave_line(c, _DOTS[LINE_END])
        elif event == SPRITE_FETCH:
            # Address line 12 does not move if all patterns are in one table. FCEUmm knows so of the second.
            tables = c.control & 0x38
            if rendering and tables != 0x18 and (tables or c.like_fceumm):
                mappers.count_line(c, c.event_dot)
            _leave_line(c, _DOTS[SPRITE_FETCH])
        elif event == PICTURE_END:
            c.frame_done, c.deadline, c.warm_up_frames = 1, 0, max(c.warm_up_frames - 1, 0)
            _schedule(c, VBLANK_START, LINE_DOTS + 1 + FCEUMM_LAG_DOTS * c.like_fceumm)
        elif event == VBLANK_START:
            _start_vblank(c)
            _schedule(c, VBLANK_END, 20 * LINE_DOTS)
        elif event == VBLANK_END:
            c.status, c.hit_dot, c.line, c.row_address = 0, NEVER, -1, -1
            _schedule(c, LINE_END, _DOTS[LINE_END] - 1 - FCEUMM_LAG_DOTS * c.like_fceumm)
        elif event == SCROLL_RELOAD:
            if rendering:
                c.v = c.v & _HORIZONTAL_BITS | c.t & ~_HORIZONTAL_BITS
            _schedule(c, SHORT_LINE, _DOTS[SHORT_LINE] - _DOTS[SCROLL_RELOAD])
        else:
            c.odd_frame, c.line = c.odd_frame ^ 1, 0
            may_be_short = c.warm_up_frames == 0 if c.like_fceumm else rendering != 0
            _schedule(c, LINE_START, LINE_DOTS - _DOTS[SHORT_LINE] - (c.odd_frame if may_be_short else 0))


@inlined
def _schedule(c: Console, event: int, wait_dots: int) -> None:
    c.event = event
    c.event_dot += wait_dots


@inlined
def _find_sprite_events(c: Console) -> None:
    """The overflow and the hit of sprite 0 that this line will bring."""
    line = c.line & 0xFF
    if c.sprites_stale:
        drawing.list_sprites(c)
    if line == c.overflow_line:
        c.status |= SPRITE_OVERFLOW
    has_sprite_zero = c.sprite_counts[line] != 0 and c.line_sprites[line * 8] == 0
    if has_sprite_zero and c.hit_dot == NEVER and c.mask & RENDERING == RENDERING:
        c.hit_dot = min(c.event_dot + 1 + drawing.first_hit(c), NEVER)


@inlined
def _leave_line(c: Console, dot: int) -> None:
    if c.line < 0:
        _schedule(c, SCROLL_RELOAD, _DOTS[SCROLL_RELOAD] - dot)
    else:
        c.line += 1
        _schedule(c, LINE_START if c.line < LINES else PICTURE_END, LINE_DOTS - dot)


@inlined
def _start_vblank(c: Console) -> None:
    is_hidden = c.vblank_dot == c.event_dot  # By a read just before.
    if not is_hidden and not c.warm_up_frames:
        c.status |= IN_VBLANK
        if c.control & NMI_ON:
            c.nmi_at, c.deadline = (c.event_dot + (2 if c.like_fceumm else 4)) // CYCLE_DOTS, 0
    c.vblank_dot = c.event_dot


@inlined
def next_row(v: int) -> int:
    """The scroll address one pixel further down."""
    if v & 0x7000 != 0x7000:
        return v + 0x1000
    tile_row = v >> 5 & 31
    return v & 0xC1F ^ 0x800 if tile_row == 29 else v & 0xC1F | (tile_row + 1 & 31) << 5


@inlined
def _line_start_dot(c: Console, line: int) -> Number:
    """When a later line of this picture starts, or one dot before."""
    return c.event_dot - _DOTS[c.event] + (line - c.line) * LINE_DOTS - (c.line < 0)


@inlined
def next_interrupt_dot(c: Console) -> Number:
    """A dot before which the picture cannot end, nor the PPU or the scanline counter interrupt."""
    if c.event >= PICTURE_END:
        return c.event_dot
    dot = _line_start_dot(c, LINES)
    if c.irq_on:
        dot = min(dot, _line_start_dot(c, c.line + mappers.lines_until_irq(c)) + _DOTS[SPRITE_FETCH] - 1)
    return max(dot, c.event_dot)


@inlined
def status_change_dot(c: Console) -> Number:
    """A dot before which the status cannot change by itself."""
    if c.event >= PICTURE_END or (c.sprites_stale and c.mask & RENDERING):
        return c.event_dot - 1
    next_line = c.line + (c.event != LINE_START)
    line = c.overflow_line if c.overflow_line >= next_line else LINES
    if c.hit_dot == NEVER and c.oam[0] + 16 >= next_line:
        line = min(line, max(next_line, c.oam[0] + 1))
    return min(_line_start_dot(c, line), c.hit_dot if c.hit_dot > CYCLE_DOTS * c.cycle else NEVER)
