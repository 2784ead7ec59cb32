import pytest


@pytest.fixture
def runtime_cache(tmp_path_factory, monkeypatch):
    """One cache for all tests. It lies outside the checkout, whose uv settings a user would not have."""
    monkeypatch.setenv("SIMDECK_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "simdeck"))
