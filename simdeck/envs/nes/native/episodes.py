"""The episodes of some native consoles, begun and stepped together. One env is such a batch of one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simdeck.core.rows import Indices
from simdeck.envs.nes.controls import pad_of
from simdeck.envs.nes.native import frames, pictures, states
from simdeck.envs.nes.native.scoring import scoring_of
from simdeck.envs.nes.native.views import View
from simdeck.envs.nes.session import Session
from simdeck.envs.nes.starts import Start, noise
from simdeck.kernels import Array


class Episodes:
    """Plays the game of `session` on `consoles`, whose episodes are noted in the rows of `progress`."""

    def __init__(self, session: Session, consoles: states.Consoles, progress: Array) -> None:
        self.consoles, self.progress = consoles, progress
        self._emulator: Any = session.emulator
        self._seeded_steps, self._max_frames = session.starts.seeded_steps, session.max_frames
        self._keeps_history = bool(session.functions)
        self._rules = scoring_of(session.game)
        self._mixes = pictures.mixes()
        self.pads = np.zeros(len(consoles), np.int64)
        """What each console's players hold in the next step: the first in the low byte."""
        self.values = np.zeros((len(consoles), len(session.game.variables)), np.int64)
        """Each console's variables."""
        self.history = np.zeros((len(consoles), 0, self.values.shape[1]), np.int64)
        """Where the user has functions: the variables before the last step, and after each of its frames."""

    def begin(self, rows: Indices, starts: Sequence[Start], view: View, observations: Array) -> None:
        """Bring each row to its start. Raises `ConfigError` before any is changed if one does not load."""
        groups: dict[int, list[int]] = {}
        for position, start in enumerate(starts):
            groups.setdefault(id(start.snapshot), []).append(position)
        machines = [self._emulator.state_in(starts[group[0]].snapshot) for group in groups.values()]
        for group, machine in zip(groups.values(), machines, strict=True):
            self._begin_alike(rows[group], [starts[each] for each in group], machine, view, observations)

    def step(self, rows: Indices, times: int, max_pool: bool, view: View, observations: Array) -> None:
        """Play up to `times` frames of each row, and write its observation, progress and variables."""
        if self._keeps_history and self.history.shape[1] != (depth := min(times, self._max_frames) + 1):
            self.history = np.zeros((len(self.values), depth, self.values.shape[1]), np.int64)
        state = self.consoles, self.progress, rows, self.pads
        outputs = view.for_kernel(observations), self.values, self.history
        frames.play(*state, int(times), 1 + bool(max_pool), self._rules, view.plan, self._mixes, *outputs)

    def _begin_alike(
        self, rows: Indices, starts: list[Start], machine: bytes, view: View, observations: Array
    ) -> None:
        snapshot, is_seeded = starts[0].snapshot, starts[0].seed is not None
        states.load(self.consoles, rows, machine)
        if is_seeded:
            for index, step in enumerate(self._seeded_steps):
                drawn = b"".join(noise(start.seed, index, step) for start in starts)
                by_address = np.frombuffer(drawn, np.uint8).reshape(len(rows), len(step.randomize)).T
                for address, values in zip(step.randomize, by_address, strict=True):
                    states.write(self.consoles, rows, address, values)
                self._run(rows, pad_of(step.press), step.frames, int(step is self._seeded_steps[-1]))
        elif not snapshot.screen:
            self._run(rows, 0, 1, 1)
            states.load(self.consoles, rows, machine)
        has_drawn = is_seeded or not snapshot.screen
        is_stored = not has_drawn and view.plan.kind != pictures.RAM
        if is_stored:
            observations[rows] = view.of_snapshot(snapshot)
        out = frames.NO_OBSERVATIONS if is_stored else view.for_kernel(observations)
        state = self.consoles, self.progress, rows, self.pads
        frames.play(*state, 0, 0, self._rules, view.plan, self._mixes, out, self.values, self.history)
        self.progress["frames_left"][rows], self.progress["has_drawn"][rows] = self._max_frames, has_drawn

    def _run(self, rows: Indices, pad: int, count: int, shown: int) -> None:
        self.pads[rows] = pad
        frames.run(self.consoles, rows, self.pads, count, shown)
