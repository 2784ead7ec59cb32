"""A step of `smac` against one of SMAC's own `StarCraft2Env`, on `27m_vs_30m`.

Both launch the same stand-in with the same seed, and take turns to play the scripted policy's actions.
A step includes the observations, the masks and the global state. Times are the client
process's CPU time, which leaves out the server's.

It runs in `.venvs/pysc2`, and needs a copy of oxwhirl/smac in the folder that `SIMDECK_SMAC` names.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Figure

ROOT = Path(__file__).parents[2]
EPISODES = 6


def _seconds_per_step(map_name: str) -> dict[str, float]:
    from simdeck.envs.sc2 import SmacEnv
    from tests.envs.sc2.smac.reference import install_with_smac_maps, smac_class

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SC2PATH"] = str(install_with_smac_maps(Path(folder)))
        theirs = smac_class(Path(os.environ["SIMDECK_SMAC"]))(map_name=map_name, seed=0)
        seconds, steps = {"smac": 0.0, "simdeck": 0.0}, 0
        with SmacEnv(engine="launch", map=map_name) as ours:
            ours.reset(seed=0)
            ours.state()  # Compiling its kernel is not part of a step.
            for episode in range(EPISODES):
                theirs.reset()
                _, infos = ours.reset(seed=None if episode else 0)
                while ours.agents:
                    actions = {agent: info["scripted_action"] for agent, info in infos.items()}
                    start = time.process_time()
                    infos, _ = ours.step(actions)[4], ours.state()
                    middle = time.process_time()
                    theirs.step(list(actions.values()))
                    theirs.get_obs(), theirs.get_avail_actions(), theirs.get_state()
                    seconds["simdeck"] += middle - start
                    seconds["smac"] += time.process_time() - middle
                    steps += 1
        theirs.close()
    return {name: total / steps for name, total in seconds.items()}


def measure() -> Iterator[Figure]:
    python = ROOT / ".venvs" / "pysc2" / "bin" / "python"
    if not python.exists() or not os.environ.get("SIMDECK_SMAC"):
        sys.exit("it needs `.ci/environment pysc2`, and SIMDECK_SMAC set to a copy of oxwhirl/smac")
    output = subprocess.check_output([python, "-m", __name__], cwd=ROOT, timeout=600)
    for map_name, seconds in json.loads(output.splitlines()[-1]).items():
        yield Figure(f"{map_name}: SMAC's step", seconds["smac"] * 1e3, "ms")
        yield Figure(f"{map_name}: simdeck's step", seconds["simdeck"] * 1e3, "ms")
        target = 0.2 if map_name == "27m_vs_30m" else None
        yield Figure(f"{map_name}: simdeck / SMAC", seconds["simdeck"] / seconds["smac"], at_most=target)


if __name__ == "__main__":
    print(json.dumps({name: _seconds_per_step(name) for name in ("3m", "27m_vs_30m")}))
