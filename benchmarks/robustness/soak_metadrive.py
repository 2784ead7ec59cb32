"""Resident memory of a MetaDrive env over resets on new maps.

python -m benchmarks.robustness.soak_metadrive CONFIG [key=value ...]
"""

import sys

import simdeck
from benchmarks.robustness.soak_nes import resident_mib
from benchmarks.timing import Figure

WARM_UP, RESETS, REPORTS, LIMIT_MIB = 20, 500, 5, 10
# On the native engine, the warm-up is long enough to fill the cache of maps.
NATIVE_WARM_UP, NATIVE_RESETS = 5000, 100_000


def main(config: str, *overrides: str) -> int:
    with simdeck.make(config, overrides=list(overrides)) as env:
        env.action_space.seed(0)

        def visit(map_seeds: range) -> float:
            for seed in map_seeds:
                env.reset(seed=seed, options={"map_seed": seed})
                env.step(env.action_space.sample())
            return resident_mib()

        is_native = simdeck.load_config(config, list(overrides)).engine.name == "native"
        warm_up, resets = (NATIVE_WARM_UP, NATIVE_RESETS) if is_native else (WARM_UP, RESETS)
        before, between_reports = visit(range(warm_up)), resets // REPORTS
        for done in range(between_reports, resets + 1, between_reports):
            growth = visit(range(warm_up + done - between_reports, warm_up + done)) - before
            figure = Figure(f"growth over {done} resets", growth, "MiB", at_most=LIMIT_MIB)
            print(figure, flush=True)
    return int(not figure.met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
