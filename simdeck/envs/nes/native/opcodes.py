"""The 6502's instruction set, as tables by opcode. It includes the unofficial instructions."""

import numpy as np
from numpy.typing import NDArray

IMMEDIATE, ZERO, ZERO_X, ZERO_Y, ABSOLUTE, ABSOLUTE_X, ABSOLUTE_Y, INDIRECT_X, INDIRECT_Y = range(9)

# The operations, numbered so that a comparison tells their kind.
STA, STX, STY, SAX, SHA, SHX, SHY = range(7)
ASL, ROL, LSR, ROR, INC, DEC = range(7, 13)
LDA, LDX, LDY, LAX, ORA, AND, EOR, ADC, SBC, CMP, CPX, CPY, BIT, ANC, ALR, ARR, AXS, NOP = range(13, 31)
TAX, TAY, TXA, TYA, TSX, TXS, INX, INY, DEX, DEY, CLC, SEC, CLV, CLD, SED, CLI, SEI = range(31, 48)
SHIFT_A, PHA, PHP, PLA, PLP, JMP, JMP_INDIRECT, JSR, RTS, RTI, BRK, IDLE, JAM, BRANCH = range(48, 62)
FIRST_MODIFY, FIRST_READ, FIRST_IMPLIED = ASL, LDA, TAX

# An instruction that modifies memory may go on to use the new value, as a second operation.
# The three unstable ones that nothing relies on are approximated: $8B by NOP, $9B by SHA and $BB by LAX.
# The columns are the addressing modes, in their order above.
_ADDRESSED = (
    (LDA, NOP, "A9 A5 B5 -- AD BD B9 A1 B1"),
    (LDX, NOP, "A2 A6 -- B6 AE -- BE -- --"),
    (LDY, NOP, "A0 A4 B4 -- AC BC -- -- --"),
    (LAX, NOP, "AB A7 -- B7 AF -- BF,BB A3 B3"),
    (ORA, NOP, "09 05 15 -- 0D 1D 19 01 11"),
    (AND, NOP, "29 25 35 -- 2D 3D 39 21 31"),
    (EOR, NOP, "49 45 55 -- 4D 5D 59 41 51"),
    (ADC, NOP, "69 65 75 -- 6D 7D 79 61 71"),
    (SBC, NOP, "E9,EB E5 F5 -- ED FD F9 E1 F1"),
    (CMP, NOP, "C9 C5 D5 -- CD DD D9 C1 D1"),
    (CPX, NOP, "E0 E4 -- -- EC"),
    (CPY, NOP, "C0 C4 -- -- CC"),
    (BIT, NOP, "-- 24 -- -- 2C"),
    (ANC, NOP, "0B,2B"),
    (ALR, NOP, "4B"),
    (ARR, NOP, "6B"),
    (AXS, NOP, "CB"),
    (NOP, NOP, "80,82,89,8B,C2,E2 04,44,64 14,34,54,74,D4,F4 -- 0C 1C,3C,5C,7C,DC,FC"),
    (STA, NOP, "-- 85 95 -- 8D 9D 99 81 91"),
    (STX, NOP, "-- 86 -- 96 8E"),
    (STY, NOP, "-- 84 94 -- 8C"),
    (SAX, NOP, "-- 87 -- 97 8F -- -- 83 --"),
    (SHA, NOP, "-- -- -- -- -- -- 9F,9B -- 93"),
    (SHX, NOP, "-- -- -- -- -- -- 9E"),
    (SHY, NOP, "-- -- -- -- -- 9C"),
    (ASL, NOP, "-- 06 16 -- 0E 1E"),
    (ROL, NOP, "-- 26 36 -- 2E 3E"),
    (LSR, NOP, "-- 46 56 -- 4E 5E"),
    (ROR, NOP, "-- 66 76 -- 6E 7E"),
    (DEC, NOP, "-- C6 D6 -- CE DE"),
    (INC, NOP, "-- E6 F6 -- EE FE"),
    (ASL, ORA, "-- 07 17 -- 0F 1F 1B 03 13"),
    (ROL, AND, "-- 27 37 -- 2F 3F 3B 23 33"),
    (LSR, EOR, "-- 47 57 -- 4F 5F 5B 43 53"),
    (ROR, ADC, "-- 67 77 -- 6F 7F 7B 63 73"),
    (DEC, CMP, "-- C7 D7 -- CF DF DB C3 D3"),
    (INC, SBC, "-- E7 F7 -- EF FF FB E3 F3"),
)
# By addressing mode. A read takes one more if indexing crosses a page.
_READ_CYCLES = (2, 3, 4, 4, 4, 4, 4, 6, 5)
_STORE_CYCLES = (0, 3, 4, 4, 4, 5, 5, 6, 6)
_MODIFY_CYCLES = (0, 5, 6, 6, 6, 7, 7, 8, 8)

# For each number of cycles, the opcodes of the operations that have no addressing mode.
_OTHERS = {
    2: {
        TAX: "AA", TAY: "A8", TXA: "8A", TYA: "98", TSX: "BA", TXS: "9A",
        INX: "E8", INY: "C8", DEX: "CA", DEY: "88",
        CLC: "18", SEC: "38", CLV: "B8", CLD: "D8", SED: "F8", CLI: "58", SEI: "78",
        SHIFT_A: "0A 2A 4A 6A",
        BRANCH: "10 30 50 70 90 B0 D0 F0",
        IDLE: "EA 1A 3A 5A 7A DA FA",
        JAM: "02 12 22 32 42 52 62 72 92 B2 D2 F2",
    },
    3: {PHA: "48", PHP: "08", JMP: "4C"},
    4: {PLA: "68", PLP: "28"},
    5: {JMP_INDIRECT: "6C"},
    6: {JSR: "20", RTS: "60", RTI: "40"},
    7: {BRK: "00"},
}  # fmt: skip


def _decode() -> NDArray[np.uint8]:
    rows: dict[int, tuple[int, int, int, int]] = {}
    for first, second, columns in _ADDRESSED:
        reads = first >= FIRST_READ
        cycles = _READ_CYCLES if reads else _MODIFY_CYCLES if first >= FIRST_MODIFY else _STORE_CYCLES
        for mode, cell in enumerate(columns.split()):
            for opcode in bytes.fromhex(cell.replace(",", "").strip("-")):
                rows[opcode] = first, first if reads else second, mode, cycles[mode]
    for count, operations in _OTHERS.items():
        for operation, opcodes in operations.items():
            rows |= dict.fromkeys(bytes.fromhex(opcodes), (operation, NOP, 0, count))
    return np.array([rows[opcode] for opcode in range(256)], np.uint8).T.copy()


OPERATIONS, USES, MODES, CYCLES = _decode()
"""By opcode: its operation, the one that uses the operand's value, its addressing mode and its cycles."""
