"""Brings the console to the first frame of an episode."""

import hashlib
from collections.abc import Iterable, Mapping
from itertools import takewhile
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simdeck.backend import reset_options
from simdeck.envs.nes.controls import pad_of
from simdeck.envs.nes.emulator import Emulator, Frame
from simdeck.envs.nes.game import POWER_ON, Game, StartStep
from simdeck.envs.nes.rom import Rom
from simdeck.envs.nes.snapshot import Snapshot
from simdeck.envs.nes.state_files import read_state_file
from simdeck.errors import ConfigError, did_you_mean

RESET_OPTIONS = ("state", "start_seed")
SEED_LIMIT = 2**31


class Start(NamedTuple):
    """Where an episode begins."""

    snapshot: Snapshot
    seed: int | None
    """If there is one, the game's `seeded_steps` are played from the snapshot."""
    choice: dict[str, Any]
    """The reset options that repeat it."""


def noise(seed: int | None, index: int, step: StartStep) -> bytes:
    """The bytes for `step.randomize`, where it is that one of the seeded steps."""
    return hashlib.shake_128(f"{seed} {index}".encode()).digest(len(step.randomize))


def cannot_load(emulator: Emulator) -> ConfigError:
    return ConfigError(f"this version of {emulator.name} cannot load the snapshot")


class Starts:
    """The places where an episode can begin: power-on, the game's named states, files and snapshots."""

    def __init__(self, emulator: Emulator, game: Game, rom: Rom, state: str | None) -> None:
        self._emulator = emulator
        self._game = game
        self._rom = rom
        self._default = state or game.state
        # What does not depend on the seed is played once.
        steps = game.start or (StartStep(),)
        fixed = tuple(takewhile(lambda step: not step.randomize, steps))
        self.seeded_steps = steps[len(fixed) :]
        self._play(fixed, seed=0)
        self._booted = self.take(emulator.screen())
        self._named: dict[str, Snapshot] = {}
        if self._default != POWER_ON:
            self._named[self._default] = self._find(self._default)

    def choose(self, options: Mapping[str, Any], random: np.random.Generator) -> Start:
        """The start that the reset options stand for."""
        state, seed = self._parse(options) if options else (self._default, None)
        if isinstance(state, Snapshot):
            self._check_fits(state)
            return Start(state, None, {})
        if state != POWER_ON:
            return Start(self._find(state), None, {"state": state})
        if not self.seeded_steps:
            return Start(self._booted, None, {"state": POWER_ON})
        seed = int(random.integers(SEED_LIMIT)) if seed is None else seed
        return Start(self._booted, seed, {"state": POWER_ON, "start_seed": seed})

    def go_to(self, start: Start) -> bool:
        """Bring the emulator to the start. Returns whether it has the picture, and not the snapshot."""
        if not self._emulator.load(start.snapshot.machine):
            raise cannot_load(self._emulator)
        if start.seed is not None:
            self._play(self.seeded_steps, start.seed)
        elif not start.snapshot.screen:
            self._emulator.run((0, 0))
            self._emulator.load(start.snapshot.machine)
        return start.seed is not None or not start.snapshot.screen

    def take(self, screen: Frame | None) -> Snapshot:
        """A snapshot of the emulator, with this screen."""
        name, machine = self._emulator.name, self._emulator.save()
        pixels = b"" if screen is None else screen.tobytes()
        return Snapshot(emulator=name, rom_sha1=self._rom.sha1, machine=machine, screen=pixels)

    def _parse(self, options: Mapping[str, Any]) -> tuple[str | Snapshot, int | None]:
        options = reset_options(options, RESET_OPTIONS)
        state, seed = options.get("state"), options.get("start_seed")
        if state is None:
            state = self._default
        elif isinstance(state, PathLike):
            state = str(state)
        if not isinstance(state, str | Snapshot):
            raise ConfigError(f"state should be a name, a file or a Snapshot, not {type(state).__name__}")
        if seed is None:
            return state, None
        if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
            raise ConfigError(f"start_seed should be a whole number from 0 up, not {seed!r}")
        if state != POWER_ON or not self.seeded_steps:
            raise ConfigError("start_seed needs a start from power_on with a `randomize` step")
        return state, int(seed)

    def _play(self, steps: Iterable[StartStep], seed: int) -> None:
        for index, step in enumerate(steps):
            for address, byte in zip(step.randomize, noise(seed, index, step), strict=True):
                self._emulator.write(address, byte)
            pads = (pad_of(step.press), 0)
            for _ in range(step.frames):
                self._emulator.run(pads)

    def _check_fits(self, snapshot: Snapshot) -> None:
        sha1 = snapshot.rom_sha1 if snapshot.rom_sha1 in self._rom.hashes else self._rom.sha1
        snapshot.check_fits(self._emulator.name, sha1)

    def _find(self, state: str) -> Snapshot:
        if state in self._named:
            return self._named[state]
        states = self._game.states
        if file := states.get(state) or states.get(state.removesuffix(".state")):  # stable-retro takes both.
            self._named[state] = self._read(file)
            return self._named[state]
        if not Path(state).expanduser().is_file():
            hint = did_you_mean(state, states) or f"; choose from {', '.join([POWER_ON, *states])}"
            raise ConfigError(f"{state!r} is neither a file nor a state of {self._game.name}{hint}")
        return self._read(Path(state).expanduser())

    def _read(self, path: Path) -> Snapshot:
        saved = read_state_file(path)
        if isinstance(saved, Snapshot):
            self._check_fits(saved)
            return saved
        if not self._emulator.load(saved):
            raise ConfigError(
                f"{path} is not a state that {self._emulator.name} saved for this ROM; "
                f"use the core that saved it, or set state to {POWER_ON}"
            )
        self._emulator.run((0, 0))  # A core's state has no picture.
        return self.take(self._emulator.screen())
