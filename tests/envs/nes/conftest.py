from contextlib import ExitStack

import pytest

from simdeck.envs.nes import NesEnv


@pytest.fixture
def nes():
    """Makes envs that are closed after the test."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(NesEnv(**options))


def pytest_collection_modifyitems(items):
    for item in items:
        if "/envs/nes/" in item.nodeid:  # Most of these tests' games need no reward.
            item.add_marker(pytest.mark.filterwarnings("ignore:no reward is known.*its definition has none"))
