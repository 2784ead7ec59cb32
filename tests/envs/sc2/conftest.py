from contextlib import ExitStack, closing

import pytest


@pytest.fixture
def closer():
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def new_game(closer):
    from tests.envs.sc2.rigs import WatchedGame

    return lambda: closer(WatchedGame())


@pytest.fixture
def game(new_game):
    return new_game()


@pytest.fixture
def env_with(game, closer):
    """Builds an `sc2` env that is attached to `game`."""
    from simdeck.envs.sc2 import SC2Env
    from tests.envs.sc2.rigs import attached

    return lambda **options: closer(SC2Env(attached(game, **options)))
