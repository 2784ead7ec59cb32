"""`python -m benchmarks.soak_metadrive CONFIG [key=value ...]`: resident memory over resets on new maps."""

import sys

import simdeck
from benchmarks.soak_nes import resident_mib
from benchmarks.timing import Figure

WARM_UP, RESETS, LIMIT_MIB = 20, 500, 10


def main(config: str, *overrides: str) -> int:
    with simdeck.make(config, overrides=list(overrides)) as env:
        env.action_space.seed(0)

        def visit(map_seeds: range) -> float:
            for seed in map_seeds:
                env.reset(seed=seed, options={"map_seed": seed})
                env.step(env.action_space.sample())
            return resident_mib()

        before = visit(range(WARM_UP))
        for done in range(0, RESETS, 100):
            growth = visit(range(WARM_UP + done, WARM_UP + done + 100)) - before
            figure = Figure(f"growth over {done + 100} resets", growth, "MiB", at_most=LIMIT_MIB)
            print(figure, flush=True)
    return int(not figure.met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
