"""The compiled step: some frames of a console, the game's rules on each, and a picture of the last."""

from typing import Any

from numpy.typing import NDArray

from simdeck.envs.nes.native import apu, cpu, mappers, pictures, ppu, scoring
from simdeck.envs.nes.native.console import CYCLE_DOTS, MEMORY_OFFSET, NEVER, Console
from simdeck.envs.nes.native.memory import peek
from simdeck.envs.nes.native.pictures import Shrinking
from simdeck.envs.nes.native.scoring import Scoring
from simdeck.kernels import Number, inlined, kernel


@kernel
def play(
    consoles: NDArray[Any],
    pads: tuple[int, int],
    frames: int,
    shown: int,
    rules: Scoring,
    plan: Shrinking,
    out: NDArray[Any],
) -> tuple[int, float, bool]:
    """Run until the game is over or `frames` have passed, and draw the last `shown` of those that ran.

    `out` gets the grey picture of the frames shown, unless it is empty. This is the engine's only entry,
    and the frame's loop is written out here, because each level of calls compiles the whole console again.

    Returns:
        The number of frames run, their reward, and whether the game is over.
    """
    c: Console = consoles[0]
    c.pads[0], c.pads[1] = pads
    mappers.map_pages(c)
    if c.cycle == 0:
        c.pc = peek(c, cpu.RESET_VECTOR) | peek(c, cpu.RESET_VECTOR + 1) << 8
    changing_words = (MEMORY_OFFSET + c.state_end) // 8
    if frames > shown > 0:
        for word in range(changing_words):
            c.backup[word] = c.changing[word]
    while True:
        scoring.measure(c, rules.variables, rules.values)
        played, reward, over = 0, 0.0, False
        while played < frames and not over:
            c.draws, c.frame_done, c.colours_stale = played >= frames - shown, 0, 1
            c.newest ^= 1
            while True:
                apu.catch_up(c)
                ppu.catch_up(c)
                if c.frame_done:
                    break
                c.irq_at = min(c.mapper_irq_at, c.frame_irq_at, c.dmc_irq_at)
                if cpu.take_interrupt(c) and c.like_fceumm:
                    continue  # FCEUmm looks for events even before the handler's first instruction.
                c.deadline = _next_deadline(c)
                cpu.run(c)
            scoring.measure(c, rules.variables, rules.values)
            earned, over = scoring.judge(rules.terms, rules.conditions, rules.frame_reward, rules.values)
            reward += earned
            played += 1
        if played == frames or not frames > shown > 0:
            break
        frames = played  # The game ended on a frame that was not drawn, so go back and draw it.
        for word in range(changing_words):
            c.changing[word] = c.backup[word]
    if len(out):
        pictures.shrink(c, min(shown, played) > 1, plan, out)
    return played, reward, over


@inlined
def _next_deadline(c: Console) -> Number:
    """The cycle up to which the CPU can run before an interrupt, a DMC read or the picture's end."""
    deadline = min((ppu.next_interrupt_dot(c) + 2) // CYCLE_DOTS, c.nmi_at, c.frame_step_at)
    deadline = min(deadline, c.dmc_empty_at if c.dmc_left else NEVER)
    if c.irq_at > c.cycle or not c.flags & cpu.I_FLAG:
        deadline = min(deadline, c.irq_at)
    return max(deadline, c.cycle + 1)
