"""`Features.transform_obs`, from wire bytes to padded layers and entity arrays.

The frames are both players' at loops 10,000, 12,000 and 14,000 of a recorded Terran game (239 to 323 units,
750 kB each). The baseline is protobuf's bare `FromString` of one frame, also where we decode two. Times are
medians of CPU time over interleaved rounds.

pysc2 4.0 parses the frame and makes its raw units, with no feature layers; that runs in `.venvs/pysc2`.
For growth, a frame's own units are repeated under new tags. Time that grows linearly gives ratios near 1.
"""

import gzip
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from unittest import mock

from s2clientprotocol import sc2api_pb2 as pb

from benchmarks.timing import Figure, interleave
from simdeck.envs.sc2 import Features

ROOT = Path(__file__).parents[2]
GAME = Path(os.environ.get("SIMDECK_TEST_DATA", ROOT.parent / "shared" / "data"), "sc2", "games", "tvt")
LOOPS = (10_000, 12_000, 14_000)


def _read(name: str) -> bytes:
    return gzip.decompress((GAME / f"{name}.pb.gz").read_bytes())


def _game() -> tuple[Features, list[tuple[bytes, bytes]]]:
    pairs = [
        (_read(f"p{own}_{loop}.obs"), _read(f"p{3 - own}_{loop}.obs")) for loop in LOOPS for own in (1, 2)
    ]
    return Features(_read("game_info"), pairs[0][0], {"feature": {"unknown_ids": "zero"}}), pairs


def _seconds(calls: dict[str, Callable[..., object]], inputs: list, rounds: int) -> dict[str, float]:
    """For one input. Each result is dropped before the next is made, as in an env."""

    def over_inputs(call: Callable[..., object]) -> Callable[[], None]:
        def run() -> None:
            for each in inputs:
                call(*each)

        return run

    medians = interleave({name: over_inputs(call) for name, call in calls.items()}, rounds, time.process_time)
    return {name: seconds / len(inputs) for name, seconds in medians.items()}


def _with_units(frame: bytes, count: int) -> bytes:
    observation = pb.ResponseObservation.FromString(frame)
    units = observation.observation.raw_data.units
    own = [
        unit
        for unit in pb.ResponseObservation.FromString(frame).observation.raw_data.units
        if unit.alliance == 1
    ]
    del units[:]
    for tag, unit in enumerate(islice(cycle(own), count), start=2**32):
        units.append(unit)
        units[-1].tag = tag
    return observation.SerializeToString()


def _growth(features: Features, frame: bytes) -> Iterator[Figure]:
    frames = {count: _with_units(frame, count) for count in (0, 256, 512, 2048, 8192)}
    calls = {
        str(count): lambda data=data: features.transform_obs(data, True) for count, data in frames.items()
    }
    seconds = _seconds(calls, [()] * 5, rounds=200)
    per_unit = {count: (seconds[str(count)] - seconds["0"]) / count for count in frames if count}
    yield Figure("time for each unit, at 256 units", per_unit[256] * 1e9, "ns")
    for count in (512, 2048, 8192):
        yield Figure(
            f"time for each unit at {count} units / at 256", per_unit[count] / per_unit[256], at_most=1.5
        )


def _against_pysc2() -> dict[str, float]:
    with mock.patch("random.shuffle"):  # pysc2 shuffles its palettes in a way that Python 3.11 dropped.
        from pysc2.lib import actions, point
        from pysc2.lib import features as peer
    features, pairs = _game()
    size = point.Point.build(features.map_size)
    raw = peer.AgentInterfaceFormat(
        use_raw_units=True, raw_resolution=size, action_space=actions.ActionSpace.RAW
    )
    theirs = peer.Features(raw, map_size=size, requested_races=features.requested_races)
    calls = {
        "pysc2": lambda own, _: theirs.transform_obs(pb.ResponseObservation.FromString(own)),
        "simdeck": lambda own, _: features.transform_obs(own, True),
    }
    return _seconds(calls, pairs, rounds=30)


def measure() -> Iterator[Figure]:
    if not GAME.is_dir():
        sys.exit(f"no recorded game in {GAME}; set SIMDECK_TEST_DATA")
    features, pairs = _game()
    calls = {
        "parse": lambda own, _: pb.ResponseObservation.FromString(own),
        "alone": lambda own, _: features.transform_obs(own, True),
        "opponent": lambda own, other: features.transform_obs(own, True, other),
    }
    seconds = _seconds(calls, pairs, rounds=500)
    yield Figure("protobuf's bare parse", seconds["parse"] * 1e6, "us")
    yield Figure("transform_obs", seconds["alone"] * 1e6, "us")
    yield Figure("transform_obs / bare parse", seconds["alone"] / seconds["parse"], at_most=2)
    yield Figure(
        "transform_obs with an opponent / bare parse", seconds["opponent"] / seconds["parse"], at_most=3.5
    )
    yield from _growth(features, pairs[-1][0])

    python = ROOT / ".venvs" / "pysc2" / "bin" / "python"
    if not python.exists():
        sys.exit("the comparison with pysc2 needs its environment; run `.ci/environment pysc2`")
    peer = json.loads(subprocess.check_output([python, "-m", __name__], cwd=ROOT, timeout=600))
    yield Figure("pysc2's parse and raw transform", peer["pysc2"] * 1e6, "us")
    yield Figure("pysc2's parse and raw transform / transform_obs", peer["pysc2"] / peer["simdeck"])


if __name__ == "__main__":
    print(json.dumps(_against_pysc2()))
