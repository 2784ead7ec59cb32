"""The RPC port, which speaks msgpack-RPC, and the start of the server. All runs in one thread."""

import asyncio
import gc
import logging
from pathlib import Path
from typing import cast

import msgpack
import numpy as np

from simdeck.processes import LOOPBACK
from simdeck.standins.carla.actors import Description
from simdeck.standins.carla.blueprints import BLUEPRINTS, CAMERAS
from simdeck.standins.carla.calls import Calls, answer
from simdeck.standins.carla.camera import Camera
from simdeck.standins.carla.geometry import Pose
from simdeck.standins.carla.ground import surface
from simdeck.standins.carla.simulator import Simulator
from simdeck.standins.carla.streams import Streams, Subscription
from simdeck.standins.carla.town import Atlas, Town
from simdeck.standins.carla.weather import Weather

_REPLY = 1
_log = logging.getLogger(__name__)


class Conversation(asyncio.Protocol):
    """One client's requests. Anything but a request raises, upon which asyncio logs it and hangs up."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._calls = simulator, Calls(simulator)
        self._requests, self._packer = msgpack.Unpacker(), msgpack.Packer()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._requests.feed(data)
        for _, request_id, name, (_, *arguments) in self._requests:
            reply = self._packer.pack([_REPLY, request_id, None, answer(self._calls, name, arguments)])
            if not self._transport.is_closing():
                self._transport.write(reply)
            # After the reply, so that the client reads the snapshot while the cameras draw.
            self._simulator.world.send_images()


def _load_kernels(town: Town) -> None:
    """Compiling takes seconds the first time, which no call's timeout should have to cover."""
    surface(np.zeros((0, 3, 3)), np.zeros(0, np.int64), 0.0, 0.0, 0.0, 0.0)
    lens = {"image_size_x": "1", "image_size_y": "1", "fov": "90", "sensor_tick": "0"}
    for name in CAMERAS:
        description = Description(BLUEPRINTS[name], {key: (0, value) for key, value in lens.items()})
        Camera(0, description, Pose()).capture(Pose(), [town.scenery], 0.0, Weather().lighting())


async def serve(port: int, streaming_port: int, maps_dir: Path | None) -> None:
    streams = Streams(streaming_port)
    simulator = Simulator(Atlas(maps_dir), streams)
    _load_kernels(simulator.world.town)
    gc.freeze()  # Or each full collection walks through all of numba.
    loop = asyncio.get_running_loop()
    # The RPC port opens last: a launcher takes it as the sign that the server is ready.
    await loop.create_server(lambda: Subscription(streams), LOOPBACK, streaming_port)
    await loop.create_server(lambda: Conversation(simulator), LOOPBACK, port)
    _log.info("The CARLA stand-in listens on %s:%d, and streams on port %d.", LOOPBACK, port, streaming_port)
    await simulator.run_freely()
