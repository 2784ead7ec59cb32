"""All that is checked before training starts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gymnasium import spaces

from simdeck.config import Config, load_config
from simdeck.config.train import TrainOptions
from simdeck.errors import ConfigError
from simdeck.experiments.trained.checkpoints import observation_normalisers
from simdeck.learners.base import Learner, Task, learner_type
from simdeck.learners.inputs import outline
from simdeck.workers.buffers.layout import common_layout
from simdeck.workers.opening import open_pool
from simdeck.wrappers.builtin import records

# None of these changes what is learnt, or how its evaluations compare.
_FREE_ON_RESUME = (
    *("run", "runtime", "vector"),
    *("train.steps", "train.device", "train.threads", "train.checkpoint_every", "train.eval.every"),
)


@dataclass(frozen=True)
class Plan:
    config: Config
    evaluation: Config | None
    task: Task
    learner: type[Learner]


def with_defaults(config: Config) -> Config:
    return replace(config, seed=config.seed or 0, train=config.train or TrainOptions())


def make_plan(config: Config) -> Plan:
    """It builds an env to learn its spaces, but resets none, and so starts no game or server."""
    options = config.train
    assert options is not None
    evaluation = _evaluation_config(config, options) if options.eval.episodes else None
    learner = learner_type(options.library)
    from simdeck.integrations.tensors import usable_device

    usable_device(options.device)
    learner.check_names(options)
    task = _task(config, options)
    try:
        learner.check(task)
    except ConfigError as error:
        if isinstance(task.action_space, spaces.Dict) and (names := _own_wrappers(config)):
            error.add_note(f"This backend has the wrapper {' and '.join(names)}.")
        raise
    if evaluation and options.eval.overrides:
        if observation_normalisers(evaluation) != observation_normalisers(config):
            raise ConfigError("train.eval.overrides: they may not add or drop normalize_observation")
        require_same_spaces(spaces_outline(task), _task(evaluation, options), "train.eval.overrides")
    return Plan(config, evaluation, task, learner)


def spaces_outline(task: Task) -> dict[str, str]:
    return {"observations": outline(task.observation_space), "actions": outline(task.action_space)}


def require_same_spaces(trained: dict[str, str], task: Task, where: str) -> None:
    for kind, found in spaces_outline(task).items():
        if found != trained[kind]:
            raise ConfigError(
                f"{where}: the policy is for {kind} of {trained[kind]}, and this env's are {found}; "
                "use the env options and wrappers that it is trained with"
            )


def require_same_experiment(saved: Config, config: Config) -> None:
    if changed := list(_differences(saved.to_dict(), config.to_dict(), "")):
        raise ConfigError(
            "--resume goes on with the same experiment, but this one differs:\n"
            + "".join(f"  {line}\n" for line in changed)
            + f"Only these may change: {', '.join(_FREE_ON_RESUME)}"
        )


def _differences(before: Any, after: Any, key: str) -> Iterator[str]:
    if key in _FREE_ON_RESUME or before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differences(before.get(name), after.get(name), f"{key}.{name}".lstrip("."))
    else:
        yield f"{key} was {before!r}, and is {after!r}"


def _evaluation_config(config: Config, options: TrainOptions) -> Config:
    try:
        changed = load_config(config, options.eval.overrides)
    except ConfigError as error:
        raise ConfigError(f"train.eval.overrides: {error}") from None
    run = changed.run.model_copy(update={"episodes": options.eval.episodes, "videos": 0})
    # Last in each env's own list too, or that list could bring the training maps back.
    lists = tuple((*own, *options.eval.overrides) for own in changed.vector.overrides)
    vector = changed.vector.model_copy(update={"overrides": lists})
    if vector.executor == "ray":  # The training's workers, idle meanwhile, may have reserved every CPU.
        vector = vector.model_copy(update={"ray": vector.ray.model_copy(update={"num_cpus": 0.0})})
    return replace(changed, run=run, vector=vector)


def _own_wrappers(config: Config) -> list[str]:
    """Those that lie in the same package as the env."""
    package = str(config.record.target).rpartition(".")[0]
    built_in = {name: str(record.target) for name, record in records().items()}
    return [name for name, target in built_in.items() if package and target.startswith(f"{package}.")]


def _task(config: Config, options: TrainOptions) -> Task:
    with open_pool(config, len(config.vector.overrides) or 1) as pool:
        layout = common_layout(pool.descriptions)
        rows, multi_agent = config.vector.num_envs * len(layout.agents), pool.descriptions[0].multi_agent
    return Task(options, layout.observation_space, layout.action_space, rows, multi_agent)
