import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest


@pytest.fixture
def closer():
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def new_game(closer):
    from tests.envs.sc2.rigs import WatchedGame

    return lambda **session: closer(WatchedGame(**session))


@pytest.fixture
def game(new_game):
    return new_game()


@pytest.fixture
def env_with(game, closer):
    """Builds an `sc2` env that is attached to `game`."""
    from simdeck.envs.sc2 import SC2Env
    from tests.envs.sc2.rigs import attached

    return lambda **options: closer(SC2Env(attached(game, **options)))


def _copy_of(project, variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs a copy of {project}; set {variable} to its folder")
    return Path(os.environ[variable]).resolve(strict=True)


@pytest.fixture(scope="session")
def smac_copy():
    return _copy_of("oxwhirl/smac at d6aab33", "SIMDECK_SMAC")


@pytest.fixture(scope="session")
def smacv2_copy():
    return _copy_of("oxwhirl/smacv2 at 577ab5a", "SIMDECK_SMACV2")


@pytest.fixture(scope="session")
def di_star_copy():
    return _copy_of("opendilab/DI-star at 12b1c69", "SIMDECK_DISTAR")
