"""The commands of `simdeck nes search`, which a script holds or the user types into the window."""

import inspect
import shlex
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from simdeck.envs.nes.controls import BUTTONS
from simdeck.envs.nes.emulator import Frame
from simdeck.envs.nes.env import NesEnv
from simdeck.envs.nes.tools.search import RamSearch, byte_of, number_of
from simdeck.errors import ConfigError, did_you_mean
from simdeck.stored import MIB, read_limited, replacing

MAX_SCRIPT_BYTES = MIB
MAX_FRAMES = 36_000
LISTED = 12


class Commands:
    """Carries out commands on an env that has been reset, and has `actions: buttons` and a `render_mode`."""

    def __init__(self, env: NesEnv) -> None:
        self._env = env
        self.search = RamSearch(env)
        self._commands: dict[str, Callable[..., str | None]] = {
            "wait": self._wait,
            "press": self._press,
            "mark": self._mark,
            "keep": self._keep,
            "list": self._list,
            "new": self._new,
            "read": self._read,
            "write": self._write,
            "picture": self._picture,
            "save": self._save,
            "load": self._load,
        }

    def run(self, line: str) -> str:
        """What the command has to say. Raises `ConfigError` if it is wrong."""
        words = shlex.shlex(line, posix=True)
        words.whitespace_split, words.escape = True, ""  # Windows paths hold backslashes.
        try:
            name, *arguments = list(words) or [""]
        except ValueError as error:
            raise ConfigError(str(error).lower()) from None
        if not name:
            return ""
        if name not in self._commands:
            hint = did_you_mean(name, self._commands) or f"; choose from {', '.join(self._commands)}"
            raise ConfigError(f"unknown command {name!r}{hint}")
        signature = inspect.signature(self._commands[name])
        try:
            signature.bind(*arguments)
        except TypeError:
            raise ConfigError(f"write `{' '.join([name, *map(str.upper, signature.parameters)])}`") from None
        return self._commands[name](*arguments) or ""

    def run_script(self, path: Path) -> Iterator[str]:
        """What each line has to say. An error names the line."""
        text = read_limited(path, MAX_SCRIPT_BYTES).decode("utf-8-sig", errors="replace")
        for number, line in enumerate(text.splitlines(), 1):
            try:
                if answer := self.run(line):
                    yield answer
            except ConfigError as error:
                raise ConfigError(f"{path}:{number}: {error}") from None

    def _wait(self, frames: str) -> None:
        self._hold([], frames)

    def _press(self, buttons: str, frames: str = "1") -> None:
        names = buttons.lower().split("+")
        if unknown := set(names) - set(BUTTONS):
            raise ConfigError(f"unknown button {min(unknown)!r}; choose from {', '.join(BUTTONS)}")
        self._hold(names, frames)

    def _hold(self, buttons: list[str], frames: str) -> None:
        self._env.step_repeated(np.isin(BUTTONS, buttons), number_of(frames, 1, MAX_FRAMES), False)

    def _mark(self) -> None:
        self.search.mark()

    def _keep(self, test: str) -> str:
        return f"keep {test}: {len(self.search.keep(test)):,} left"

    def _list(self) -> str:
        candidates = self.search.candidates
        lines = [_shown(*each) for each in islice(candidates.items(), LISTED)]
        more = [f"and {len(candidates) - LISTED:,} more"] if len(candidates) > LISTED else []
        return "\n".join(lines + more) or "no address is left; `new` starts again"

    def _new(self) -> None:
        self.search = RamSearch(self._env)

    def _read(self, address: str, count: str = "1") -> str:
        first, memory = number_of(address, 0, 0xFFFF), RamSearch(self._env).candidates
        addresses = range(first, first + number_of(count, 1, 256))
        if missing := [each for each in addresses if each not in memory]:
            raise ConfigError(f"there is no RAM at {missing[0]:#x}")
        return "\n".join(_shown(each, memory[each]) for each in addresses)

    def _write(self, address: str, byte: str) -> None:
        self._env.write_ram(number_of(address, 0, 0xFFFF), byte_of(byte))

    def _picture(self, file: str) -> str:
        write_png(Path(file).expanduser(), self._env.render())
        return f"wrote {file}"

    def _save(self, file: str) -> str:
        self._env.snapshot().save(Path(file).expanduser())
        return f"wrote {file}"

    def _load(self, file: str) -> None:
        self._env.reset(options={"state": file})


def _shown(address: int, byte: int) -> str:
    return f"{address:#06x} = {byte:3} ({byte:#04x})"


def write_png(path: Path, picture: Frame) -> None:
    with replacing(path) as partial:
        partial.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
