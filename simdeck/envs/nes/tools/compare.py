"""Plays `native` and FCEUmm with the same random input, and notes where they part."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.emulator import Frame
from simdeck.envs.nes.env import NesEnv
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.tools.search import ADDRESSES

HELD_FRAMES = 8
_STACK_PAGE = slice(0x100, 0x200)
_NAMED_ADDRESSES = 8


@dataclass
class Tally:
    """How often one thing was the same on both engines."""

    equal_frames: int = 0
    first_difference: int | None = None
    """The frame's number, from 1."""

    def count(self, frame: int, is_equal: bool) -> None:
        self.equal_frames += is_equal
        if not is_equal and self.first_difference is None:
            self.first_difference = frame


@dataclass
class Agreement:
    """The result of a comparison."""

    frames: int
    ram: Tally = field(default_factory=Tally)
    """The console's and the cartridge's, without the stack page, where interrupts leave traces of timing."""
    pictures: Tally = field(default_factory=Tally)
    results: Tally = field(default_factory=Tally)
    """The game's variables, reward and end."""
    first_addresses: list[int] = field(default_factory=list)
    """Some of those at which RAM first differed."""
    unequal_pixels: float = 0.0
    """Their share of all pixels in all frames."""
    first_pictures: Frame | None = None
    """The first pictures that differed: FCEUmm's beside `native`'s."""


def compare(options: NesOptions, frames: int, seed: int = 0) -> Agreement:
    """Both start alike and hold each random action for a few frames. When a game ends, both start again."""
    shared = {"observation": "screen", "max_steps": None, "core": None}
    with (
        NesEnv(options, **shared, engine="native") as ours,
        NesEnv(options, **shared, engine="libretro", timing=None) as theirs,
    ):
        agreement, is_over = Agreement(frames), True
        ours.action_space.seed(seed)
        for frame in range(1, frames + 1):
            if is_over:
                ours.reset(seed=seed + frame)
                theirs.reset(seed=seed + frame)
            if frame % HELD_FRAMES == 1:
                action = ours.action_space.sample()
            (picture, *result), (their_picture, *their_result) = ours.step(action), theirs.step(action)
            is_over = bool(result[1] or their_result[1])
            agreement.results.count(frame, result == their_result)
            _count_ram(agreement, frame, _unequal_addresses(ours, theirs))
            _count_pictures(agreement, frame, picture, their_picture)
    return agreement


def _unequal_addresses(ours: NesEnv, theirs: NesEnv) -> NDArray[Any]:
    one, other = (np.append(env.ram, env.cartridge_ram) for env in (ours, theirs))
    shared = min(len(one), len(other))
    unequal = one[:shared] != other[:shared]
    unequal[_STACK_PAGE] = False
    return ADDRESSES[np.flatnonzero(unequal)]


def _count_ram(agreement: Agreement, frame: int, unequal: NDArray[Any]) -> None:
    agreement.ram.count(frame, not len(unequal))
    if agreement.ram.first_difference == frame:
        agreement.first_addresses = unequal[:_NAMED_ADDRESSES].tolist()


def _count_pictures(agreement: Agreement, frame: int, ours: Frame, theirs: Frame) -> None:
    unequal = ours != theirs
    agreement.pictures.count(frame, not unequal.any())
    if unequal.any():
        pixels = unequal[..., 0] | unequal[..., 1] | unequal[..., 2]
        agreement.unequal_pixels += np.count_nonzero(pixels) / pixels.size / agreement.frames
    if agreement.pictures.first_difference == frame:
        agreement.first_pictures = np.hstack([theirs, ours])


def report(agreement: Agreement) -> str:
    """The result in a few lines."""
    tallies = {
        "RAM": agreement.ram,
        "Pictures": agreement.pictures,
        "Variables and rewards": agreement.results,
    }
    lines = []
    for name, tally in tallies.items():
        line = f"{name}: equal in {tally.equal_frames:,} of {agreement.frames:,} frames"
        if tally.first_difference:
            line += f"; first different in frame {tally.first_difference:,}"
            if tally is agreement.ram:
                line += f", at {' '.join(f'{address:#x}' for address in agreement.first_addresses)}"
            elif tally is agreement.pictures:
                line += f"; {agreement.unequal_pixels:.3%} of all pixels differ"
        lines.append(line)
    return "\n".join(lines)
