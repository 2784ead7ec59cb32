"""The points of the logged path that the observation has, on both engines."""

from simdeck.core.entries import Entry
from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.polyline import Point, point_at
from simdeck.envs.metadrive.continuous.native.observation import write_bearing
from simdeck.kernels import Array, Table, kernel

CHECKPOINTS = 9
_SPACING_M, _SCALE_M = 2.0, 30.0
_ENTRIES = (
    *(
        entry
        for n in range(CHECKPOINTS)
        for entry in (
            Entry(f"path{n}_ahead", 0.55 + n / 30, 0.1),
            Entry(f"path{n}_left", 0.5, 0.02 + n / 150),
        )
    ),
    *(Entry("path_offset", 0.5, 0.12), Entry("path_heading", 0.5, 0.025), Entry("unused0"), Entry("unused1")),
)


def path_entries(with_sides: bool) -> tuple[Entry, ...]:
    """What the observation has of the path. Without its sides, each checkpoint's first number comes twice."""
    entries = list(_ENTRIES)
    if not with_sides:
        entries[1 : 2 * CHECKPOINTS : 2] = [
            each._replace(name=f"{each.name}_again") for each in entries[: 2 * CHECKPOINTS : 2]
        ]
    return tuple(entries)


@kernel
def write_checkpoints(body: Body, route: Table[Point], along_m: float, with_sides: bool, out: Array) -> int:
    """Write two numbers for each checkpoint, and return their count."""
    length_m = route[len(route) - 1].along_m
    first, last = max(int(along_m / _SPACING_M) + 1, 0) + 1, int(length_m / _SPACING_M)
    for number in range(CHECKPOINTS):
        point = point_at(route, (first + number) * _SPACING_M if first + number < last else length_m)
        write_bearing(body, point, _SCALE_M, out, 2 * number)
        if not with_sides:
            out[2 * number + 1] = out[2 * number]
    return 2 * CHECKPOINTS
