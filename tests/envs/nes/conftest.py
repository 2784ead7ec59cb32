from contextlib import ExitStack

import pytest

from simdeck.envs.nes import NesEnv


@pytest.fixture
def nes():
    """Makes envs that are closed after the test."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(NesEnv(**options))
