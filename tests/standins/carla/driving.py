"""A stand-in server, and short ways to use it through the official client."""

import sys
from contextlib import contextmanager
from queue import SimpleQueue

import carla
import numpy as np

from simdeck.processes import LOOPBACK, Child, accepts_connections, free_ports

COMMAND = [sys.executable, "-m", "simdeck.standins.carla"]
TIMEOUT_S = 120.0
STEP_S = 0.05
CAR, BIKE, WALKER = "vehicle.tesla.model3", "vehicle.bh.crossbike", "walker.pedestrian.0001"
LANE_Y = 1.75  # Of the lane of DemoTown's middle street that heads along x.


@contextmanager
def running(*flags):
    port = free_ports(2)[0]
    with Child([*COMMAND, f"-carla-rpc-port={port}", *flags], name="the stand-in") as child:
        child.wait_until(lambda: accepts_connections(LOOPBACK, port), TIMEOUT_S, "open its port")
        yield child, port


def connect(port):
    client = carla.Client(LOOPBACK, port, worker_threads=1)
    client.set_timeout(TIMEOUT_S)
    return client


def at(x=0.0, y=0.0, z=0.0, **rotation):
    return carla.Transform(carla.Location(x, y, z), carla.Rotation(**rotation))


def in_gear(*pedals, **more):
    return carla.VehicleControl(*pedals, manual_gear_shift=True, gear=1, **more)


class Stage:
    """A fresh synchronous episode."""

    def __init__(self, client, town="DemoTown", step_s=STEP_S):
        client.get_world().apply_settings(carla.WorldSettings(True, False, step_s))
        self.client, self.world = client, client.load_world(town, reset_settings=False)
        self.map = self.world.get_map()
        self._library = self.world.get_blueprint_library()
        self._sensors = []

    def blueprint(self, name, **attributes):
        blueprint = self._library.find(name)
        for key, value in attributes.items():
            blueprint.set_attribute(key, str(value))
        return blueprint

    def spawn(self, name, x, y=LANE_Y, z=None, yaw=0.0, **attributes):
        """By default so low that it lands in the next tick."""
        z = (0.94 if name == WALKER else 0.01) if z is None else z
        return self.world.spawn_actor(self.blueprint(name, **attributes), at(x, y, z, yaw=yaw))

    def listen(self, name, transform, parent=None, mount=carla.AttachmentType.Rigid, **attributes):
        sensor = self.world.spawn_actor(self.blueprint(name, **attributes), transform, parent, mount)
        received = SimpleQueue()
        sensor.listen(received.put)
        self._sensors.append(sensor)
        return received

    def camera(self, kind, transform, parent=None, size=84, **attributes):
        attributes = {"image_size_x": size, "image_size_y": size, **attributes}
        return self.listen(f"sensor.camera.{kind}", transform, parent, **attributes)

    def tick(self, times=1):
        return [self.world.tick() for _ in range(times)][-1]

    def pictures(self, *cameras):
        """Each camera's RGB array of the next frame."""
        frame = self.tick()
        return [rgb(image_of(camera, frame)) for camera in cameras]

    def light_at(self, x, y):
        lights = self.world.get_actors().filter("traffic.traffic_light")
        return min(lights, key=lambda light: light.get_location().distance(carla.Location(x, y)))

    def clear(self):
        # The client can abort if a sensor stops while it is receiving, so let all that was sent arrive.
        if self._sensors:
            settings = self.world.get_settings()
            settings.no_rendering_mode = True
            self.world.apply_settings(settings)
            self.tick(3)
        while self._sensors:
            sensor = self._sensors.pop()
            sensor.stop()
            sensor.destroy()
        for kind in ("vehicle.*", "walker.*"):
            self.client.apply_batch_sync(
                [carla.command.DestroyActor(each) for each in self.world.get_actors().filter(kind)]
            )
        settings = self.world.get_settings()
        settings.no_rendering_mode = False
        self.world.apply_settings(settings)


def image_of(camera, frame):
    while (image := camera.get(timeout=TIMEOUT_S)).frame != frame:
        pass
    return image


def rgb(image):
    return np.frombuffer(image.raw_data, np.uint8).reshape(image.height, image.width, 4)[..., 2::-1].copy()


def metres(depth_image):
    return depth_image @ np.array([1, 256, 65536]) / (2**24 - 1) * 1000
