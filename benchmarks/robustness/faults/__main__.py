"""`python -m benchmarks.robustness.faults [SHARE] [NAME ...]` injects 1,000 faults, or that share of them.

It needs the environment `train`. A NAME picks the targets whose names contain it. Each target prints what it
suffered, and the soak fails at the first episode that is lost, doubled or changed, or thing left behind.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.robustness.faults import jobs, workers
from benchmarks.robustness.faults.leftovers import require_nothing_left

EPISODE_STEPS = 20
FEW_CARS = {"num_agents": 4, "max_steps": EPISODE_STEPS}
NATIVE = {"engine": "native"}
ENGINES = {
    "nes libretro": {"extends": "nes_demo", "env": {}},
    "nes native": {"extends": "nes_demo", "env": NATIVE},
    "md_macro native": {"extends": "md_macro_fast", "env": {}},
    "md_macro metadrive": {"extends": "md_macro", "env": {"map": "S", "traffic_density": 0.05}},
    "metadrive native": {"extends": "metadrive_fast", "env": {"hazards": "random"}},
    "metadrive metadrive": {"extends": "metadrive_safe", "env": {"map": "S"}},
    "metadrive_multi native": {"extends": "metadrive_intersection", "env": NATIVE | FEW_CARS},
    "metadrive_multi metadrive": {"extends": "metadrive_intersection", "env": FEW_CARS},
    "metadrive_scenario native": {"env": NATIVE | {"type": "metadrive_scenario"}},
    "drive_metadrive native": {"extends": "drive_metadrive", "env": {}},
    "drive_carla native": {"extends": "drive_carla", "env": NATIVE},
    "carla_multi native": {"extends": "carla_town", "env": NATIVE},
    "carla_multi standin": {"extends": "carla_demo", "env": {}},
    "sc2 standin": {"extends": "sc2_demo", "env": {}},
    "smac standin": {"extends": "smac_3m", "env": {"engine": "standin"}},
    "smac native": {"extends": "smac_3m", "env": {}},
    "smacv2 native": {"extends": "smacv2_terran", "env": {}},
}
# How many faults each target gets. Workers of the other engines start slowly, and get half.
OF_WORKERS, OF_A_RUN, OF_A_BATCH, OF_A_TRAINING, OF_A_SWEEP = 24, 8, 48, 12, 16


def targets():
    def limited(config: dict, steps: int) -> dict:
        return config | {"wrappers": ["inherit", {"time_limit": {"max_steps": steps}}]}

    for name, config in ENGINES.items():
        short, is_native = limited(config, EPISODE_STEPS), name.endswith("native")
        yield (
            f"{name}: a run's workers",
            partial(workers.soak_run, short),
            OF_WORKERS if is_native else OF_WORKERS // 2,
        )
        yield f"{name}: the run itself", partial(jobs.soak_run, short), OF_A_RUN
        if is_native:
            # Episodes must end, or the losses would add up to `max_restarts`.
            shorter = limited(config, workers.BATCH_STEPS // 3)
            yield f"{name}: batched envs", partial(workers.soak_batch, shorter), OF_A_BATCH
    for name, config in jobs.TRAININGS.items():
        yield f"training with {name}", partial(jobs.soak_training, config), OF_A_TRAINING
    yield "a sweep", jobs.soak_sweep, OF_A_SWEEP


def main(share: str = "1", *names: str) -> None:
    for each in names:
        if not any(each in name for name, *_ in targets()):
            sys.exit(f"no target has {each!r} in its name")
    total = Counter()
    with tempfile.TemporaryDirectory() as root:
        scratch = Path(root, "tmp")
        scratch.mkdir()
        tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path(root, "torch"))  # torch leaves it in TMPDIR.
        signal.signal(signal.SIGINT, signal.default_int_handler)  # Jobs would inherit an ignored Ctrl-C.
        scenes = ENGINES["metadrive_scenario native"]["env"]["data_directory"] = str(Path(root, "scenes"))
        for number, (name, soak, count) in enumerate(targets()):
            if names and not any(each in name for each in names):
                continue
            if "scenario" in name and not Path(scenes).exists():
                subprocess.run(
                    [sys.executable, "-m", "benchmarks.export_scenes", scenes, "0", "2"], check=True
                )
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
