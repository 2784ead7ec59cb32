"""What `simdeck doctor` can know about CARLA before a launch."""

import os
import sys
from collections.abc import Iterator
from ctypes.util import find_library
from importlib import metadata
from pathlib import Path

RELEASE = "0.9.16"


def findings() -> Iterator[str]:
    """A line for each fault. The server is looked at only if `CARLA_SERVER` names one."""
    for client in metadata.distributions(name="carla"):
        if client.version != RELEASE:
            yield f"The carla client is {client.version}, and simdeck needs {RELEASE}."
    if not (binary := os.environ.get("CARLA_SERVER")):
        return
    path = Path(binary).expanduser()
    if not path.is_file() or not os.access(path, os.X_OK):
        yield f"CARLA_SERVER is {path}, which is not an executable file. It should be CarlaUE4.sh."
    if path.stem == "CarlaUnreal":
        yield f"CARLA_SERVER is the start script of CARLA 0.10, and simdeck needs {RELEASE}."
    shipped = {wheel.name.split("-")[1] for wheel in path.parent.glob("PythonAPI/carla/dist/carla-*")}
    if shipped and RELEASE not in shipped:
        yield f"The CARLA in {path.parent} is {min(shipped)}, and simdeck needs {RELEASE}."
    if sys.platform == "linux":
        if os.geteuid() == 0:
            yield "Unreal refuses to run as root. Launch CARLA as another user."
        if find_library("vulkan") is None:
            yield (
                "There is no libvulkan, without which CARLA exits silently. Install it, or use no camera "
                "and set server.args to [-nullrhi]."
            )
