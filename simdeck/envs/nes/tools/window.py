"""The window of `simdeck nes play` and `search`: the game, the agent's view, and a line for commands."""

import os
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from simdeck.config import Spec
from simdeck.envs.nes.controls import BUTTONS, KEY_CODES
from simdeck.envs.nes.emulator import HEIGHT, WIDTH, Frame
from simdeck.envs.nes.env import NesEnv
from simdeck.envs.nes.tools.commands import Commands
from simdeck.errors import ConfigError, UnavailableError
from simdeck.registry import WRAPPER_REGISTRY
from simdeck.stored import claim

_ZOOM = 3
_PANEL_WIDTH, _MARGIN, _LINE_HEIGHT, _VIEW_SIDE = 360, 12, 19, 256
_TESTS = {"1": "same", "2": "changed", "3": "up", "4": "down", "5": "+1", "6": "-1"}
_HELP = ["Arrows, X: A, Z: B, Enter: Start, Tab: Select", "P: pause   R: reset   S: save a start"]
_SEARCH_HELP = ["Keep  1: same  2: changed  3: up  4: down", "5: +1   6: -1   M: mark   N: new search"]
_LAST_HELP = "/: type a command   Esc: quit"


class _Quit(Exception):
    """The user closed the window."""


class Window(gymnasium.Wrapper[Frame, Any, Frame, Any]):
    """Shows each frame at the console's pace, and plays the keyboard in place of the action that it is given.

    The config's wrappers go round it, so that a player sees every frame and the agent's view too.
    """

    def __init__(self, env: NesEnv, is_search: bool, out: Path, say: Callable[[str], None]) -> None:
        super().__init__(env)
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            import pygame
        except ImportError:
            raise UnavailableError("the window needs pygame; run `pip install pygame`") from None
        self._pygame, self._nes, self._is_search, self._out, self._say = pygame, env, is_search, out, say
        env.reset()
        self._commands = Commands(env)
        try:
            pygame.display.init()
            self._surface = pygame.display.set_mode((WIDTH * _ZOOM + _PANEL_WIDTH, HEIGHT * _ZOOM))
        except pygame.error as error:
            raise UnavailableError(f"cannot open a window: {error}; `search --script` needs none") from None
        pygame.display.set_caption(f"simdeck: {env.game.name}")
        pygame.font.init()
        self._font, self._clock = pygame.font.Font(None, 22), pygame.time.Clock()
        self._held: set[int] = set()
        self._typed: str | None = None
        self._paused = self.wants_reset = False
        self.agents_view: Any = None
        self.status: list[str] = []
        self._answer = ""

    def step(self, action: Any) -> Any:
        while True:
            for event in self._pygame.event.get():
                self._handle(event)
            self._draw()
            self._clock.tick(self.metadata["render_fps"])
            if not self._paused and self._typed is None:
                return self.env.step([KEY_CODES[button] in self._held for button in BUTTONS])

    def close(self) -> None:
        self._pygame.display.quit()
        super().close()

    def _handle(self, event: Any) -> None:
        pygame = self._pygame
        if event.type == pygame.QUIT:
            raise _Quit
        if event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type == pygame.KEYDOWN and self._typed is not None:
            self._type(self._typed, event)
        elif event.type == pygame.KEYDOWN:
            if event.key == pygame.K_ESCAPE:
                raise _Quit
            self._held.add(event.key)
            self._shortcut(event.unicode.lower())

    def _type(self, typed: str, event: Any) -> None:
        if event.key == self._pygame.K_BACKSPACE:
            self._typed = typed[:-1]
        elif event.key == self._pygame.K_ESCAPE:
            self._typed = None
        elif event.key == self._pygame.K_RETURN:
            self._typed = None
            self._answer_with(lambda: self._commands.run(typed))
        elif event.unicode.isprintable():
            self._typed = typed + event.unicode

    def _shortcut(self, letter: str) -> None:
        commands = {"m": "mark", "n": "new", **{key: f"keep {test}" for key, test in _TESTS.items()}}
        if letter == "/":
            self._typed = ""
        elif letter == "p":
            self._paused = not self._paused
        elif letter == "r":
            self.wants_reset, self._paused = True, False
        elif letter == "s":
            self._answer_with(self._save_start)
        elif letter in commands and self._is_search:
            self._answer_with(lambda: self._commands.run(commands[letter]))

    def _save_start(self) -> str:
        snapshot = self._nes.snapshot()
        path = claim(self._out / f"start-{number}.snapshot" for number in count(1))
        snapshot.save(path)
        return f"wrote {path}"

    def _answer_with(self, command: Callable[[], str]) -> None:
        try:
            self._answer = command()
        except (ConfigError, OSError, gymnasium.error.ResetNeeded) as error:
            self._answer = str(error)
        if self._answer:
            self._say(self._answer)

    def _draw(self) -> None:
        self._surface.fill((24, 24, 24))
        self._show(self._nes.render(), (0, 0), _ZOOM)
        left, top = WIDTH * _ZOOM + _MARGIN, _MARGIN
        if not self._is_search and (view := as_picture(self.agents_view)) is not None:
            zoom = _VIEW_SIDE / max(view.shape[:2])
            self._show(view, (left, top), zoom)
            top += round(len(view) * zoom) + _MARGIN
        lines = [*_HELP, *_SEARCH_HELP * self._is_search, _LAST_HELP, ""]
        lines += [self._answer if self._typed is None else f"> {self._typed}_", "paused" * self._paused]
        lines += [self._commands.run("list")] if self._is_search else self.status
        for row, line in enumerate("\n".join(lines).split("\n")):
            self._surface.blit(
                self._font.render(line, True, (230, 230, 230)), (left, top + row * _LINE_HEIGHT)
            )
        self._pygame.display.flip()

    def _show(self, picture: Frame, corner: tuple[int, int], zoom: float) -> None:
        surface = self._pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        size = round(picture.shape[1] * zoom), round(picture.shape[0] * zoom)
        self._surface.blit(self._pygame.transform.scale(surface, size), corner)


def as_picture(observation: Any) -> Frame | None:
    """An observation in RGB: a stack's newest frame, or a vector in rows of 64. None if it is no array."""
    if not isinstance(observation, np.ndarray) or not observation.ndim:
        return None
    image = observation[(-1,) * max(observation.ndim - 3, 0)]
    if image.ndim == 1:
        image = np.pad(image, (0, -len(image) % 64)).reshape(-1, 64)
    if image.ndim == 3 and image.shape[0] < image.shape[2]:  # Its channels come first.
        image = image.transpose(1, 2, 0)
    image = np.atleast_3d(image)
    image = image[..., -3:] if image.shape[2] % 3 == 0 else image[..., -1:].repeat(3, axis=2)
    if image.dtype != np.uint8:
        image = (image - image.min()) * (255 / (np.ptp(image) or 1))
    return np.asarray(image, np.uint8)


def play(window: Window, wrappers: Sequence[Spec]) -> None:
    """Play episode after episode, until the window is closed."""
    env: Any = window
    try:
        for spec in wrappers:
            env = WRAPPER_REGISTRY.get(spec.type)(env, **spec.options)
        while True:
            window.agents_view, _ = env.reset()
            total, window.wants_reset = 0.0, False
            while not window.wants_reset:
                window.agents_view, reward, terminated, truncated, info = env.step(env.action_space.sample())
                total += reward
                window.status = [f"return: {total:g}", *(f"{name}: {value}" for name, value in info.items())]
                window.wants_reset |= terminated or truncated
    except _Quit:
        pass
    finally:
        env.close()
