import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from simdeck import SimulatorError
from simdeck.envs.metadrive import MetaDriveMacroEnv
from simdeck.errors import UnavailableError
from tests.envs.metadrive.helpers import EMPTY_ROAD

# Fails on any use of the network, and on a write into an installed package other than bytecode.
QUIET_RUN = """
import os, sys

def forbid(event, arguments):
    writes = event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    path = str(arguments[0]) if writes else ""
    installed = "site-packages" in path and "__pycache__" not in path
    if installed or event in ("socket.connect", "socket.getaddrinfo"):
        print(event, arguments, flush=True)
        os._exit(1)

sys.addaudithook(forbid)
import simdeck

for config in ("md_macro_fast", "md_macro", "metadrive"):
    with simdeck.make(config, ["env.render_mode=rgb_array", "env.map=SS"]) as env:
        for _ in range(2):
            env.reset()
            env.step(env.action_space.sample())
            env.render()
    assert ("metadrive" in sys.modules) == ("panda3d" in sys.modules) == (config != "md_macro_fast")
"""


def test_a_run_prints_nothing_downloads_nothing_and_writes_nothing(tmp_path):
    done = subprocess.run([sys.executable, "-c", QUIET_RUN], cwd=tmp_path, capture_output=True, timeout=500)
    printed = [line for line in done.stderr.splitlines() if b"Compiling kernels" not in line]
    assert (done.returncode, done.stdout, printed) == (0, b"", [])
    assert not list(tmp_path.iterdir())


def test_a_second_live_env_is_refused_and_the_first_goes_on(real, continuous):
    first = real(**EMPTY_ROAD)
    first.reset(seed=0)
    for second in (real, continuous):
        with pytest.raises(SimulatorError, match="one live env in a process"):
            second()
    assert first.step(1)[4]["speed_kmh"] == pytest.approx(41.2, abs=0.1)
    first.close()
    second = real(**EMPTY_ROAD)
    first.close()
    assert second.reset(seed=0)[1]["lane"] == 2


def test_an_env_that_was_dropped_without_close_gives_up_the_engine(real):
    MetaDriveMacroEnv(EMPTY_ROAD).reset(seed=0)
    gc.collect()
    assert real(**EMPTY_ROAD).reset(seed=0)[1]["lane"] == 2


def test_another_thread_is_refused():
    with ThreadPoolExecutor(1) as pool, pytest.raises(SimulatorError, match="main thread only"):
        pool.submit(MetaDriveMacroEnv).result(timeout=300)


def test_a_python_that_metadrive_does_not_support_is_named(real, fast, monkeypatch):
    monkeypatch.setattr("platform.python_version", lambda: "3.13.0")
    with pytest.raises(UnavailableError, match=r"3\.12 and this is 3\.13\.0.*runtime=managed"):
        real()
    assert fast(**EMPTY_ROAD).reset(seed=0)[1]["lane"] == 2


def test_another_version_of_metadrive_is_named(real, monkeypatch):
    monkeypatch.setattr("simdeck.envs.metadrive.engines.guard.version", lambda package: "0.2.6")
    with pytest.raises(UnavailableError, match=r"needs metadrive-simulator 0\.4\.3 and this is 0\.2\.6"):
        real()
