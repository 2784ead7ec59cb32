"""The errors that simdeck raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches

from gymnasium.error import ClosedEnvironmentError


class ConfigError(ValueError):
    """The input is wrong: a config, an option, or a file that one of them names."""


class UnknownNameError(ConfigError, KeyError):
    """A registry has no entry of that name."""

    __str__ = ConfigError.__str__  # KeyError would quote the message.


class UnavailableError(ImportError):
    """A simulator or library cannot be used from this Python. The message says how to get it."""


class SimulatorError(RuntimeError):
    """A simulator or worker process died, hung or refused a request."""


class ClosedError(SimulatorError, ClosedEnvironmentError):
    """A vector env was used after `close`, or after it gave up on its envs."""


class UnexpectedKeywordError(ConfigError, TypeError):
    """A keyword is unknown.

    Other libraries expect Python's `TypeError` for that.
    """


class BadResultError(ValueError):
    """An env or a learner gave what it must not, such as a NaN or an observation of the wrong shape."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name; empty if nothing is close."""
    folded = {each.casefold(): each for each in known}
    matches = get_close_matches(name.casefold(), folded, n=1)
    return f"; did you mean {folded[matches[0]]}?" if matches else ""
