"""The APU's timers. There is no sound, but programs see its length counters, its IRQs and its DMC's reads."""

import numpy as np

from simdeck.envs.nes.native.console import NEVER, Console
from simdeck.kernels import Number, inner

FIVE_STEPS, NO_FRAME_IRQ = 0x80, 0x40
HALF_FRAME_CYCLES = 14_915
QUARTER_FRAME_CYCLES = 7_457
# The frame counter's steps that matter: half way, and then three cycles in a row that raise the IRQ.
HALF_WAY, BEFORE_END, END, AFTER_END = range(4)
DMC_BIT_CYCLES = np.array([428, 380, 340, 320, 286, 254, 226, 214, 190, 160, 142, 128, 106, 84, 72, 54])

_LENGTHS = np.array([
    10, 254, 20, 2, 40, 4, 80, 6, 160, 8, 60, 10, 14, 12, 26, 14,
    12, 16, 24, 18, 48, 20, 96, 22, 192, 24, 72, 26, 16, 28, 32, 30,
])  # fmt: skip
_DMC_ON, _DMC_LOOPS, _DMC_IRQ = 0x10, 0x40, 0x80
_DMC_READ_CYCLES = 4
_TRIANGLE = 2


@inner
def catch_up(c: Console) -> None:
    """Run the timers up to the CPU's cycle. The DMC's reads delay the CPU."""
    while c.dmc_empty_at <= c.cycle:
        c.dmc_full = 0
        _refill_dmc(c, c.dmc_empty_at)
        c.dmc_empty_at += 8 * DMC_BIT_CYCLES[c.dmc_control & 15]
    while c.frame_step_at <= c.cycle:
        step = c.frame_step
        if step in (HALF_WAY, END):
            _count_lengths_down(c)
        if step != HALF_WAY and not c.frame_mode & (FIVE_STEPS | NO_FRAME_IRQ):
            c.frame_irq_at, c.deadline = min(c.frame_irq_at, c.frame_step_at + 1), 0
        if step == HALF_WAY:
            c.frame_step_at += 22_367 if c.frame_mode & FIVE_STEPS else HALF_FRAME_CYCLES
        else:
            c.frame_step_at += HALF_FRAME_CYCLES - 2 if step == AFTER_END else 1
        c.frame_step = step + 1 & 3


@inner
def read_status(c: Console) -> Number:
    """$4015: which channels are playing, and which IRQs are raised."""
    catch_up(c)
    status = (c.dmc_left != 0) << 4 | (c.frame_irq_at != NEVER) << 6 | (c.dmc_irq_at != NEVER) << 7
    for channel in range(4):
        status |= (c.lengths[channel] != 0) << channel
    if c.frame_irq_at != NEVER:
        c.frame_irq_at, c.deadline = NEVER, 0
    return status


@inner
def write(c: Console, address: int, value: int) -> None:
    catch_up(c)
    if address < 0x4010:
        channel = address >> 2 & 3
        if address & 3 == 0:
            halted = value >> (7 if channel == _TRIANGLE else 5) & 1
            c.channels_halted = c.channels_halted & ~(1 << channel) | halted << channel
        elif address & 3 == 3 and c.channels_on >> channel & 1:
            c.lengths[channel] = _LENGTHS[value >> 3 & 31]
    elif address == 0x4010:
        old, new = DMC_BIT_CYCLES[c.dmc_control & 15], DMC_BIT_CYCLES[value & 15]
        # The rate changes from the next bit on. A slow bit that is under way can look like several fast ones.
        c.dmc_empty_at += min((c.dmc_empty_at - c.cycle - 1) // old, 7) * (new - old)
        c.dmc_control, c.deadline = value, 0
        if not value & _DMC_IRQ:
            c.dmc_irq_at = NEVER
    elif address == 0x4013:
        c.dmc_length = value * 16 + 1
    elif address == 0x4015:
        c.channels_on, c.dmc_irq_at, c.deadline = value, NEVER, 0
        for channel in range(4):
            if not value >> channel & 1:
                c.lengths[channel] = 0
        c.dmc_left = (c.dmc_left or c.dmc_length) if value & _DMC_ON else 0
        _refill_dmc(c, c.cycle)
    elif address == 0x4017:
        c.frame_mode, c.frame_step, c.deadline = value, HALF_WAY, 0
        c.frame_step_at = c.cycle + HALF_FRAME_CYCLES + (-1 if c.like_fceumm else 1 + (c.cycle & 1))
        if value & NO_FRAME_IRQ:
            c.frame_irq_at = NEVER
        if value & FIVE_STEPS:
            _count_lengths_down(c)


@inner
def _count_lengths_down(c: Console) -> None:
    for channel in range(4):
        if c.lengths[channel] and not c.channels_halted >> channel & 1:
            c.lengths[channel] -= 1


@inner
def _refill_dmc(c: Console, cycle: int) -> None:
    if c.dmc_full or not c.dmc_left:
        return
    c.dmc_full = 1
    c.dmc_left -= 1
    c.cycle += _DMC_READ_CYCLES
    if not c.dmc_left:
        if c.dmc_control & _DMC_LOOPS:
            c.dmc_left = c.dmc_length
        elif c.dmc_control & _DMC_IRQ:
            c.dmc_irq_at, c.deadline = min(c.dmc_irq_at, cycle + 1), 0
