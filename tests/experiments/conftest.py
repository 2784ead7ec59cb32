import pytest

from simdeck import ENV_REGISTRY
from tests.experiments.envs import RECORDS


@pytest.fixture
def toy_envs(tmp_path, monkeypatch):
    """Works in an empty folder, with `duel` and `faulty` registered until the test ends."""
    monkeypatch.chdir(tmp_path)
    for name, record in RECORDS.items():
        monkeypatch.setitem(ENV_REGISTRY._known(), name, record)
