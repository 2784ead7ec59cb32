import pytest


@pytest.fixture
def runtime_cache(request, monkeypatch):
    """One cache for all tests that build a real runtime, kept between runs."""
    monkeypatch.setenv("SIMDECK_CACHE_DIR", str(request.config.cache.mkdir("simdeck")))
