"""`python -m benchmarks.agreement.metadrive_maps [FIRST_SEED [COUNT]]`: native maps against MetaDrive's own.

Each seed gives the `metadrive` env's default map of three blocks. The first tenth also give a varied one,
which has 1-6 blocks, 1-6 lanes of any width and accidents, and on odd seeds md_macro's ramps. MetaDrive
generates its maps without their physics bodies, which takes half of the usual time.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from benchmarks.timing import Figure
from simdeck.envs.metadrive.engines.guard import release_engine, start_engine
from simdeck.envs.metadrive.maps.generate import generate_network
from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.seeding import MapSpec, draw_lanes
from simdeck.errors import ConfigError

TOLERANCE = 1e-6  # In metres and in radians.


def default_spec(seed: int) -> MapSpec:
    return MapSpec(seed, 3, 3, 3.5, 50.0, 0.0)


def varied_spec(seed: int) -> MapSpec:
    width_m, lane_num = draw_lanes(seed, None, None, range(1, 7))
    return MapSpec(seed, 1 + seed // 2 % 6, lane_num, width_m, 70.0, 0.7, mend_ramps=bool(seed % 2))


@contextmanager
def real_generator() -> Iterator[Callable[[MapSpec], Network]]:
    engine = start_engine(real_generator, {}).engine
    from simdeck.envs.metadrive.maps import from_metadrive

    try:
        yield partial(from_metadrive.generate_network, engine)
    finally:
        release_engine()


def differences(ours: Network, theirs: Network) -> list[str]:
    """The names of the parts in which two maps differ."""
    if ours.node_names.tolist() != theirs.node_names.tolist() or len(ours.lanes) != len(theirs.lanes):
        return ["blocks"]
    mine, others = parts(ours), parts(theirs)
    return [name for name in mine if not close(mine[name], others[name])]


def parts(network: Network) -> dict:
    # Cosine and sine stand for the heading, which may be a whole turn apart.
    lane_fields = [name for name in network.lanes.dtype.names if name != "heading"]
    return {
        **{f"lane {name}": network.lanes[name] for name in lane_fields},
        **{f"road {name}": network.roads[name] for name in network.roads.dtype.names},
        "slots for traffic": network.lanes["length_m"] // 10,
        "route": network.route,
        "entrances": network.entrance_lanes,
        "roads of blocks": repr([block[:-1] for block in network.blocks]),
        "distances of blocks": [block.distance_m for block in network.blocks],
        "obstacles": repr([obstacle[:2] for obstacle in network.obstacles]),
        "poses of obstacles": [(x, y, np.exp(1j * heading)) for *_, x, y, heading in network.obstacles],
    }


def close(ours, theirs) -> bool:
    if isinstance(ours, str):
        return ours == theirs
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=0, atol=TOLERANCE)


def main(first_seed: int = 0, seeds: int = 1000) -> int:
    figures = []
    with real_generator() as real:
        generate_network(default_spec(0))
        for make_spec, count in ((default_spec, seeds), (varied_spec, max(seeds // 10, 1))):
            seconds, equal = Counter(), 0
            for seed in range(first_seed, first_seed + count):
                maps = []
                for name, generate in (("native", generate_network), ("MetaDrive", real)):
                    start = time.process_time()
                    try:
                        maps.append(generate(make_spec(seed)))
                    except ConfigError:
                        print(f"{name} cannot lay out {make_spec(seed)}")
                    seconds[name] += time.process_time() - start
                if differing := differences(*maps) if len(maps) == 2 else ["whether it fits"] * len(maps):
                    print(f"{make_spec(seed)} differs in {', '.join(differing)}", flush=True)
                equal += not differing
            label = make_spec.__name__.removesuffix("_spec")
            figures.append(Figure(f"{label}: equal maps of {count}", 100 * equal / count, "%", at_least=99))
            figures += [Figure(f"{label}: {name}", 1000 * s / count, "ms") for name, s in seconds.items()]
    print(*figures, sep="\n")
    return int(not all(figure.met for figure in figures))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
