"""The errors that simdeck raises on purpose."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from gymnasium.error import ClosedEnvironmentError

_LONG_WORD = 8
_UNITS = ("s", "m", "kmh", "deg")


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
    """The end of a message about a misspelt name; empty if it is no misspelling of a known one.

    A name that is only similar often means something else, as `n_timesteps` and `n_steps` do.

    >>> did_you_mean("trafic_densty", ["traffic_density"]), did_you_mean("min_speed", ["max_speed"])
    ('; did you mean traffic_density?', '')
    """
    names = {each.casefold(): each for each in known}
    for match in get_close_matches(name.casefold(), names, n=5):
        if _is_misspelling(name.casefold(), match):
            return f"; did you mean {names[match]}?"
    return ""


def _is_misspelling(typed: str, known: str) -> bool:
    """Whether they differ only in separators, a unit at the end, or a slip in each word."""
    from rapidfuzz.distance.OSA import distance  # Two swapped letters count as one. It is slow to import.

    typed_words, words = (re.split(r"[\W_]+", each) for each in (typed, known))
    if distance("".join(typed_words), "".join(words)) <= 1 or (
        words[-1] in _UNITS and typed_words == words[:-1]
    ):
        return True
    return len(typed_words) == len(words) and all(
        distance(one, other) <= 1 + (len(other) >= _LONG_WORD)
        for one, other in zip(typed_words, words, strict=True)
    )
