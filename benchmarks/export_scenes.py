"""Exports episodes of MetaDrive's own driver as ScenarioNet scenes, for `metadrive_scenario`.

python -m benchmarks.export_scenes FOLDER FIRST_SEED COUNT
"""

import pickle
import sys
from pathlib import Path

from simdeck.envs.metadrive.engines.guard import release_engine, start_engine


class _Owner:
    """Holds MetaDrive's one engine."""


def export(folder: Path, seeds: range, steps: int = 200) -> None:
    """Each scene has a map of two blocks, with traffic and perhaps an accident."""
    owner = _Owner()
    config = {"start_seed": seeds.start, "num_scenarios": len(seeds), "map": 2, "store_map": False}
    config |= {"traffic_density": 0.15, "accident_prob": 0.3, "random_lane_num": True}
    stock = start_engine(owner, config | {"vehicle_config": {"lidar": {"num_lasers": 0}}})
    from metadrive.policy.idm_policy import IDMPolicy

    stock.config["agent_policy"] = IDMPolicy
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for seed in seeds:
            scenes, _ = stock.export_scenarios(lambda _: [0, 0], seed, max_episode_length=steps)
            (folder / f"sd_metadrive_{seed:06}.pkl").write_bytes(pickle.dumps(scenes[seed]))
    finally:
        release_engine()


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    export(Path(sys.argv[1]), range(first, first + count))
