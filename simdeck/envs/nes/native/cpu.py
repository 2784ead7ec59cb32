"""The 6502. It runs whole instructions, and times each one's access to memory at its last cycle."""

import numpy as np

from simdeck.envs.nes.native import bus
from simdeck.envs.nes.native import opcodes as op
from simdeck.envs.nes.native.console import NEVER, Console
from simdeck.envs.nes.native.memory import byte_at, peek
from simdeck.kernels import Number, inlined, inner

NMI_VECTOR, RESET_VECTOR, IRQ_VECTOR = 0xFFFA, 0xFFFC, 0xFFFE
I_FLAG, D_FLAG, B_FLAG, V_FLAG = 0x04, 0x08, 0x10, 0x40
_STACK = 0x100
_INTERRUPT_CYCLES = 7


@inner
def run(c: Console) -> None:
    """Run instructions until `c.deadline`. One that brings an event nearer sets that to 0."""
    c.loop_state = -1
    while c.cycle < c.deadline:
        opcode = peek(c, c.pc)
        operation: Number = np.int64(op.OPERATIONS[opcode])
        c.cycle += op.CYCLES[opcode]
        if operation == op.BRANCH:
            _branch(c, opcode)
            continue
        if operation >= op.FIRST_IMPLIED:
            _implied(c, opcode, operation)
            continue
        # The calls of the bus are all here: a function that makes one compiles the whole PPU again.
        address, stray = _operand_address(c, op.MODES[opcode], operation)
        if stray:
            c.cycle -= 1
            bus.access(c, stray, bus.READ)
            c.cycle += 1
        if operation < op.FIRST_MODIFY:
            address, value = _stored(c, operation, address)
        else:
            value = bus.access(c, address, bus.READ) if 0x2000 <= address < c.io_end else peek(c, address)
            if operation < op.FIRST_READ:
                if address >= 0x2000:
                    bus.access(c, address, value)  # The 6502 first writes the old value back.
                value = _modified(c, operation, value)
            _use(c, op.USES[opcode], value)
        if operation < op.FIRST_READ:
            if address < 0x2000:
                _write_ram(c, address, value)
            else:
                bus.access(c, address, value)
    c.pc &= 0xFFFF


@inner
def take_interrupt(c: Console) -> bool:
    """Enter the handler of an interrupt, if one is due."""
    # The poll at the end of CLI, SEI or PLP still sees the old I.
    masked = (c.flags & I_FLAG != 0) != (c.i_changed_at == c.cycle)
    is_nmi = c.nmi_at <= c.cycle
    if is_nmi or (c.irq_at <= c.cycle and not masked):
        _enter_handler(c, NMI_VECTOR if is_nmi else IRQ_VECTOR, 0)
        c.cycle += _INTERRUPT_CYCLES
        if is_nmi:
            c.nmi_at = NEVER
        return True
    return False


@inlined
def _operand_address(c: Console, mode: int, operation: int) -> tuple[int, int]:
    """The operand's address, and that of a register which the CPU reads by the way, or 0. Moves `c.pc` on."""
    at: int = c.pc + 1
    c.pc = at + 1
    if mode == op.IMMEDIATE:
        return at & 0xFFFF, 0
    low = peek(c, at)
    if mode == op.ZERO:
        return low, 0
    if mode <= op.ZERO_Y:
        index: int = c.x if mode == op.ZERO_X else c.y
        return low + index & 0xFF, 0
    if mode <= op.ABSOLUTE_Y:
        base = low | peek(c, at + 1) << 8
        c.pc = at + 2
    else:
        pointer = low + (c.x if mode == op.INDIRECT_X else 0)
        base = peek(c, pointer & 0xFF) | peek(c, pointer + 1 & 0xFF) << 8
    if mode == op.ABSOLUTE or mode == op.INDIRECT_X:
        return base, 0
    address: int = base + (c.x if mode == op.ABSOLUTE_X else c.y) & 0xFFFF
    crossed = (address ^ base) >> 8 & 1
    only_reads = operation >= op.FIRST_READ
    c.cycle += crossed if only_reads else 0
    # While it adds the carry to the address, it reads the address without it.
    is_noticed = 0x2000 <= base < 0x4100 and (crossed != 0 or not only_reads)
    return address, base & 0xFF00 | address & 0xFF if is_noticed else 0


@inlined
def _stored(c: Console, operation: int, address: int) -> tuple[int, int]:
    """Where a store goes, and its value."""
    if operation == op.STA:
        value = c.a
    elif operation == op.STX or operation == op.SHX:
        value = c.x
    elif operation == op.STY or operation == op.SHY:
        value = c.y
    else:
        value = c.a & c.x
    if operation >= op.SHA:  # These mix the address's high byte with the value.
        page = address - (c.x if operation == op.SHY else c.y) >> 8 & 0xFF
        value &= page + 1
        if page != address >> 8:
            address = value << 8 | address & 0xFF
    return address, value


@inlined
def _modified(c: Console, operation: int, value: int) -> int:
    if operation >= op.INC:
        result = value + (1 if operation == op.INC else -1) & 0xFF
    elif operation >= op.LSR:
        result = value >> 1 | (c.carry << 7 if operation == op.ROR else 0)
        c.carry = value & 1
    else:
        result = value << 1 & 0xFF | (c.carry if operation == op.ROL else 0)
        c.carry = value >> 7
    c.result = result
    return result


@inlined
def _use(c: Console, operation: int, value: int) -> None:
    if operation == op.LDA:
        c.a = c.result = value
    elif operation == op.LDX:
        c.x = c.result = value
    elif operation == op.LDY:
        c.y = c.result = value
    elif operation == op.LAX:
        c.a = c.x = c.result = value
    elif operation == op.ORA:
        c.a = c.result = c.a | value
    elif operation == op.AND:
        c.a = c.result = c.a & value
    elif operation == op.EOR:
        c.a = c.result = c.a ^ value
    elif operation == op.ADC:
        _add(c, value)
    elif operation == op.SBC:
        _add(c, value ^ 0xFF)
    elif operation == op.CMP:
        _compare(c, c.a, value)
    elif operation == op.CPX:
        _compare(c, c.x, value)
    elif operation == op.CPY:
        _compare(c, c.y, value)
    elif operation == op.BIT:
        c.result = (value & 0x80) << 1 | c.a & value
        c.flags = c.flags & ~V_FLAG | value & V_FLAG
    elif operation == op.ANC:
        c.a = c.result = c.a & value
        c.carry = c.a >> 7
    elif operation == op.ALR:
        c.a = _modified(c, op.LSR, c.a & value)
    elif operation == op.ARR:
        c.a = _modified(c, op.ROR, c.a & value)
        c.carry = c.a >> 6 & 1
        c.flags = c.flags & ~V_FLAG | (c.a ^ c.a << 1) & V_FLAG
    elif operation == op.AXS:
        _compare(c, c.a & c.x, value)
        c.x = c.result


@inlined
def _add(c: Console, value: int) -> None:
    total = c.a + value + c.carry
    c.flags = c.flags & ~V_FLAG | ((c.a ^ total) & (value ^ total)) >> 1 & V_FLAG
    c.carry = total >> 8
    c.a = c.result = total & 0xFF


@inlined
def _compare(c: Console, register: int, value: int) -> None:
    c.result = register - value & 0xFF
    c.carry = register >= value


@inlined
def _implied(c: Console, opcode: int, operation: int) -> None:
    """An instruction with no addressing mode."""
    c.pc += 1
    if operation == op.TAX:
        c.x = c.result = c.a
    elif operation == op.TAY:
        c.y = c.result = c.a
    elif operation == op.TXA:
        c.a = c.result = c.x
    elif operation == op.TYA:
        c.a = c.result = c.y
    elif operation == op.TSX:
        c.x = c.result = c.sp
    elif operation == op.TXS:
        c.sp = c.x
    elif operation == op.INX:
        c.x = c.result = c.x + 1 & 0xFF
    elif operation == op.INY:
        c.y = c.result = c.y + 1 & 0xFF
    elif operation == op.DEX:
        c.x = c.result = c.x - 1 & 0xFF
    elif operation == op.DEY:
        c.y = c.result = c.y - 1 & 0xFF
    elif operation == op.CLC:
        c.carry = 0
    elif operation == op.SEC:
        c.carry = 1
    elif operation == op.CLV:
        c.flags &= ~V_FLAG
    elif operation == op.CLD:
        c.flags &= ~D_FLAG
    elif operation == op.SED:
        c.flags |= D_FLAG
    elif operation == op.CLI:
        _set_flags(c, c.flags & ~I_FLAG)
    elif operation == op.SEI:
        _set_flags(c, c.flags | I_FLAG)
    elif operation == op.SHIFT_A:
        c.a = _modified(c, op.ASL + (opcode >> 5), c.a)
    elif operation == op.PHA:
        _push(c, c.a)
    elif operation == op.PHP:
        _push(c, _status(c) | B_FLAG)
    elif operation == op.PLA:
        c.a = c.result = _pull(c)
    elif operation == op.PLP:
        _pull_status(c)
    elif operation == op.JMP:
        _jump(c, _peek_word(c, c.pc))
    elif operation == op.JMP_INDIRECT:
        pointer = _peek_word(c, c.pc)  # Its second byte comes from the same page.
        c.pc = peek(c, pointer) | peek(c, pointer & 0xFF00 | pointer + 1 & 0xFF) << 8
    elif operation == op.JSR:
        _push_word(c, c.pc + 1)
        c.pc = _peek_word(c, c.pc)
    elif operation == op.RTS:
        c.pc = _pull_word(c) + 1
    elif operation == op.RTI:
        _pull_status(c)
        c.i_changed_at = -1  # Here the new I counts at once.
        c.pc = _pull_word(c)
    elif operation == op.BRK:
        c.pc += 1
        _enter_handler(c, IRQ_VECTOR, B_FLAG)
    elif operation == op.JAM:
        _jump(c, c.pc - 1)


@inlined
def _branch(c: Console, opcode: int) -> None:
    """The opcode's top two bits choose N, V, C or Z, and the next one the value that it must have."""
    negative, zero = c.result & 0x180 != 0, c.result & 0xFF == 0
    flags = negative | (c.flags & V_FLAG) >> 5 | c.carry << 2 | zero << 3
    c.pc += 2
    if flags >> (opcode >> 6) & 1 == opcode >> 5 & 1:
        target = c.pc + (peek(c, c.pc - 1) ^ 0x80) - 0x80
        c.cycle += 1 + ((target ^ c.pc) >> 8 & 1)
        _jump(c, target)


@inlined
def _jump(c: Console, target: int) -> None:
    """Also skips idle loops: if one turn changed nothing, no later one will before the next event."""
    goes_back = target < c.pc
    c.pc = target
    if not goes_back:
        return
    state = -1
    if not c.changed:
        state = target & 0xFFFF | c.a << 16 | c.x << 24 | c.y << 32 | c.sp << 40 | c.result << 48
        state |= c.carry << 57 | c.flags << 56  # V, D and I land on bits 62, 59 and 58.
        if state == c.loop_state and c.skips_idling:
            turn = c.cycle - c.loop_at
            c.cycle += max(min(c.deadline, c.quiet_until) - c.cycle, 0) // turn * turn
    c.loop_state, c.loop_at, c.changed, c.quiet_until = state, c.cycle, 0, NEVER


@inner
def _enter_handler(c: Console, vector: int, b_flag: int) -> None:
    _push_word(c, c.pc)
    _push(c, _status(c) | b_flag)
    c.flags |= I_FLAG
    c.pc = _peek_word(c, vector)


@inlined
def _status(c: Console) -> Number:
    zero, negative = 0 if c.result & 0xFF else 2, 0x80 if c.result & 0x180 else 0
    return negative | c.flags | 0x20 | zero | c.carry


@inlined
def _pull_status(c: Console) -> None:
    status = _pull(c)
    c.result, c.carry = (status & 0x80) << 1 | ~status & 2, status & 1
    _set_flags(c, status & (V_FLAG | D_FLAG | I_FLAG))


@inlined
def _set_flags(c: Console, flags: int) -> None:
    if (flags ^ c.flags) & I_FLAG:
        c.i_changed_at, c.changed = c.cycle, 1
        if not flags & I_FLAG and c.irq_at <= c.cycle:
            c.deadline = 0
    c.flags = flags


@inlined
def _peek_word(c: Console, address: int) -> Number:
    return peek(c, address) | peek(c, address + 1) << 8


@inlined
def _write_ram(c: Console, address: int, value: int) -> None:
    c.changed |= c.memory[address & 0x7FF] ^ value
    c.memory[address & 0x7FF] = value


@inlined
def _push(c: Console, value: int) -> None:
    _write_ram(c, _STACK | c.sp, value)
    c.sp = c.sp - 1 & 0xFF


@inlined
def _push_word(c: Console, word: int) -> None:
    _push(c, word >> 8 & 0xFF)
    _push(c, word & 0xFF)


@inlined
def _pull(c: Console) -> Number:
    c.sp = c.sp + 1 & 0xFF
    return byte_at(c, _STACK | c.sp)


@inlined
def _pull_word(c: Console) -> Number:
    low = _pull(c)
    return low | _pull(c) << 8
