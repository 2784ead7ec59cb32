"""A window that shows one actor's view, and drives it from the keyboard."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simdeck.envs.carla.world.actors import Actor


_WINDOW_PIXELS = 640
_STEER = 0.5


class Keyboard:
    """The window of a keyboard actor, which the arrows or WASD drive.

    For a traffic light, up is green, down is red, and left or right is yellow.
    """

    def __init__(self, max_throttle: float, steps_per_second: float) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame

        self._pygame, self._max_throttle, self._steps_per_second = pygame, max_throttle, steps_per_second
        self._clock = pygame.time.Clock()
        self._held: set[str] = set()
        self._keys = {
            pygame.K_UP: "up",
            pygame.K_DOWN: "down",
            pygame.K_LEFT: "left",
            pygame.K_RIGHT: "right",
            pygame.K_w: "up",
            pygame.K_s: "down",
            pygame.K_a: "left",
            pygame.K_d: "right",
        }
        self._window: Any = None

    def drive(self, actors: Iterable["Actor"]) -> None:
        """Show the image of the keyboard's actor, keep to real time, and set its control."""
        actor = next((each for each in actors if each.spec.driver == "keyboard"), None)
        if actor is None:
            return
        self._show(actor)
        self._clock.tick(self._steps_per_second)
        self._read_keys()
        held = self._held
        if actor.spec.moves:
            throttle = -1.0 if "down" in held else self._max_throttle * ("up" in held)
            actor.apply((throttle, _STEER * (("right" in held) - ("left" in held))))
        elif "down" in held:
            actor.apply("red")
        elif held:
            actor.apply("green" if "up" in held else "yellow")

    def close(self) -> None:
        if self._window is not None and self._owner == os.getpid():
            self._pygame.display.quit()
            self._window = None

    def _show(self, actor: "Actor") -> None:
        pygame, image = self._pygame, next(iter(actor.pictures().values()))
        height, width = image.shape[:2]
        if self._window is None:
            pygame.display.init()
            self._owner = os.getpid()  # A forked child must leave the window open.
            zoom = max(1, _WINDOW_PIXELS // max(width, height))
            self._window = pygame.display.set_mode((width * zoom, height * zoom))
            pygame.display.set_caption(f"simdeck: {actor.spec.name}")
        surface = pygame.surfarray.make_surface(image.repeat(3 // image.shape[2], 2).swapaxes(0, 1))
        self._window.blit(pygame.transform.scale(surface, self._window.get_size()), (0, 0))
        pygame.display.flip()

    def _read_keys(self) -> None:
        pygame = self._pygame
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                raise KeyboardInterrupt
            if event.type == pygame.KEYDOWN and event.key in self._keys:
                self._held.add(self._keys[event.key])
            elif event.type == pygame.KEYUP and event.key in self._keys:
                self._held.discard(self._keys[event.key])
