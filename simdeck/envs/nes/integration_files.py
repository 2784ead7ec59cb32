"""The `data.json` and `scenario.json` of a stable-retro folder.

stable-retro passes over an unknown key or word, and takes 0 for what is no number. A slip would so change
the game's reward or end, so here it is refused.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from simdeck.config import load_file
from simdeck.errors import did_you_mean
from simdeck.registry import Options

BUTTON_BITS = {"B": 0, "SELECT": 2, "START": 3, "UP": 4, "DOWN": 5, "LEFT": 6, "RIGHT": 7, "A": 8}
"""stable-retro's numbers for the buttons, by which it sorts its discrete actions."""
_TYPE = re.compile(r"([|<>=]|><|<>|>=|<=)[uidn][1-8]")
_REMARK = re.compile(r"[_#/$].*|comments?|description|notes?")
# For each `op` that compares: the test of a `Condition`, and its bound as a * reference + b.
_COMPARISONS = {
    "equal": ("equals", 1, 0),
    "negative-equal": ("equals", -1, 0),
    "not-equal": ("differs", 1, 0),
    "less-than": ("below", 1, 0),
    "greater-than": ("above", 1, 0),
    "less-or-equal": ("below", 1, 1),
    "greater-or-equal": ("above", 1, -1),
    "zero": ("equals", 0, 0),
    "nonzero": ("differs", 0, 0),
    "negative": ("below", 0, 0),
    "positive": ("above", 0, 0),
}


def _number(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError(f"should be a number in decimal and without quotes, not {value!r}")
    return value


def _type(value: str) -> str:
    if not _TYPE.fullmatch(value):
        raise ValueError(
            f"should be a byte order, one of u, i, d and n, and 1 to 8, as in |u1; not {value!r}"
        )
    return value


def _one_of(*words: str) -> AfterValidator:
    def check(word: str) -> str:
        if word not in words:
            hint = did_you_mean(word, words) or f"; choose from {', '.join(words)}"
            raise ValueError(f"stable-retro has no {word!r}{hint}")
        return word

    return AfterValidator(check)


Whole = Annotated[int, BeforeValidator(_number)]
Amount = Annotated[float, BeforeValidator(_number)]
ActionGroups = tuple[tuple[tuple[Annotated[str, _one_of(*BUTTON_BITS)], ...], ...], ...]


class _Section(Options):
    """An object in one of the files. JSON has no comments, so people put theirs under keys of their own."""

    @model_validator(mode="before")
    @classmethod
    def _drop_remarks(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each for key, each in value.items() if not _REMARK.fullmatch(str(key))}
        return value


class Variable(_Section):
    """A number in RAM, as `data.json` describes it."""

    address: Annotated[Whole, Field(ge=0)]
    type: Annotated[str, AfterValidator(_type)]
    mask: Annotated[Whole, Field(ge=1)] | None = None


class _Data(_Section):
    info: dict[str, Variable] = Field(default_factory=dict)


class Test(_Section):
    """What is done with a variable before it is paid for, or ends the game."""

    measurement: Literal["absolute", "delta"] | None = None
    op: Annotated[str, _one_of(*_COMPARISONS, "sign", "noop")] = "noop"
    reference: Whole = 0

    @model_validator(mode="after")
    def _reference_has_an_op(self) -> Self:
        if self.reference and self.op == "noop":
            raise ValueError("reference needs an op that compares with it, such as equal")
        return self

    @property
    def comparison(self) -> dict[str, int] | None:
        """The `op` as the tests of a `Condition`, or None if it compares nothing."""
        if self.op not in _COMPARISONS:
            return None
        test, times, plus = _COMPARISONS[self.op]
        return {test: times * self.reference + plus}


class Pay(_Section):
    """What a rise earns and what a fall costs; under `time`, what each frame does."""

    reward: Amount = 0
    penalty: Amount = 0


class RewardTest(Test, Pay):
    """One variable's part of the reward."""


class Reward(_Section):
    """One player's reward."""

    variables: dict[str, RewardTest] = Field(default_factory=dict)
    time: Pay | None = None
    script: str | None = None


class Node(_Section):
    """A condition for the game's end."""

    variables: dict[str, Test] = Field(default_factory=dict)
    nodes: "dict[str, Node]" = Field(default_factory=dict)
    condition: Literal["any", "all"] = "any"

    def tested_variables(self, key: str) -> Iterator[tuple[str, str]]:
        yield from ((f"{key}.variables", name) for name in self.variables)
        for name, node in self.nodes.items():
            yield from node.tested_variables(f"{key}.nodes.{name}")


class Done(Node):
    """The game's end."""

    script: str | None = None


class Scenario(_Section):
    """All of `scenario.json`."""

    reward: Reward = Field(default_factory=Reward)
    rewards: tuple[Reward, ...] = ()
    done: Done = Field(default_factory=Done)
    actions: ActionGroups | None = None
    scripts: Any = None
    crop: Any = None
    crops: Any = None

    @property
    def first_players_rewards(self) -> list[Reward]:
        """The parts of the reward that stable-retro's env returns."""
        return [self.reward, *self.rewards[:1]]

    @property
    def uses_lua(self) -> bool:
        return bool(self.done.script) or any(each.script for each in self.first_players_rewards)

    def tested_variables(self) -> Iterator[tuple[str, str]]:
        """The names that the reward and the end use, each after the key that lists it."""
        for key, part in zip(("reward", "rewards.0"), self.first_players_rewards, strict=False):
            yield from ((f"{key}.variables", name) for name in part.variables if not part.script)
        yield from self.done.tested_variables("done")


def read_variables(folder: Path) -> dict[str, Variable]:
    file = folder / "data.json"
    return load_file(file, _Data).info if file.exists() else {}


def read_scenario(folder: Path) -> Scenario:
    file = folder / "scenario.json"
    return load_file(file, Scenario) if file.exists() else Scenario()
