"""Sorts experiments into tasks and methods, and names each by the few settings that tell it from the rest."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import TypeVar

from simdeck.core.measures import MAIN_MEASURES
from simdeck.errors import ConfigError, did_you_mean
from simdeck.experiments.report.experiment import CONFIG, FOLDER, POLICY, RETURN, Experiment, Settings
from simdeck.experiments.report.options import ReportOptions

T = TypeVar("T")

# An env's option with one of these words in its name changes how a task is learnt, and not the task.
_INTERFACE_WORDS = {"obs", "observation", "features", "action", "actions", "discrete", "render"}
_REWARD_WORDS = {"reward", "rewards", "penalty", "penalties"}
_NEEDS_ITS_KEY = re.compile(r"[-+.\d]+(e[-+]?\d+)?|true|false|null|[\[{].*|[0-9a-f]{8}", re.DOTALL)


@dataclass(frozen=True)
class Task:
    """The experiments that were measured on one env, by the names of their methods."""

    name: str
    measure: str
    """The main one."""
    sign: int
    """1 if more of it is better, and -1 if less is."""
    experiments: dict[str, Experiment]

    @property
    def measures(self) -> list[str]:
        """The main one first. Under different rewards, the returns would mislead."""
        names = [name for each in self.experiments.values() for name in each.measures]
        others = [name for name in names if name != RETURN or not self.rewards_differ]
        return list(dict.fromkeys([self.measure, *others]))

    @property
    def rewards_differ(self) -> bool:
        envs = (each.env.items() for each in self.experiments.values())
        return len({frozenset(item for item in env if _words(item[0]) & _REWARD_WORDS) for env in envs}) > 1

    def is_share(self, measure: str) -> bool:
        return any(measure in each.shares for each in self.experiments.values())

    def scored(self) -> dict[str, Experiment]:
        """Those that have a figure for the main measure."""
        return {name: each for name, each in self.experiments.items() if self.measure in each.estimates}


@dataclass(frozen=True)
class Comparison:
    """Methods by tasks."""

    tasks: list[Task]
    options: ReportOptions

    @property
    def methods(self) -> list[str]:
        """The trained ones first."""
        named = [pair for task in self.tasks for pair in task.experiments.items()]
        return list(dict.fromkeys(name for name, _ in sorted(named, key=lambda pair: not pair[1].over_seeds)))

    def heading(self, measure: str, tasks: Iterable[Task]) -> str:
        """A measure's name and unit, as a figure or a table of these tasks gives it."""
        name = self.options.names.get(measure, measure)
        return f"{name} (%)" if all(task.is_share(measure) for task in tasks) else name


def compare(experiments: Sequence[Experiment], options: ReportOptions) -> Comparison:
    """Group and name the experiments. Raises `ConfigError` if an option names what none of them has."""
    keys = [key for each in experiments for key in (*each.settings, *each.env)]
    measures = [name for each in experiments for name in each.measures]
    _require_known("--tasks-by", options.tasks_by, keys)
    _require_known("--measure", [options.measure] if options.measure else [], measures)
    groups = grouped(experiments, lambda each: _task_of(each, options))
    groups = [_without_repeated_baselines(group, options) for group in groups]
    _choose_task_settings(groups, options)
    _choose_method_settings(groups)
    task_names = labels([group[0].task for group in groups])
    kept = [each for group in groups for each in group]
    method_names = dict(zip(kept, labels([each.method for each in kept]), strict=True))
    _require_known("--name", options.names, [*task_names, *method_names.values(), *measures])
    tasks = []
    for name, group in zip(task_names, groups, strict=True):
        measure = _main_measure(group, options)
        by_method = {options.names.get(method_names[each], method_names[each]): each for each in group}
        if len(by_method) < len(group):
            raise ConfigError(f"--name: two methods of {name} would have the same name")
        sign = -1 if options.minimise and measure == options.measure else 1
        tasks.append(Task(options.names.get(name, name), measure, sign, by_method))
    if len({task.name for task in tasks}) < len(tasks):
        raise ConfigError("--name: two tasks would have the same name")
    _require_known("--bounds", options.bounds, [task.name for task in tasks])
    return Comparison(tasks, options)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items with equal keys together, in the order in which they come."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def labels(settings: Sequence[Settings]) -> list[str]:
    """A name for each, as in `qmix, lr=0.001`; with whole keys and paths if that alone tells them apart."""
    short = [_short_label(each) for each in settings]
    if len(set(short)) == len({tuple(each.items()) for each in settings}):
        return short
    return [", ".join(f"{key}={value}" for key, value in each.items()) for each in settings]


def _short_label(settings: Settings) -> str:
    parts = []
    for key, value in settings.items():
        if key == POLICY and value == "trained" and len(settings) > 1:
            continue
        text = value.rpartition("/")[2] if value.startswith("/") else value
        needs_key = key not in (CONFIG, POLICY) and _NEEDS_ITS_KEY.fullmatch(text)
        parts.append(f"{key.rpartition('.')[2]}={text}" if needs_key else text)
    return ", ".join(parts)


def _main_measure(group: Iterable[Experiment], options: ReportOptions) -> str:
    known = {name for each in group for name in each.measures}
    return next((name for name in (options.measure, *MAIN_MEASURES) if name and name in known), RETURN)


def _task_of(experiment: Experiment, options: ReportOptions) -> Hashable:
    if options.tasks_by:
        return tuple(map((experiment.settings | experiment.env).get, options.tasks_by))
    # Where the return is all that there is to compare, another reward is another task.
    by_return = _main_measure([experiment], options) == RETURN
    ignored = _INTERFACE_WORDS if by_return else _INTERFACE_WORDS | _REWARD_WORDS
    return frozenset(item for item in experiment.env.items() if not _words(item[0]) & ignored)


def _words(key: str) -> set[str]:
    return set(re.split(r"[._]", key))


def _without_repeated_baselines(group: list[Experiment], options: ReportOptions) -> list[Experiment]:
    """A sweep measures its baselines once for each reward, though a reward does not change how they play."""
    if not any(each.over_seeds for each in group):
        return group
    by_measure = _main_measure(group, options) != RETURN

    def outcome(each: Experiment) -> Hashable:
        if each.over_seeds:
            return each
        names = [name for name in each.samples if name != RETURN] if by_measure else list(each.samples)
        return each.settings[POLICY], *(tuple(each.samples[name]) for name in names)

    return [alike[0] for alike in grouped(group, outcome)]


def _choose_task_settings(groups: list[list[Experiment]], options: ReportOptions) -> None:
    known = [[each.settings | each.env for each in group] for group in groups]
    written = [key for group in groups for each in group for key in (*each.settings, *each.env)]
    keys = [
        key
        for key in dict.fromkeys([*options.tasks_by, CONFIG, "env.type", *written])
        if key in options.tasks_by or key == CONFIG or key.startswith("env.")
        if all(len({each.get(key) for each in group}) == 1 for group in known)
    ]
    keys.sort(key=lambda key: bool(_words(key) & (_INTERFACE_WORDS | _REWARD_WORDS)))
    firsts = [group[0] for group in known]
    chosen = _telling_keys([firsts], keys)
    if len(groups) == 1:
        chosen = [key for key in keys if key in firsts[0]][:1]
    for group, first in zip(groups, firsts, strict=True):
        for each in group:
            each.task = {key: first[key] for key in chosen if key in first} or {"env.type": first["env.type"]}


def _choose_method_settings(groups: list[list[Experiment]]) -> None:
    """A setting that changes only from task to task, such as a budget of steps, is no part of a method."""
    everything = [each for group in groups for each in group]
    for same_policy in grouped(everything, lambda each: each.settings[POLICY]):
        by_task = grouped(same_policy, lambda each: tuple(each.task.items()))
        keys = dict.fromkeys(key for each in same_policy for key in (*each.settings, *each.env))
        known = [[each.env | each.settings for each in task] for task in by_task]
        chosen = _telling_keys(known, sorted(keys, key=lambda key: key == FOLDER))
        for each in same_policy:
            own = each.env | each.settings
            each.method = {key: own[key] for key in (POLICY, *chosen) if key in own}


def _telling_keys(groups: list[list[Settings]], keys: Iterable[str]) -> list[str]:
    """Each key that tells apart some members of a group which the keys before it did not."""
    chosen = []
    for key in keys:
        parts = [part for group in groups for part in grouped(group, methodcaller("get", key))]
        if len(parts) > len(groups):
            chosen.append(key)
            groups = parts
    return chosen


def _require_known(option: str, given: Iterable[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known) or f"; there are {', '.join(list(dict.fromkeys(known))[:30])}"
            raise ConfigError(f"{option}: these folders have no {name}{hint}")
