"""What a `ClientSensor` is given: one actor's surroundings at one step, on CARLA's axes."""

from typing import TYPE_CHECKING, Any, NamedTuple

from simdeck.driving.road_users import ABSENT, WALKER
from simdeck.driving.task.progress import SIGNALS

if TYPE_CHECKING:
    from simdeck.envs.carla.world.episodes import Episodes


class SeenUser(NamedTuple):
    """A vehicle or a pedestrian. A point is x + iy, and a heading is one of length 1."""

    point: complex
    heading: complex
    z: float
    speed_m_s: float
    half_length_m: float
    half_width_m: float
    is_walker: bool


class Scene:
    """An actor as `ego`, the `others`, the points of its `route`, its place on it, and the next light."""

    def __init__(self, episodes: "Episodes", world: int, row: int) -> None:
        worlds, route = episodes.worlds, episodes.route(world, row)
        users, driver = worlds.users[world], worlds.drivers[world, row]
        self.time_s, self.ego = worlds.clocks["time_s"].item(world), _seen(users[row])
        self.others = [_seen(each) for at, each in enumerate(users) if at != row and each["kind"] != ABSENT]
        self.route = route["x"] - 1j * route["y"]
        self.along_m, self.offset_m = float(driver["along_m"]), float(driver["offset_m"])
        self.throttle, self.steer = float(driver["throttle"]), float(driver["steer"])
        self.yaw_rate_rad_s = float(driver["yaw_rate_rad_s"])
        self.light, self.stop_line_m = SIGNALS[driver["signal"]], float(driver["stop_line_m"])

    def near(self, point: complex, radius_m: float) -> list[SeenUser]:
        """The road users within a distance of a point."""
        return [user for user in (self.ego, *self.others) if abs(user.point - point) < radius_m]


def _seen(user: Any) -> SeenUser:
    point, heading = (complex(user[name]).conjugate() for name in ("position", "direction"))
    z, speed_m_s, *half_sizes_m = (float(user[name]) for name in SeenUser._fields[2:-1])
    return SeenUser(point, heading, z, speed_m_s, half_sizes_m[0], half_sizes_m[1], user["kind"] == WALKER)
