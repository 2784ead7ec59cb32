"""Steps per second of the CARLA stand-in, and their ratio to another server's.

A step is a bare loop of the official client: one batch of controls, one tick, and the wait for every
image. Cars start at spawn points and drive slowly; each round puts them back. Both servers run at once,
take turns, and get the same OpenDRIVE file, cars and RGB cameras. The CPU figures count the server's
process alone, and so hold on a busy machine too. Town01 and the hilly Town03 need the test data.
With three cars and no camera a step is nearly all the client and the sockets, so any two servers come close.

SIMDECK_CARLA_PEER is the path of the other server: a Python script that takes `-carla-rpc-port=N` and
`-maps=FOLDER`, and starts in that folder's Town01.xodr. Without it, only the stand-in is measured.
"""

import gzip
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import carla
import psutil

from benchmarks.timing import Figure, interleave
from simdeck.processes import LOOPBACK, Child, accepts_connections, free_ports

STEPS, ROUNDS, TIMEOUT_S = 40, 31, 120.0
# Cars, how many of them have a camera, and the side of its images.
SCENES = ((3, 0, 0), (3, 3, 84), (3, 3, 168), (30, 0, 0), (30, 10, 84))


class Server(NamedTuple):
    client: carla.Client
    process: psutil.Process

    def cpu_s(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def start(command: list[str]) -> Iterator[Server]:
    port = free_ports(2)[0]
    with Child([sys.executable, *command, f"-carla-rpc-port={port}"], name="the server") as child:
        child.wait_until(lambda: accepts_connections(LOOPBACK, port), TIMEOUT_S, "open its port")
        client = carla.Client(LOOPBACK, port)
        client.set_timeout(TIMEOUT_S)
        client.get_world().apply_settings(carla.WorldSettings(True, False, 0.05))
        yield Server(client, psutil.Process(child.pid))


class Scene:
    def __init__(self, client: carla.Client, starts: list, cameras: int, size: int) -> None:
        self.client, self.world, self.starts = client, client.get_world(), starts
        library = self.world.get_blueprint_library()
        self.cars = [self.world.spawn_actor(library.find("vehicle.tesla.model3"), each) for each in starts]
        lens, mount = library.find("sensor.camera.rgb"), carla.Transform(carla.Location(1.8, 0, 1.7))
        lens.set_attribute("image_size_x", str(size))
        lens.set_attribute("image_size_y", str(size))
        self.cameras = [self.world.spawn_actor(lens, mount, car) for car in self.cars[:cameras]]
        self.frames: SimpleQueue[int] = SimpleQueue()
        for camera in self.cameras:
            camera.listen(lambda image: self.frames.put(image.frame))
        for car in self.cars:
            car.set_target_velocity(carla.Vector3D(0.01, 0.01, 0))  # Which takes it out of neutral.
        time.sleep(0.5)  # `listen` returns before the stream is connected.

    def drive(self) -> None:
        places = zip(self.cars, self.starts, strict=True)
        self.client.apply_batch_sync([carla.command.ApplyTransform(car, place) for car, place in places])
        for step in range(STEPS):
            control = (
                carla.VehicleControl(throttle=0.6) if step < 0.7 * STEPS else carla.VehicleControl(brake=1)
            )
            self.client.apply_batch_sync(
                [carla.command.ApplyVehicleControl(car, control) for car in self.cars]
            )
            frame = self.world.tick()
            for _ in self.cameras:
                while self.frames.get(timeout=TIMEOUT_S) != frame:
                    pass

    def close(self) -> None:
        for camera in self.cameras:
            camera.stop()
        for actor in (*self.cameras, *self.cars):
            actor.destroy()


def compare(servers: dict[str, Server], town: str) -> Iterator[Figure]:
    for each in servers.values():
        each.client.load_world(town, reset_settings=False)
    points = servers["ours"].client.get_world().get_map().get_spawn_points()
    for cars, cameras, size in SCENES:
        starts = points[:: len(points) // cars][:cars]
        scenes = {name: Scene(each.client, starts, cameras, size) for name, each in servers.items()}
        for scene in scenes.values():
            scene.drive()
        rounds = ROUNDS if cameras else 3 * ROUNDS  # The system counts CPU time in hundredths of a second.
        before = {name: each.cpu_s() for name, each in servers.items()}
        seconds = interleave({name: scene.drive for name, scene in scenes.items()}, rounds)
        cpu_s = {name: each.cpu_s() - before[name] for name, each in servers.items()}
        for scene in scenes.values():
            scene.close()
        label = f"{town}, {cars} cars, " + (f"{cameras} cameras of {size} px" if cameras else "no camera")
        yield Figure(f"{label}: stand-in", STEPS / seconds["ours"], "steps/s")
        if "peer" in servers:
            yield Figure(f"{label}: speed over the peer's", seconds["peer"] / seconds["ours"], at_least=1)
            yield Figure(f"{label}: the peer's CPU over ours", cpu_s["peer"] / cpu_s["ours"])


def measure() -> Iterator[Figure]:
    data = Path(os.environ.get("SIMDECK_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
    with ExitStack() as stack:
        maps = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        began = time.perf_counter()
        servers = {"ours": stack.enter_context(start(["-m", "simdeck.standins.carla", f"--maps-dir={maps}"]))}
        yield Figure("start of the stand-in, until a client has its world", time.perf_counter() - began, "s")
        towns = {"DemoTown": servers["ours"].client.get_world().get_map().to_opendrive().encode()}
        for packed in sorted(data.glob("carla/towns/Town0[13].xodr.gz")):
            towns[packed.name.partition(".")[0]] = gzip.decompress(packed.read_bytes())
        for town, opendrive in {"Town01": towns["DemoTown"], **towns}.items():
            (maps / f"{town}.xodr").write_bytes(opendrive)
        if peer := os.environ.get("SIMDECK_CARLA_PEER"):
            servers["peer"] = stack.enter_context(start([peer, f"-maps={maps}"]))
        for town in towns:
            yield from compare(servers, town)
