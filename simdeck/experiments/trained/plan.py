"""A training's configs for learning and for evaluation, and all that is checked before it starts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gymnasium import spaces

from simdeck.config import Config, load_config
from simdeck.config.policy_check import unknown_policy
from simdeck.config.run import OTHERS, PolicyChoice
from simdeck.config.train import OWN_OPPONENTS, POOL, SELF, TrainOptions
from simdeck.config.vector import MAX_ENVS, VectorOptions
from simdeck.errors import ConfigError, did_you_mean
from simdeck.experiments.trained.checkpoints import Checkpoint, checkpoint_at
from simdeck.experiments.trained.named_code import named_code
from simdeck.experiments.trained.statistics import statistics_files, with_statistics
from simdeck.learners.base import Learner, Task, learner_class
from simdeck.learners.checks import check_actions
from simdeck.learners.inputs import leaves_of, outline
from simdeck.registry import import_object
from simdeck.vector.wrapping import as_env_wrappers
from simdeck.workers.buffers.layout import common_layout
from simdeck.workers.executors.process import usable_cores
from simdeck.workers.opening import env_configs, open_pool, variants_of

_OWN_CHECKPOINT = "simdeck.experiments.trained.policy:OwnCheckpoint"
_MOST_UNBATCHED_ENVS = 16
_FEW_ROWS = 32
"""A batch steps this many, if it draws no pictures, in less time than a call to workers takes."""
_UNSEEN_MAPS = range(1_000_000, 1_001_000)


@dataclass(frozen=True)
class Plan:
    """A training that has passed its checks."""

    config: Config
    task: Task
    learner: type[Learner]
    start_from: Checkpoint | None

    @property
    def env_count(self) -> int:
        return self.task.rows // max(len(self.task.agents), 1)

    def with_envs(self) -> Config:
        """The config with its number of envs. A small batch stays in this process, unless `vector` is set."""
        vector: dict[str, Any] = {"num_envs": self.env_count}
        if self._is_small_batch():
            vector["executor"] = "serial"
        return load_config(self.config, {"vector": vector})

    def _is_small_batch(self) -> bool:
        config = self.config
        is_open = config.vector == VectorOptions() and config.runtime.python == "current"
        if not (is_open and config.engine.batch) or self.task.rows > _FEW_ROWS:
            return False
        with open_pool(env_configs(with_opponents(config, Path())), batched=True) as trial:
            (env,) = trial.descriptions
        return env.batchable and not any(leaf.image_axes for leaf in leaves_of(self.task.observation_space))


def with_defaults(config: Config) -> Config:
    """The config with a seed and a `train` section, and with all its wrappers under `wrappers`."""
    config = as_env_wrappers(config)
    return replace(config, seed=config.seed or 0, train=config.train or TrainOptions())


def check_without_envs(config: Config) -> type[Learner]:
    """Raise what is wrong with `train` whatever the env's spaces are, and return the learner."""
    options = _options(config)
    for key, policies in (("opponents", options.opponents), ("eval.opponents", options.eval.opponents)):
        for agent, name in policies.items():
            if name not in OWN_OPPONENTS and (problem := unknown_policy(name, config.record.policies)):
                raise ConfigError(f"train.{key}.{agent}: {problem}")
            if name == POOL and policies is options.eval.opponents:
                raise ConfigError(f"train.{key}.{agent}: a pool changes, so evaluations would not compare")
            if Path(name).is_absolute() and Path(name).is_dir():
                _require_no_statistics(config, Path(name), f"train.{key}.{agent}")
    for _, key, changed in _variants(config):
        if statistics_files(changed)["observations"] != statistics_files(config)["observations"]:
            raise ConfigError(f"{key}: they may not add or drop normalize_observation")
    for number, path in enumerate(options.callbacks):
        if not callable(_under(f"train.callbacks.{number}", import_object, path)):
            raise ConfigError(f"train.callbacks.{number}: {path} is not a function")
    learner = learner_class(options)
    if declared := options.hyperparameter_model:
        _under("train.hyperparameters", declared.parse, options.hyperparameters, separator=".")
    learner.check_options(options)
    return learner


def make_plan(config: Config, resumed: Checkpoint | None = None) -> Plan:
    """Check a training. It builds an env to learn its spaces, but resets none, so no game starts."""
    options, learner = _options(config), check_without_envs(config)
    start_from = None if resumed else starting_checkpoint(config)
    task = _task(config, learner)
    if origin := resumed or start_from:
        task = replace(task, ignores_layout=origin.ignores_layout)
        require_same_spaces(origin.description.spaces, task, "--resume" if resumed else "train.start_from")
    try:
        check_actions(task)
        _check_agents(task)
        learner.check(task)
    except ConfigError as error:
        if isinstance(task.action_space, spaces.Dict) and (names := config.record.wrappers):
            error.add_note(f"This backend has the wrapper {' and '.join(names)}.")
        raise
    for is_trained_on, key, changed in _variants(config):
        if is_trained_on or options.eval.episodes:
            require_same_spaces(spaces_outline(task), _task(changed, learner), key)
    return Plan(config, task, learner, start_from)


def starting_checkpoint(config: Config) -> Checkpoint | None:
    """The checkpoint that `train.start_from` names, if it names one."""
    options = _options(config)
    if options.start_from is None:
        return None
    checkpoint = checkpoint_at(options.start_from, "train.start_from")
    if (library := checkpoint.description.train.get("library")) != options.library:
        raise ConfigError(
            f"train.start_from: it was trained with {library}, and this run is with {options.library}; "
            f"set train.library={library}"
        )
    _under("train.start_from", lambda: with_statistics(config, checkpoint, frozen=False))
    return checkpoint


def with_opponents(config: Config, run_folder: Path) -> Config:
    """The config of the envs that the learner steps, in which the opponents are part of the env."""
    if not (opponents := _options(config).opponents):
        return config
    selves = {agent: name for agent, name in opponents.items() if name in OWN_OPPONENTS}
    code: dict[str, Any] = {"imports": named_code(config)}
    options = {agent: code for agent, name in opponents.items() if PolicyChoice(name, {}).is_trained}
    for agent, name in selves.items():
        options[agent] = code | {"folder": str(run_folder.resolve()), "pool": name == POOL}
    wrapper = {"policy": opponents | dict.fromkeys(selves, _OWN_CHECKPOINT), "policy_options": options}
    return load_config(config, {"wrappers": [*config["wrappers"], {"opponents": wrapper}]})


def evaluation_config(config: Config, policy: str) -> Config:
    """The config that evaluates a policy as training does. It builds no env, and imports no learner.

    Args:
        config: The training's.
        policy: What plays the learning agents: a training folder, or any other name that `run.policy` takes.
    """
    options = _options(config)
    overrides = _under("train.eval.overrides", _evaluation_overrides, config)
    changed = load_config(config, overrides)
    # A fixed opponent, so that evaluations compare. Against itself a policy would always score about 0.
    opponents = {
        agent: "random" if name in OWN_OPPONENTS else name for agent, name in options.opponents.items()
    }
    opponents |= {agent: policy if name == SELF else name for agent, name in options.eval.opponents.items()}
    run = changed.run.model_copy(
        update={
            "policy": opponents | {OTHERS: policy} if opponents else policy,
            "policy_options": {},
            "scored_agents": [OTHERS] if opponents else changed.run.scored_agents,
            "episodes": options.eval.episodes or changed.run.episodes,
            "videos": 0,
            "show_observations": False,
        }
    )
    # Last in each env's own list too, or that list could bring the training maps back.
    lists = tuple((*own, *overrides) for own in changed.vector.overrides)
    vector = changed.vector.model_copy(update={"overrides": lists})
    if vector.executor == "ray":  # The training's workers, idle meanwhile, may have reserved every CPU.
        vector = vector.model_copy(update={"ray": vector.ray.model_copy(update={"num_cpus": 0.0})})
    return replace(changed, run=run, vector=vector)


def _evaluation_overrides(config: Config) -> tuple[str, ...]:
    """`train.eval.overrides`, after those that choose unseen maps unless they choose the maps themselves."""
    options = _options(config)
    given = options.eval.overrides
    evaluated = load_config(config, given).env_options
    if not (options.eval.unseen_maps and evaluated.generated_maps()):
        return given
    last_seen = 0
    for variant in variants_of(config):
        for stage in ((), *(options.curriculum[steps] for steps in sorted(options.curriculum))):
            variant = load_config(variant, stage)
            last_seen = max(last_seen, variant.env_options.generated_maps().stop - 1)
    first = max(last_seen + 1, _UNSEEN_MAPS.start)
    unseen = evaluated.with_maps(range(first, first + len(_UNSEEN_MAPS)))
    both = (*(f"env.{name}={value}" for name, value in unseen.items()), *given)
    return both if load_config(config, both).env_options.generated_maps().start == first else given


def spaces_outline(task: Task) -> dict[str, str]:
    """What a checkpoint keeps of the spaces."""
    return {"observations": outline(task.observation_space), "actions": outline(task.action_space)}


def require_same_spaces(trained: dict[str, str], task: Task, where: str) -> None:
    """Refuse an env whose spaces are not those of a policy's `spaces_outline`."""
    for kind, found in spaces_outline(task).items():
        if found != trained.get(kind):
            raise ConfigError(
                f"{where}: the policy is for {kind} of {trained.get(kind)}, and this env's are {found}; "
                "use the env options and wrappers that it is trained with"
            )


def _require_no_statistics(config: Config, opponent: Path, key: str) -> None:
    """A trained opponent would see observations that are normalised by other statistics than its own."""
    stored = checkpoint_at(opponent, key).description.statistics
    if stored.get("observations") or any(statistics_files(config).values()):
        raise ConfigError(
            f"{key}: the agents of one env share its normalisers, so a trained opponent cannot keep "
            "statistics of its own; train both without normalize_observation and normalize_reward"
        )


def _options(config: Config) -> TrainOptions:
    return config.train or TrainOptions()


def _under(key: str, function: Any, *arguments: Any, separator: str = ": ") -> Any:
    """The function's result. Its `ConfigError` gets the config's key before each line."""
    try:
        return function(*arguments)
    except ConfigError as error:
        raise ConfigError("\n".join(f"{key}{separator}{line}" for line in str(error).splitlines())) from None


def _variants(config: Config) -> Iterator[tuple[bool, str, Config]]:
    """The other envs that the policy will meet: whether it trains there, the config's key, and the config."""
    options = _options(config)
    if options.eval.overrides:
        yield False, "train.eval.overrides", evaluation_config(config, "random")
    stack = [wrapper.type for wrapper in config.wrappers]
    for steps, overrides in sorted(options.curriculum.items()):
        config = _under(key := f"train.curriculum.{steps}", load_config, config, overrides)
        replaces_stack = any(each.partition("=")[0].strip() == "wrappers" for each in overrides)
        if replaces_stack or [wrapper.type for wrapper in config.wrappers] != stack:
            raise ConfigError(f"{key}: it may change the wrappers' options, but not which wrappers there are")
        yield True, key, config


def _check_agents(task: Task) -> None:
    options = task.options
    if options.declared()[1].uses_state and not task.state_size:
        raise ConfigError(
            f"train.algorithm: {options.algorithm} needs a global state, and this env has no state_space; "
            "set train.algorithm=ppo"
        )
    for name, agents in options.groups.items():
        for agent in set(agents) - set(task.agents):
            hint = did_you_mean(agent, task.agents) or f"; it has {', '.join(task.agents) or 'one agent'}"
            raise ConfigError(f"train.groups.{name}: the env has no agent {agent}{hint}")


def _env_count(config: Config, learner: type[Learner], agent_count: int) -> int:
    """`vector.num_envs`, or else as many as the learner wants, within what suits the engine."""
    engine = config.engine
    if config.vector.sets_num_envs or engine.needs_program:
        return config.vector.num_envs
    most = MAX_ENVS if engine.batch else _MOST_UNBATCHED_ENVS
    if engine.envs_per_process:
        most = min(most, engine.envs_per_process * usable_cores())
    return min(learner.wanted_envs(_options(config), agent_count), most)


def _task(config: Config, learner: type[Learner]) -> Task:
    options = _options(config)
    with open_pool(env_configs(with_opponents(config, Path()))[: len(config.vector.overrides) or 1]) as pool:
        try:
            layout = common_layout(pool.descriptions)
        except ConfigError as error:
            if pool.descriptions[0].multi_agent:
                error.add_note(
                    "The learning agents need the same spaces; give the others a policy in train.opponents."
                )
            raise
        for description in pool.descriptions:
            if reason := description.metadata.get("no_reward"):
                raise ConfigError(f"there is nothing to learn: {reason}")
        named = pool.descriptions[0].metadata.get("agent") if options.opponents else None
        state_size = pool.descriptions[0].state_size if options.declared()[1].uses_state else 0
    sole_agent = () if named is None else (str(named),)
    agents = tuple(map(str, layout.agents)) if layout.multi_agent else sole_agent
    rows = _env_count(config, learner, len(layout.agents)) * len(layout.agents)
    own_spaces = layout.observation_space, layout.action_space
    return Task(options, *own_spaces, rows, layout.multi_agent, agents=agents, state_size=state_size)
