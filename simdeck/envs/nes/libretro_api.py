"""The part of libretro.h that an NES core needs, and a private copy of a core's library."""

import _ctypes
import ctypes
import platform
import shutil
import sys
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p
from enum import IntEnum
from pathlib import Path

from simdeck.errors import ConfigError

MAX_CORE_BYTES = 256 << 20
JOYPAD = 1
SAVE_RAM, SYSTEM_RAM = 0, 2
# The ids of a, b, select, start, up, down, left and right, and the id that asks for all at once.
BUTTON_IDS = (8, 0, 2, 3, 4, 5, 6, 7)
ALL_BUTTONS_ID = 256
VIDEO_ON, AUDIO_ON = 1, 2
_EXPERIMENTAL = 0x10000


class Request(IntEnum):
    """What a core may ask its front end."""

    CAN_DUPE = 3
    SYSTEM_DIRECTORY = 9
    SET_PIXEL_FORMAT = 10
    VARIABLE = 15
    LOG_INTERFACE = 27
    SET_MEMORY_MAPS = 36 | _EXPERIMENTAL
    AUDIO_VIDEO_ENABLE = 47 | _EXPERIMENTAL
    INPUT_BITMASKS = 51 | _EXPERIMENTAL


class PixelFormat(IntEnum):
    """How a core lays out a pixel."""

    XRGB1555 = 0
    XRGB8888 = 1
    RGB565 = 2


class GameInfo(ctypes.Structure):
    """`retro_game_info`: the ROM that a core is to load."""

    _fields_ = (("path", c_char_p), ("data", c_char_p), ("size", c_size_t), ("meta", c_char_p))


class SystemInfo(ctypes.Structure):
    """`retro_system_info`: a core's name, and the files that it plays."""

    _fields_ = (
        ("name", c_char_p),
        ("version", c_char_p),
        ("extensions", c_char_p),
        ("needs_path", c_bool),
        ("blocks_extraction", c_bool),
    )


class AvInfo(ctypes.Structure):
    """`retro_system_av_info`: the picture's size and the frame rate."""

    _fields_ = (
        ("sizes", c_uint * 4),
        ("aspect_ratio", ctypes.c_float),
        ("fps", c_double),
        ("sample_rate", c_double),
    )


class Setting(ctypes.Structure):
    """`retro_variable`: a core's setting, whose value the front end fills in."""

    _fields_ = (("key", c_char_p), ("value", c_char_p))


class MemoryBlock(ctypes.Structure):
    """`retro_memory_descriptor`: where the core keeps a range of the console's addresses."""

    _fields_ = (
        ("flags", ctypes.c_uint64),
        ("pointer", c_void_p),
        *((name, c_size_t) for name in ("offset", "start", "select", "disconnect", "length")),
        ("address_space", c_char_p),
    )


class MemoryMap(ctypes.Structure):
    """`retro_memory_map`: the regions of memory that a core shows."""

    _fields_ = (("blocks", POINTER(MemoryBlock)), ("count", c_uint))


# The log function takes a level, a format and variadic arguments, of which the first is declared here.
# Apple's arm64 alone does not pass that one as it would a fixed argument.
LogCallback = CFUNCTYPE(None, c_int, c_char_p, c_void_p)
CAN_READ_LOG_ARGUMENT = (sys.platform, platform.machine()) != ("darwin", "arm64")

# By the name of the `retro_set_` function that takes each.
CALLBACK_TYPES = {
    "environment": CFUNCTYPE(c_bool, c_uint, c_void_p),
    "video_refresh": CFUNCTYPE(None, c_void_p, c_uint, c_uint, c_size_t),
    "audio_sample": CFUNCTYPE(None),
    "audio_sample_batch": CFUNCTYPE(c_size_t, c_void_p, c_size_t),
    "input_poll": CFUNCTYPE(None),
    "input_state": CFUNCTYPE(ctypes.c_int16, c_uint, c_uint, c_uint, c_uint),
}

_SIGNATURES = {
    "init": (None,),
    "deinit": (None,),
    "run": (None,),
    "get_system_info": (None, POINTER(SystemInfo)),
    "get_system_av_info": (None, POINTER(AvInfo)),
    "load_game": (c_bool, POINTER(GameInfo)),
    "unload_game": (None,),
    "set_controller_port_device": (None, c_uint, c_uint),
    "get_memory_data": (c_void_p, c_uint),
    "get_memory_size": (c_size_t, c_uint),
    "serialize_size": (c_size_t,),
    "serialize": (c_bool, c_char_p, c_size_t),
    "unserialize": (c_bool, c_char_p, c_size_t),
    **{f"set_{name}": (None, callback) for name, callback in CALLBACK_TYPES.items()},
}


def load_private_copy(core: Path, folder: Path) -> ctypes.CDLL:
    """Load a copy of the core, since a core keeps its console in globals that loads of one file share."""
    try:
        if core.stat().st_size > MAX_CORE_BYTES:
            raise ConfigError(f"{core} is larger than {MAX_CORE_BYTES >> 20} MiB, the limit for a core")
        library = ctypes.CDLL(str(shutil.copyfile(core, folder / core.name)))
    except OSError as error:
        reason = error.strerror or str(error).removeprefix(f"{folder / core.name}: ")
        raise ConfigError(f"cannot load the libretro core {core}: {reason}") from None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"retro_{name}", None)
        if function is None:
            unload(library)
            raise ConfigError(f"{core} is not a libretro core: it has no retro_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def unload(library: ctypes.CDLL) -> None:
    _ctypes.dlclose(library._handle)
