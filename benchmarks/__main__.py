"""`python -m benchmarks [NAME ...]` runs the modules of `speed/`, each in a process of its own."""

import importlib
import subprocess
import sys
from pathlib import Path

KNOWN = sorted(file.stem for file in Path(__file__).parent.glob("speed/[!_]*.py"))


def main(names: list[str]) -> int:
    if unknown := set(names) - set(KNOWN):
        sys.exit(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(KNOWN)}")
    if len(names) != 1:
        return max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in names or KNOWN)
    print(f"\n{names[0]}", flush=True)
    missed = False
    for figure in importlib.import_module(f"benchmarks.speed.{names[0]}").measure():
        print(f"  {figure}", flush=True)
        missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
