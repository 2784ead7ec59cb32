"""What the CPU reaches beyond plain memory: the PPU, the APU, the controllers and the cartridge."""

from simdeck.envs.nes.native import apu, mappers, ppu, ppu_registers
from simdeck.envs.nes.native.console import CYCLE_DOTS, MEMORY_MASK, Console
from simdeck.envs.nes.native.memory import peek
from simdeck.kernels import Number, inlined, inner

_OAM_DMA, _APU_STATUS, _PAD_1, _PAD_2 = 0x4014, 0x4015, 0x4016, 0x4017
_DMA_CYCLES = 513
READ = -1


@inner
def access(c: Console, address: int, value: int) -> Number:
    """Write a value to an address from $2000 up, or with the value `READ` read one below `c.io_end`."""
    if c.io_end <= address < 0x8000:
        for mirror in range(0x6000 + (address & 0x1FFF & c.ram_bytes - 1), 0x8000, c.ram_bytes):
            c.memory[c.cpu_pages[mirror >> 11 & 31] + mirror & MEMORY_MASK] = value
        c.changed = 1
        return value
    if 0x4000 <= address < c.io_end and value == READ:
        return _read_port(c, address)
    if 0x4000 <= address < 0x6000 and address != _OAM_DMA:
        _write_port(c, address, value)
        return value
    if c.event_dot <= CYCLE_DOTS * c.cycle:
        ppu.catch_up(c)
    if value == READ:
        return ppu_registers.read(c, address & 7)
    c.changed = 1
    if address < 0x4000:
        ppu_registers.write(c, address & 7, value)
    elif address == _OAM_DMA:
        for offset in range(256):
            ppu_registers.write_oam(c, c.oam_address + offset, peek(c, value << 8 | offset))
        c.cycle += _DMA_CYCLES + (0 if c.like_fceumm else c.cycle & 1)
    else:
        mappers.write(c, address, value)
    return value


@inlined
def _read_port(c: Console, address: int) -> Number:
    c.changed = 1
    if address == _APU_STATUS:
        return apu.read_status(c)
    left_on_bus = address >> 8
    if _PAD_1 <= address <= _PAD_2:
        bits = c.pads[address & 1] if c.strobe else c.pad_shifts[address & 1]
        c.pad_shifts[address & 1] = bits >> 1 | 0x80
        return left_on_bus | bits & 1
    return left_on_bus


@inlined
def _write_port(c: Console, address: int, value: int) -> None:
    c.changed = 1
    if address == _PAD_1:
        if c.strobe or value & 1:
            c.pad_shifts[0], c.pad_shifts[1] = c.pads[0], c.pads[1]
        c.strobe = value & 1
    else:
        apu.write(c, address, value)
