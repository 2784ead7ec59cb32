"""Reads of memory through the page tables, which the mapper fills. They have no side effects."""

import numpy as np

from simdeck.envs.nes.native.console import MEMORY_MASK, Console
from simdeck.kernels import Number, inlined


@inlined
def byte_at(c: Console, place: int) -> Number:
    """The byte at a place in `c.memory`. It is widened, since numba keeps arithmetic on bytes unsigned."""
    return np.int64(c.memory[place & MEMORY_MASK])


@inlined
def peek(c: Console, address: int) -> Number:
    """The byte that the CPU sees at an address of RAM or ROM."""
    return byte_at(c, c.cpu_pages[address >> 11 & 31] + (address & 0xFFFF))


@inlined
def ppu_place(c: Console, address: int) -> Number:
    """Where an address of the PPU lies in `c.memory`."""
    return c.ppu_pages[address >> 10 & 15] + (address & 0x3FF)
