"""The compiled step: some frames of each console, the game's rules on each, and a picture of the last."""

from functools import cache

import numpy as np

from simdeck.envs.nes.game import Game
from simdeck.envs.nes.native import apu, cpu, mappers, pictures, ppu, scoring
from simdeck.envs.nes.native.console import CYCLE_DOTS, MEMORY_OFFSET, NEVER, Console
from simdeck.envs.nes.native.memory import peek
from simdeck.envs.nes.native.pictures import Plan
from simdeck.envs.nes.native.scoring import Scoring
from simdeck.kernels import Array, Number, inlined, kernel

PROGRESS = np.dtype(
    [
        ("frames_left", "i8"),  # Of the episode; 0 if none is running.
        *(("played", "i8"), ("reward", "f8"), ("terminated", "?"), ("truncated", "?")),  # Of the last step.
        ("has_drawn", "?"),
    ],
    align=True,
)
NO_OBSERVATIONS = np.zeros((0, 0, 0, 0), np.uint8)


def run(consoles: Array, rows: Array, pads: Array, frames: int, shown: int) -> None:
    """As `play`, outside any episode and with no rules or observations."""
    progress = np.zeros(len(consoles), PROGRESS)
    progress["frames_left"] = frames
    outputs = NO_OBSERVATIONS, np.zeros((len(consoles), 0), np.int64), np.zeros((0, 0, 0), np.int64)
    play(consoles, progress, rows, pads, frames, shown, *_nothing_to_do(), *outputs)


@cache
def _nothing_to_do() -> tuple[Scoring, Plan, Array]:
    return scoring.scoring_of(Game.parse()), pictures.plan_of(pictures.SCREEN), pictures.mixes()


@kernel
def play(
    consoles: Array,
    progress: Array,
    rows: Array,
    pads: Array,
    most_frames: int,
    shown: int,
    rules: Scoring,
    plan: Plan,
    mixes: Array,
    observations: Array,
    values: Array,
    history: Array,
) -> None:
    """Run each of `rows` until its episode ends or `most_frames` have passed, and draw the last `shown`.

    With no frames, it only observes. This is the engine's only entry, and the frame's loop is written out
    here, because each level of calls compiles the whole console again.

    Args:
        observations: Gets each row's, the maximum of the frames shown. It may be empty.
        values: Gets each row's variables.
        history: Gets them before the first frame and after each, as far as it has room.
    """
    for row in rows:
        c: Console = consoles[row]
        episode = progress[row]
        frames = min(most_frames, episode.frames_left)
        changing_words = (MEMORY_OFFSET + c.state_end) // 8
        if frames:
            _get_ready(c, pads[row])
        if frames > shown > 0:
            for word in range(changing_words):
                c.backup[word] = c.changing[word]
        while True:
            played, reward, over = 0, 0.0, False
            _measure(c, rules, history, row, played)
            while played < frames and not over:
                if played and shown > 1 and plan.kind == pictures.RAM:  # The console keeps no older RAM.
                    pictures.copy_ram(c, observations[row], False)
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
                played += 1
                _measure(c, rules, history, row, played)
                earned, over = scoring.judge(rules.terms, rules.conditions, rules.frame_reward, rules.values)
                reward += earned
            if played == frames or not frames > shown > 0:
                break
            frames = played  # The game ended on a frame that was not drawn, so go back and draw it.
            for word in range(changing_words):
                c.changing[word] = c.backup[word]
        episode.played, episode.reward, episode.has_drawn = played, reward, True
        episode.terminated, episode.truncated = over, played == episode.frames_left and not over
        episode.frames_left = 0 if over else episode.frames_left - played
        for index in range(values.shape[1]):
            values[row, index] = rules.values[0, index]
        if len(observations):
            pictures.observe(c, min(shown, played) > 1, plan, mixes, observations[row])


@inlined
def _get_ready(c: Console, pads: int) -> None:
    c.pads[0], c.pads[1] = pads & 0xFF, pads >> 8
    mappers.map_pages(c)
    if c.cycle == 0:
        c.pc = peek(c, cpu.RESET_VECTOR) | peek(c, cpu.RESET_VECTOR + 1) << 8


@inlined
def _measure(c: Console, rules: Scoring, history: Array, row: int, played: int) -> None:
    scoring.measure(c, rules.variables, rules.values)
    if played < history.shape[1]:
        for index in range(history.shape[2]):
            history[row, played, index] = rules.values[0, index]


@inlined
def _next_deadline(c: Console) -> Number:
    """The cycle up to which the CPU can run before an interrupt, a DMC read or the picture's end."""
    deadline = min((ppu.next_interrupt_dot(c) + 2) // CYCLE_DOTS, c.nmi_at, c.frame_step_at)
    deadline = min(deadline, c.dmc_empty_at if c.dmc_left else NEVER)
    if c.irq_at > c.cycle or not c.flags & cpu.I_FLAG:
        deadline = min(deadline, c.irq_at)
    return max(deadline, c.cycle + 1)
