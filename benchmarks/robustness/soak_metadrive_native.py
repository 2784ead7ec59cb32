"""`python -m benchmarks.robustness.soak_metadrive_native [RESETS]`: resident memory over resets on new maps."""

import sys

from benchmarks.robustness.soak_nes import resident_mib
from benchmarks.timing import Figure
from simdeck.envs.metadrive import MetaDriveContinuousEnv

WARM_UP, LIMIT_MIB = 4000, 10  # The warm-up fills the stores of recent maps and scenes.


def main(resets: int = 100_000) -> int:
    env = MetaDriveContinuousEnv(engine="native")

    def visit(map_seeds: range) -> float:
        for seed in map_seeds:
            env.reset(options={"map_seed": seed})
            env.step([0, 1])
        return resident_mib()

    before, part = visit(range(WARM_UP)), resets // 10
    for done in range(0, resets, part):
        growth = visit(range(WARM_UP + done, WARM_UP + done + part)) - before
        figure = Figure(f"growth over {done + part} resets", growth, "MiB", at_most=LIMIT_MIB)
        print(figure, flush=True)
    return int(not figure.met)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
