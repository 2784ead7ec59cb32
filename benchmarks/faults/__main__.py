"""`python -m benchmarks.faults [SHARE] [NAME ...]` injects 1,000 faults, or that share of them.

It needs the environment `train`. A NAME picks the targets whose names contain it. Each target prints what it
suffered, and the soak fails at the first episode that is lost, doubled or changed, or thing left behind.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.faults import jobs, workers
from benchmarks.faults.leftovers import require_nothing_left

EPISODE_STEPS = 20
FEW_CARS = {"num_agents": 4, "max_steps": EPISODE_STEPS}
# The preset, its options, and how many faults its workers get. Those that start slowly get fewer.
ENGINES = {
    "nes libretro": ("nes_demo", {}, 45),
    "nes native": ("nes_demo", {"engine": "native"}, 45),
    "md_macro native": ("md_macro_fast", {}, 45),
    "md_macro metadrive": ("md_macro", {"map": "S", "traffic_density": 0.05}, 15),
    "metadrive native": ("metadrive_fast", {}, 45),
    "metadrive metadrive": ("metadrive_safe", {"map": "S"}, 15),
    "metadrive_multi native": ("metadrive_intersection", {"engine": "native", **FEW_CARS}, 45),
    "metadrive_multi metadrive": ("metadrive_intersection", FEW_CARS, 15),
    "carla standin": ("carla_demo", {}, 15),
    "sc2 standin": ("sc2_demo", {}, 45),
    "smac standin": ("smac_3m", {"env.engine": "standin"}, 45),
}
BATCHED = [name for name in ENGINES if name.endswith("native")]
FAULTS_OF_A_BATCH, FAULTS_OF_A_RUN, FAULTS_OF_TRAINING, FAULTS_OF_A_SWEEP = 100, 12, 36, 30


def targets():
    limit = {"time_limit": {"max_steps": EPISODE_STEPS}}
    for name, (preset, options, count) in ENGINES.items():
        config = {"extends": preset, "env": options}
        short = config | {"wrappers": ["inherit", limit]}
        yield f"{name}: a run's workers", partial(workers.soak_run, short), count
        yield f"{name}: the run itself", partial(jobs.soak_run, short), FAULTS_OF_A_RUN
        if name in BATCHED:
            # Episodes must end, or the losses would add up to `max_restarts`.
            unwrapped = config | {"wrappers": [], "env": options | {"max_steps": workers.BATCH_STEPS // 3}}
            yield f"{name}: batched envs", partial(workers.soak_batch, unwrapped), FAULTS_OF_A_BATCH
    yield "training", jobs.soak_training, FAULTS_OF_TRAINING
    yield "a sweep", jobs.soak_sweep, FAULTS_OF_A_SWEEP


def main(share: str = "1", *names: str) -> None:
    total = Counter()
    with tempfile.TemporaryDirectory() as root:
        scratch = Path(root, "tmp")
        scratch.mkdir()
        tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path(root, "torch"))  # torch leaves it in TMPDIR.
        for number, (name, soak, count) in enumerate(targets()):
            if names and not any(each in name for each in names):
                continue
            folder = Path(root, str(number))
            folder.mkdir()
            start = time.monotonic()
            faults = soak(max(round(count * float(share)), 1), folder)
            require_nothing_left()
            total += faults
            print(f"{name}: {dict(faults)} in {time.monotonic() - start:.0f} s", flush=True)
    print(f"{total.total()} faults, {dict(total)}: nothing lost, changed or left behind")


if __name__ == "__main__":
    main(*sys.argv[1:])
