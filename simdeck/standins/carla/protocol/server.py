"""The RPC port, which speaks msgpack-RPC, and the start of the server. All runs in one thread."""

import gc
import logging
import sys
from pathlib import Path
from typing import NoReturn

import msgpack
import numpy as np

from simdeck.processes import LOOPBACK
from simdeck.standins.carla.geometry import Pose
from simdeck.standins.carla.protocol.calls import Calls, answer
from simdeck.standins.carla.protocol.network import Connection, Network
from simdeck.standins.carla.protocol.streams import Streams, Subscription
from simdeck.standins.carla.rendering.camera import Camera
from simdeck.standins.carla.rendering.lidar import Lidar
from simdeck.standins.carla.rendering.weather import Weather
from simdeck.standins.carla.simulation.actors import Description
from simdeck.standins.carla.simulation.blueprints import BLUEPRINTS, CAMERAS, LIDAR
from simdeck.standins.carla.simulation.simulator import Graphics, Simulator
from simdeck.standins.carla.towns.ground import surface
from simdeck.standins.carla.towns.town import Town, TownLibrary

_REPLY = 1
_log = logging.getLogger(__name__)


class RpcHandler:
    """Answers one client's requests."""

    def __init__(self, simulator: Simulator, connection: Connection) -> None:
        self._simulator, self._calls, self._connection = simulator, Calls(simulator), connection
        self._requests, self._packer = msgpack.Unpacker(), msgpack.Packer()

    def received(self, data: bytes) -> None:
        self._requests.feed(data)
        for _, request_id, name, (_, *arguments) in self._requests:
            result = answer(self._calls, name, arguments)
            self._connection.write(self._packer.pack([_REPLY, request_id, None, result]))
            # After the reply, so that the client reads the snapshot while the cameras draw.
            self._simulator.send_images()

    def closed(self) -> None:
        """As in CARLA, a client's actors outlive it."""


def _load_kernels(town: Town) -> None:
    """Compiling takes seconds the first time, which no call's timeout should have to cover."""
    surface(np.zeros((0, 3, 3)), np.zeros(0, np.int64), 0.0, 0.0, 0.0, 0.0)
    lens = {"image_size_x": "1", "image_size_y": "1", "fov": "90", "sensor_tick": "0"}
    for name in CAMERAS:
        description = Description(BLUEPRINTS[name], {key: (0, value) for key, value in lens.items()})
        Camera(0, description, Pose()).capture(Pose(), [town.scenery], 0.0, Weather().lighting())
    scanner = {each.name: (0, each.values[0]) for each in BLUEPRINTS[LIDAR].attributes}
    Lidar(0, Description(BLUEPRINTS[LIDAR], scanner), Pose()).scan(Pose(), [town.scenery], 0.0, 0.001)


def serve(port: int, streaming_port: int, maps_dir: Path | None, graphics: Graphics) -> NoReturn:
    streams = Streams(streaming_port)
    simulator = Simulator(TownLibrary(maps_dir), streams, graphics)
    _load_kernels(simulator.world.town)
    gc.freeze()  # Or each full collection walks through all of numba.
    network = Network()
    try:
        # The RPC port opens last: a launcher takes it as the sign that the server is ready.
        network.listen(streaming_port, lambda connection: Subscription(streams, connection))
        network.listen(port, lambda connection: RpcHandler(simulator, connection))
    except OSError as error:
        sys.exit(f"the CARLA stand-in cannot listen: {error}")
    _log.info("The CARLA stand-in listens on %s:%d, and streams on port %d.", LOOPBACK, port, streaming_port)
    while True:
        network.serve(simulator.run_freely())
