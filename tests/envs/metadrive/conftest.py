from contextlib import ExitStack
from functools import partial

import pytest

from simdeck.envs.metadrive import MetaDriveContinuousEnv, MetaDriveMacroEnv
from tests.envs.metadrive.helpers import ENGINES


@pytest.fixture
def opened():
    """Makes envs that are closed after the test."""
    with ExitStack() as stack:
        yield lambda env_class, **options: stack.enter_context(env_class(**options))


@pytest.fixture
def fast(opened):
    return partial(opened, MetaDriveMacroEnv, engine="native")


@pytest.fixture
def real(opened):
    return partial(opened, MetaDriveMacroEnv, engine="metadrive")


@pytest.fixture(params=ENGINES)
def either(request, opened):
    return partial(opened, MetaDriveMacroEnv, engine=request.param)


@pytest.fixture
def continuous(opened):
    return partial(opened, MetaDriveContinuousEnv)
