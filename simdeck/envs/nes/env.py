"""The `nes` env."""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.envs.nes import catalog
from simdeck.envs.nes.controls import STANDARD_ACTIONS, Controls
from simdeck.envs.nes.emulator import HEIGHT, WIDTH, require_ram
from simdeck.envs.nes.game import CARTRIDGE_RAM_BYTES, RAM_BYTES
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.plain_session import PlainSession
from simdeck.envs.nes.record import RECORD
from simdeck.envs.nes.rules import fits_kernels
from simdeck.envs.nes.session import Session, StepResult
from simdeck.envs.nes.snapshot import Snapshot


class NesEnv(gymnasium.Env[Any, Any]):
    """An NES game, one frame to a step. `info` holds the game's variables.

    It takes `NesOptions`, as an object, a mapping or keywords. `copy.deepcopy` gives an independent env.

    >>> env = NesEnv(game="catch")
    >>> observation, info = env.reset(seed=0)
    >>> observation.shape, info["lives"]
    ((224, 256, 3), 3)
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 60}

    def __init__(self, options: NesOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = options = NesOptions.parse(options, **keywords)
        RECORD.engine(options.model_dump()).require()
        self.game, self._rom, no_reward = catalog.choose(
            options.game, options.rom, options.reward is not None
        )
        self._controls = Controls(options.actions or self.game.actions or STANDARD_ACTIONS, options.players)
        self._open_session: Session | None = self._new_session()
        ram_shape = (RAM_BYTES + CARTRIDGE_RAM_BYTES * self.game.uses_cartridge_ram,)
        shape = ram_shape if options.observation == "ram" else (HEIGHT, WIDTH, 3)
        space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
        self.observation_space = self._session.functions.features.observation_space(space)
        self.action_space = self._controls.space
        self.render_mode = options.render_mode
        self.metadata = {**self.metadata, "render_fps": round(self._session.emulator.fps)}
        if no_reward:
            self.metadata["no_reward"] = no_reward
            warnings.warn(no_reward, stacklevel=2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and the emulator again if the env was closed.

        Args:
            seed: Seeds the draws of `start_seed`.
            options: `state`, which is a name, a file or a `Snapshot` to start from, and `start_seed`.

        Raises:
            ConfigError: If an option is unknown, or a state does not fit. The old episode then goes on.
        """
        return self._reset(seed, options, None)

    def step(self, action: Any) -> StepResult:
        """Hold the action's buttons for one frame."""
        return self.step_repeated(action, 1, False)

    def step_repeated(self, action: Any, times: int, max_pool: bool) -> StepResult:
        """What `frame_skip` would get from `times` steps, without converting the frames that it drops."""
        return self._session.step(self._controls.pads(action), times, max_pool, None)

    def render(self) -> Any:
        """The last frame in colour, if `render_mode` is set."""
        return self._session.screen() if self.render_mode else None

    def snapshot(self, picture: bool = True) -> Snapshot:
        """The console as it is now, for `reset(options={"state": snapshot})`.

        Args:
            picture: Whether it holds the screen, which is most of its size. Without one, the reset shows
                the frame that would follow with no button held. The steps after it are the same.
        """
        return self._session.snapshot(picture)

    @property
    def ram(self) -> NDArray[np.uint8]:
        """A copy of the console's 2 KiB of RAM."""
        return self._session.memory(with_cartridge=False)

    @property
    def cartridge_ram(self) -> NDArray[np.uint8]:
        """A copy of the cartridge's 8 KiB of RAM at $6000. It is empty if the emulator shows none."""
        return self._session.memory(with_cartridge=True)[RAM_BYTES:]

    def write_ram(self, address: int, byte: int) -> None:
        """Change a byte of the console's RAM or the cartridge's. The change itself earns no reward.

        Raises:
            ConfigError: If there is no RAM at the address.
            ValueError: If the byte is not from 0 to 255.
        """
        require_ram(self._session.emulator, [address])
        if byte not in range(256):
            raise ValueError(f"a byte is from 0 to 255, not {byte!r}")
        self._session.emulator.write(address, int(byte))

    def get_action_meanings(self) -> list[str]:
        """The buttons of each action, such as `right+a`; with `actions: buttons`, of each switch."""
        return list(self._controls.meanings)

    def get_keys_to_action(self) -> dict[tuple[int, ...], Any]:
        """For `gymnasium.utils.play`: the arrows, X for A, Z for B, Enter for Start and Tab for Select."""
        return self._controls.by_keys()

    def close(self) -> None:
        """Free the emulator. A later `reset` starts a new one."""
        session, self._open_session = self._open_session, None
        if session:
            session.emulator.close()

    @property
    def _session(self) -> Session:
        if self._open_session is None:
            raise ResetNeeded("the env is closed; call reset() first")
        return self._open_session

    def _reset(self, seed: int | None, options: dict[str, Any] | None, view: Any) -> tuple[Any, Any]:
        self._open_session = session = self._open_session or self._new_session()
        super().reset(seed=seed)
        return session.reset(options or {}, self.np_random, view)

    def _new_session(self) -> Session:
        if self.options.engine != "native" or not fits_kernels(self.game):
            return PlainSession(self.options, self.game, self._rom)
        from simdeck.envs.nes.native.session import NativeSession

        return NativeSession(self.options, self.game, self._rom)
