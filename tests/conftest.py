"""Markers for what a test needs, and the one fixture that reads outside data."""

import os
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A marked test skips where its module is missing. `.ci/run` makes an environment for each marker.
NEEDED_MODULES = {
    "nes_py": "nes_py",
    "pysc2": "pysc2",
    "rliable": "rliable",
    "train": "stable_baselines3",
    "ding": "ding",
    "ray": "ray",
    "rllib": "ray",
}
ISOLATED = ("ray", "isolated")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test whose module is missing")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Likewise under nohup.
    config.addinivalue_line("markers", "slow: left out of `make test`; `.ci/run` runs it")
    config.addinivalue_line("markers", "isolated: runs only where loopback is the only network interface")
    for marker, module in NEEDED_MODULES.items():
        config.addinivalue_line("markers", f"{marker}: needs {module}")


def pytest_runtest_setup(item):
    give_up = pytest.fail if item.config.getoption("--no-skips") else pytest.skip
    for marker, module in NEEDED_MODULES.items():
        if item.get_closest_marker(marker) and find_spec(module) is None:
            give_up(f"needs {module}, which is not installed")
    if any(item.get_closest_marker(marker) for marker in ISOLATED) and not _only_loopback():
        give_up("starts a server that reaches beyond loopback; run it in a loopback-only network namespace")


def _only_loopback():
    import psutil

    addressed = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    return addressed == {"lo"} and os.environ.get("RAY_USAGE_STATS_ENABLED") == "0"


@pytest.fixture(scope="session")
def test_data():
    """The folder of recordings and reference outputs, which the repository does not hold."""
    chosen = os.environ.get("SIMDECK_TEST_DATA")
    folder = Path(chosen) if chosen else Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if chosen else pytest.skip)(f"no test data in {folder}; set SIMDECK_TEST_DATA")
    return folder.resolve()
