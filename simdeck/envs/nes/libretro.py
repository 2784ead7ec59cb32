"""The `libretro` engine: a small front end that gives each env its own copy of a core."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_char_p, c_int, c_void_p
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from simdeck.envs.nes import libretro_api as api
from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.emulator import HEIGHT, HIDDEN_ROWS, WIDTH, Frame
from simdeck.envs.nes.game import CARTRIDGE_RAM_BYTES, CARTRIDGE_RAM_START, RAM_BYTES
from simdeck.envs.nes.libretro_api import PixelFormat, Request
from simdeck.envs.nes.rom import TILE_BANK_BYTES, TRAINER_OFFSET, Rom
from simdeck.envs.nes.stable_retro import bundled_core
from simdeck.errors import ConfigError, SimulatorError
from simdeck.processes import scratch_folder

# Bytes in a pixel, and the conversion to RGB.
_FORMATS = {
    PixelFormat.XRGB1555: (2, cv2.COLOR_BGR5552RGB),
    PixelFormat.XRGB8888: (4, cv2.COLOR_BGRA2RGB),
    PixelFormat.RGB565: (2, cv2.COLOR_BGR5652RGB),
}
# Left alone, these cores crop the sides.
_SETTINGS = {b"fceumm_overscan": b"disabled", b"quicknes_use_overscan_h": b"enabled"}
# The bundled FCEUmm has one usual board for each of these. For a rarer mapper, the number implies the RAM.
_MAPPERS_OF_FIXED_RAM = (0, 1, 2, 3, 4, 7, 11, 66, 206)
_OTHER_CORES = "the option `core` takes another libretro core, such as Nestopia"


def _answers(pad: int) -> dict[int, int]:
    """What to tell a core that asks for a button by its id."""
    held = {id_: 1 for bit, id_ in enumerate(api.BUTTON_IDS) if pad >> bit & 1}
    return {**held, api.ALL_BUTTONS_ID: sum(1 << id_ for id_ in held)}


_PAD_ANSWERS = [_answers(pad) for pad in range(256)]


class _FrontEnd:
    """Answers a core's calls. It holds no reference to the emulator, so that one can be collected."""

    def __init__(self, folder: Path, is_pal: bool) -> None:
        self.held = (_PAD_ANSWERS[0], _PAD_ANSWERS[0])
        self.draw = True
        self.asked_whether_to_draw = False
        self.pixel_format = PixelFormat.XRGB1555
        self.frames = [bytearray(HEIGHT * WIDTH * 4) for _ in range(2)]
        """The rows of the last frame and of the one before, as the core lays them out."""
        self.lacks_mapper = False
        self.cartridge_ram_at: int | None = None
        self.error: BaseException | None = None
        self._folder = os.fsencode(folder)
        self._settings = {**_SETTINGS, b"fceumm_region": b"PAL" if is_pal else b"Auto"}
        if is_pal:
            self._settings[b"nestopia_favored_system"] = b"pal"
        self._log = api.LogCallback(self._read_log)
        self._handlers: dict[int, Callable[[int], bool]] = {
            Request.CAN_DUPE: lambda at: _answer(c_bool, at, True),
            Request.SYSTEM_DIRECTORY: lambda at: _answer(c_char_p, at, self._folder),
            Request.SET_PIXEL_FORMAT: self._set_pixel_format,
            Request.VARIABLE: self._give_setting,
            Request.LOG_INTERFACE: lambda at: _answer(c_void_p, at, ctypes.cast(self._log, c_void_p).value),
            Request.SET_MEMORY_MAPS: self._find_cartridge_ram,
            Request.AUDIO_VIDEO_ENABLE: self._say_whether_to_draw,
            Request.INPUT_BITMASKS: lambda at: True,
        }
        functions: dict[str, Callable[..., Any]] = {
            "environment": self._environment,
            "video_refresh": self._video_refresh,
            "audio_sample": lambda: None,
            "audio_sample_batch": lambda samples, count: count,
            "input_poll": lambda: None,
            "input_state": self._input_state,
        }
        self.callbacks = {name: api.CALLBACK_TYPES[name](function) for name, function in functions.items()}

    def keep_error(self, unraisable: Any) -> None:
        self.error = unraisable.exc_value

    def _read_log(self, level: int, template: bytes, argument: int | None) -> None:
        # FCEUmm loads a ROM whose mapper it lacks, shows a blank screen, and says why only in its log.
        if template == b"%s" and argument and api.CAN_READ_LOG_ARGUMENT:
            self.lacks_mapper |= b"is not supported at all" in ctypes.string_at(argument)

    def _environment(self, request: int, at: int) -> bool:
        return request in self._handlers and self._handlers[request](at)

    def _set_pixel_format(self, at: int) -> bool:
        wanted = c_int.from_address(at).value
        if wanted not in _FORMATS:
            return False
        self.pixel_format = PixelFormat(wanted)
        return True

    def _give_setting(self, at: int) -> bool:
        setting = api.Setting.from_address(at)
        setting.value = self._settings.get(setting.key)
        return setting.value is not None

    def _find_cartridge_ram(self, at: int) -> bool:
        memory = api.MemoryMap.from_address(at)
        blocks = {each.start: each for each in memory.blocks[: memory.count] if each.pointer and each.length}
        address, places = CARTRIDGE_RAM_START, set()
        while address < CARTRIDGE_RAM_START + CARTRIDGE_RAM_BYTES and (block := blocks.get(address)):
            places.add(block.pointer + block.offset - (address - CARTRIDGE_RAM_START))
            address += block.length
        if address >= CARTRIDGE_RAM_START + CARTRIDGE_RAM_BYTES and len(places) == 1:  # It is in one piece.
            self.cartridge_ram_at = places.pop()
        return True

    def _say_whether_to_draw(self, at: int | None) -> bool:
        self.asked_whether_to_draw = True
        # Sound stays on, because games time themselves by it.
        return not at or _answer(c_int, at, api.AUDIO_ON | api.VIDEO_ON * self.draw)

    def _input_state(self, port: int, device: int, index: int, id_: int) -> int:
        return self.held[port].get(id_, 0) if port < 2 and device == api.JOYPAD else 0

    def _video_refresh(self, at: int | None, width: int, height: int, pitch: int) -> None:
        self.frames.reverse()
        frame, before = self.frames
        if not at:  # The core repeats its last picture, or drew none.
            frame[:] = before
        elif width != WIDTH or height not in (HEIGHT, HEIGHT + 2 * HIDDEN_ROWS):
            self.error = ConfigError(f"the core draws {width} by {height} pixels, which is no NES screen")
        else:
            if len(frame) != HEIGHT * pitch:
                frame = self.frames[0] = bytearray(HEIGHT * pitch)
            top = at + (height - HEIGHT) // 2 * pitch
            memoryview(frame)[:] = _view(top, len(frame))


def _view(at: int, size: int) -> memoryview:
    return memoryview((ctypes.c_uint8 * size).from_address(at)).cast("B")


def _answer(kind: Any, at: int, value: object) -> bool:
    kind.from_address(at).value = value
    return True


class LibretroEmulator:
    """An `Emulator` that runs a libretro core."""

    def __init__(self, rom: Rom, core: Path | None) -> None:
        self._loaded = False
        if core is None and (reason := rom.beyond_plain_header):
            raise ConfigError(f"FCEUmm cannot load {rom.path}, which {reason}; {_OTHER_CORES}")
        library = core or bundled_core()
        with scratch_folder() as folder:
            self._library = api.load_private_copy(library, folder)
            self._front = _FrontEnd(folder, rom.is_pal)
            try:
                self._load_game(rom, library, folder)
                if core is None and rom.mapper in _MAPPERS_OF_FIXED_RAM:
                    self._require_declared_ram(rom)
            except BaseException:
                self.close()
                raise

    def _load_game(self, rom: Rom, core: Path, folder: Path) -> None:
        library, system, av = self._library, api.SystemInfo(), api.AvInfo()
        library.retro_get_system_info(system)
        self.name: str = system.name.decode(errors="replace")
        if b"nes" not in (system.extensions or b"").lower().split(b"|"):
            raise ConfigError(f"{core} is the core {self.name}, which does not play .nes files")
        for name, callback in self._front.callbacks.items():
            self._call(getattr(library, f"retro_set_{name}"), callback)
        self._call(library.retro_init)
        # Under a neutral name: cores take "(E)" or "(a)" anywhere in a path to mean a PAL console.
        file = folder / "game.nes"
        file.write_bytes(rom.image)
        self._game = api.GameInfo(os.fsencode(file), rom.image, len(rom.image), None)
        self._loaded = self._call(library.retro_load_game, self._game)
        if not self._loaded or self._front.lacks_mapper:
            raise ConfigError(
                f"{self.name} cannot load {rom.path}, which uses mapper {rom.mapper}; {_OTHER_CORES}"
            )
        for port in range(2):
            self._call(library.retro_set_controller_port_device, port, api.JOYPAD)
        self._call(library.retro_get_system_av_info, av)
        self.fps: float = av.fps
        ram_at = library.retro_get_memory_data(api.SYSTEM_RAM)
        if not ram_at or library.retro_get_memory_size(api.SYSTEM_RAM) < RAM_BYTES:
            raise ConfigError(f"{self.name} does not show the console's RAM")
        self._ram = _view(ram_at, RAM_BYTES)
        self._cartridge_ram = self._find_cartridge_ram(rom)
        self.ram: Sequence[int] = self._ram
        self.cartridge_ram: Sequence[int] = self._cartridge_ram

    def _require_declared_ram(self, rom: Rom) -> None:
        """The bundled FCEUmm reads no size of RAM from a header. Its state shows what it has made."""
        _, tag, rest = self.save().partition(b"WRAM")
        made = int.from_bytes(rest[:4], "little") if tag else 0
        if (rom.ram_bytes or 0) > made or rom.tile_ram_bytes > TILE_BANK_BYTES:
            raise ConfigError(
                f"FCEUmm cannot play {rom.path}, which has more RAM than it gives such a cartridge; "
                f"try env.engine=native, or else {_OTHER_CORES}"
            )

    def _find_cartridge_ram(self, rom: Rom) -> memoryview:
        at = self._front.cartridge_ram_at
        if not at and self._library.retro_get_memory_size(api.SAVE_RAM) >= CARTRIDGE_RAM_BYTES:
            at = self._library.retro_get_memory_data(api.SAVE_RAM)
        if not at:
            return memoryview(b"")
        ram = _view(at, CARTRIDGE_RAM_BYTES)
        if self.name == "FCEUmm":  # It leaves in there whatever the process last used that memory for.
            ram[:] = (bytes(TRAINER_OFFSET) + rom.trainer).ljust(CARTRIDGE_RAM_BYTES, b"\0")
        return ram

    @property
    def skips_drawing(self) -> bool:
        return self._front.asked_whether_to_draw

    def run(self, pads: Pads, draw: bool = True) -> None:
        self._front.held, self._front.draw = (_PAD_ANSWERS[pads[0]], _PAD_ANSWERS[pads[1]]), draw
        self._call(self._library.retro_run)

    def screen(self, age: int = 0) -> Frame:
        rows, (depth, conversion) = self._front.frames[age], _FORMATS[self._front.pixel_format]
        pixels = np.ndarray((HEIGHT, WIDTH, depth), np.uint8, rows, 0, (len(rows) // HEIGHT, depth, 1))
        return np.asarray(cv2.cvtColor(pixels, conversion))

    def write(self, address: int, byte: int) -> None:
        if address < RAM_BYTES:
            self._ram[address] = byte
        else:
            self._cartridge_ram[address - CARTRIDGE_RAM_START] = byte

    def save(self) -> bytes:
        state = ctypes.create_string_buffer(self._call(self._library.retro_serialize_size))
        if not self._call(self._library.retro_serialize, state, len(state)):
            raise SimulatorError(f"{self.name} could not save its state")
        return state.raw

    def load(self, state: bytes) -> bool:
        # FCEUmm reports success for anything of the right length.
        if self.name == "FCEUmm" and not state.startswith(b"FCS"):
            return False
        return bool(self._call(self._library.retro_unserialize, state, len(state)))

    def close(self) -> None:
        if not hasattr(self, "_library"):
            return
        if self._loaded:
            self._library.retro_unload_game()
            self._library.retro_deinit()
        api.unload(self._library)
        # A later use must raise, not touch the unmapped library.
        del self._library
        self.ram = self._ram = self.cartridge_ram = self._cartridge_ram = memoryview(b"")
        vars(self._front).clear()  # Its callbacks refer back to it.

    __del__ = close

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        # Ctrl-C nearly always lands in a callback, where ctypes would print the exception and drop it.
        front = self._front
        if threading.current_thread() is threading.main_thread():
            usual_hook = sys.unraisablehook
            try:
                sys.unraisablehook = front.keep_error
                result = function(*arguments)
            finally:
                sys.unraisablehook = usual_hook
        else:
            result = function(*arguments)
        if front.error is not None:
            error, front.error = front.error, None
            raise error
        return result
