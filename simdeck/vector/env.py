"""Many envs as one `gymnasium.vector.VectorEnv`."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from simdeck.config import Config, Overrides
from simdeck.core.info_keys import LIVE
from simdeck.core.step import ResetOptions
from simdeck.vector.configuring import changed_configs, require_same_spaces
from simdeck.vector.kept_infos import KeptInfos
from simdeck.vector.lending import Lender
from simdeck.vector.loop import EpisodeLoop
from simdeck.vector.selection import Selection
from simdeck.vector.stepper import Stepper
from simdeck.workers.opening import deal_variants, variants_of
from simdeck.workers.pool import Pool

Infos = dict[str, Any]
_EVERY_ROW = slice(None)


class SupervisedVectorEnv(VectorEnv[Any, Any, np.ndarray]):
    """The vector env that `make_vec` returns.

    An env that crashes or hangs reports `truncated` and is replaced.

    A multi-agent env takes a row for each of `agents`, and `infos["live"]` marks the rows that act next.

    >>> from simdeck import make_vec
    >>> envs = make_vec({"env": {"type": "gymnasium", "id": "CartPole-v1"}}, ["vector.num_envs=4"])
    >>> observations, infos = envs.reset(seed=0)
    >>> envs.send([0, 1, 0, 1])
    >>> env_ids, observations, rewards, terminated, truncated, infos = envs.receive(2)
    >>> observations.shape
    (2, 4)
    >>> envs.close()
    """

    agents: tuple[Any, ...] | None
    """The agent in each of an env's rows; None for a single-agent env."""
    env_count: int
    """How many envs there are. `num_envs` counts rows, as Gymnasium's wrappers need."""

    def __init__(self, pool: Pool, config: Config) -> None:
        autoreset_mode = AutoresetMode[config.vector.autoreset.upper()]
        self._stepper = Stepper(pool)
        first, layout = pool.descriptions[0], self._stepper.layout
        self.agents = layout.agents if first.multi_agent else None
        self.env_count = layout.env_count
        self.num_envs = layout.env_count * len(layout.agents)
        self.single_observation_space = layout.observation_space
        self.single_action_space = layout.action_space
        self.action_space = batch_space(layout.action_space, self.num_envs)
        self.autoreset_mode = autoreset_mode
        self.metadata = {**first.metadata, "autoreset_mode": autoreset_mode}
        self.render_mode = first.render_mode
        self._pool = pool
        self._variants = variants_of(config)
        in_same_step = autoreset_mode is AutoresetMode.SAME_STEP
        self._loop = EpisodeLoop(self._stepper, resets_at_once=in_same_step)
        self._infos = KeptInfos(self._stepper, keeps_finals=in_same_step)
        self._loop.watchers.append(self._infos.watch)
        self._table = self._stepper.table
        # A masked reset returns the other envs' observations again, and a batch keeps no copy of them.
        keeps_no_copy = self.batched and autoreset_mode is AutoresetMode.DISABLED
        self._lender = Lender(self._table, always_copy=keeps_no_copy or not self._stepper.hosts_write_table)
        self._envs = self._stepper.all_envs
        self._sent: set[int] = set()
        self._in_step = False
        """Whether the table agrees with the envs: not before a reset, nor after Ctrl-C cut a step short."""

    @cached_property
    def observation_space(self) -> Space[Any]:  # type: ignore[override]
        """Made when it is asked for: its bounds take several times the memory of a batch."""
        return batch_space(self.single_observation_space, self.num_envs)

    @property
    def batched(self) -> bool:
        """Whether `step` steps each worker's envs in one call of their engine."""
        return self._stepper.batched

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: ResetOptions | Sequence[ResetOptions] = None,
    ) -> tuple[Any, Infos]:
        """Reset the envs, and return their observations and infos.

        Args:
            seed: Env i gets `seed + i`, or the i-th of a list.
            options: For all, or a list with each env's. `options["reset_mask"]` picks the envs to reset.
        """
        seeds = self._seeds(seed)
        envs = self._envs
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            envs = self._masked(options.pop("reset_mask"))
        own_options = options if isinstance(options, Sequence) else [options] * self.env_count
        if len(own_options) != self.env_count:
            raise ValueError(f"there are {self.env_count} envs, but {len(own_options)} sets of options")
        stepper = self._stepper
        if len(envs) == self.env_count:
            self._in_step = False
            self._sent.clear()
            self._loop.discard()
            self._infos.take_all()
            stepper.turn_to(self._lender.free_page(stepper.page))
            if stepper.statistics and any(each is not None for each in seeds):
                stepper.statistics.current = {}
        else:
            self._require_in_step()
            self._require_received(self._envs)
            self._in_step = False
            self._settle()
        self._loop.reset(envs, _given(envs, seeds), _given(envs, own_options))
        self._loop.wait(len(envs))
        result = self._lender.hand_out(stepper.page), self._take_all_infos()
        self._in_step = True
        return result

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Infos]:
        """Step every env, and return the observations, rewards, terminated, truncated and infos."""
        stepper, loop, table = self._stepper, self._loop, self._table
        if loop.over or self._sent or not self._in_step:
            self._require_steppable(self._envs)
        given = stepper.deal(self._envs, actions)
        self._in_step = False
        stepper.turn_to(self._lender.free_page(stepper.page))
        host, own = self._pool.host, None
        is_plain = host and not (given or loop.over) and len(loop.watchers) == 1
        try:
            if host and is_plain and (group := host.writer.sole_group()):
                own = loop.step_here(group)
            else:
                loop.step(self._envs, given, eager=False)
            if own is None:
                loop.wait(self.env_count)
        except Exception:
            self._take_all_infos()
            self._in_step = not self._pool.awaited
            raise
        infos = (
            self._take_all_infos()
            if own is None
            else self._with_live(own.as_columns().for_gymnasium(), _EVERY_ROW)
        )
        observations = self._lender.hand_out(stepper.page)
        result = observations, table.rewards.copy(), table.terminated.copy(), table.truncated.copy(), infos
        self._in_step = True
        return result

    def send(self, actions: Any, env_ids: Iterable[int] | None = None) -> None:
        """Start a step of these envs, or of all, and return at once."""
        envs = self._envs if env_ids is None else self._checked(env_ids)
        self._require_steppable(envs)
        given = self._stepper.deal(envs, actions)
        self._in_step = False
        self._settle()
        self._loop.step(sorted(envs), given, eager=True)
        self._sent.update(envs)
        self._in_step = True

    def receive(
        self, count: int | None = None
    ) -> tuple[np.ndarray, Any, np.ndarray, np.ndarray, np.ndarray, Infos]:
        """The ids of the first `count` envs to finish, or of all that were sent, then what `step` returns."""
        loop, table = self._loop, self._table
        count = len(self._sent) if count is None else count
        if not 0 < count <= len(self._sent):
            raise ValueError(f"cannot receive {count} envs when {len(self._sent)} have been sent actions")
        self._require_in_step()
        self._in_step = False
        try:
            loop.wait(count)
        except Exception:
            self._sent.intersection_update(loop.ready)  # An env that raised has no result to come.
            self._in_step = not self._pool.awaited
            raise
        envs = sorted(loop.ready[:count])
        del loop.ready[:count]
        self._sent.difference_update(envs)
        rows = self._stepper.rows_of(envs)
        observations = table.observation_tree.batch([column[rows] for column in table.pages[0]])
        flags = table.terminated[rows], table.truncated[rows]
        infos = self._with_live(self._infos.take(rows), rows)
        result = np.array(envs), observations, table.rewards[rows], *flags, infos
        self._in_step = True
        return result

    def state(self) -> Any:
        """The global state, with a row for each env. Raises `NotImplementedError` if the env has none."""
        self._require_in_step()
        self._require_received(self._envs)
        return self._stepper.states()

    def render(self) -> tuple[Any, ...]:
        """A frame from each env."""
        self._require_received(self._envs)
        return tuple(self._pool.ask_all("render"))

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Each env's result of a method, or its value of an attribute."""
        return self.select(self._envs).call(name, *arguments, **keywords)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's value of an attribute. As in Gymnasium, a method is called."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute. A list or tuple has a value for each env, and anything else is given to all."""
        self.select(self._envs).set_attr(name, values)

    def select(self, env_ids: Iterable[int]) -> Selection:
        """Some of the envs, with `call`, `set_attr` and `look_up`, which never calls a method."""
        self._require_received(self._envs)
        return Selection(self._stepper, self._checked(env_ids))

    def configure(self, overrides: Overrides) -> None:
        """Change options under `env` or `wrappers`. Each env is rebuilt with them at its next reset.

        Args:
            overrides: As for `make_vec`, such as `{"env.traffic_density": 0.3}`.

        Raises:
            ConfigError: If they are not valid, or would change the spaces. Nothing has changed then.
        """
        self._require_received(self._envs)
        variants = changed_configs(self._variants, overrides)
        if variants == self._variants:
            return
        configs = deal_variants(variants)
        probed = self._pool.probe(configs[: len(variants)])
        for description in probed:
            require_same_spaces(self._pool.descriptions[0], description)
        self._stepper.take_note_of(probed)
        self._pool.configure(configs)
        self._variants = variants

    @property  # type: ignore[misc]
    def np_random(self) -> tuple[np.random.Generator, ...]:  # type: ignore[override]
        return self.get_attr("np_random")

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.get_attr("np_random_seed")

    def close_extras(self, **keywords: Any) -> None:
        self._pool.close()

    def __enter__(self) -> "SupervisedVectorEnv":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _settle(self) -> None:
        self._stepper.settle(was_lent=self._lender.lends(self._stepper.page))

    def _take_all_infos(self) -> Infos:
        self._loop.ready = []
        return self._with_live(self._infos.take_all(), _EVERY_ROW)

    def _with_live(self, infos: Infos, rows: slice | np.ndarray) -> Infos:
        if self.agents is not None:
            live = self._stepper.live[rows].copy()
            infos[LIVE], infos[f"_{LIVE}"] = live, np.ones_like(live)
        return infos

    def _seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None or isinstance(seed, int | np.integer):
            return [None if seed is None else int(seed) + env for env in self._envs]
        if len(seed) != self.env_count:
            raise ValueError(f"there are {self.env_count} envs, but {len(seed)} seeds")
        return [None if each is None else operator.index(each) for each in seed]

    def _masked(self, mask: Any) -> list[int]:
        mask = np.asarray(mask)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(
                f"reset_mask should be {self.num_envs} booleans, at least one true, not {mask!r}"
            )
        by_env = mask.reshape(self.env_count, -1)
        if (by_env != by_env[:, :1]).any():
            raise ValueError("reset_mask should mark all of an env's agents or none")
        envs: list[int] = by_env[:, 0].nonzero()[0].tolist()
        return envs

    def _checked(self, env_ids: Iterable[int]) -> list[int]:
        envs = [operator.index(env) for env in env_ids]
        if len(set(envs)) < len(envs) or not all(0 <= env < self.env_count for env in envs):
            raise ValueError(
                f"env_ids should be different numbers from 0 to {self.env_count - 1}, not {envs}"
            )
        return envs

    def _require_steppable(self, envs: Sequence[int]) -> None:
        self._require_in_step()
        self._require_received(envs)
        if self.autoreset_mode is AutoresetMode.DISABLED and (
            over := sorted(self._loop.over.intersection(envs))
        ):
            raise ResetNeeded(f"the episodes of envs {over} are over; reset them with options['reset_mask']")

    def _require_in_step(self) -> None:
        if not self._in_step:
            self._pool.require_open()
            raise ResetNeeded("reset all the envs first")

    def _require_received(self, envs: Sequence[int]) -> None:
        if self._sent and (waiting := sorted(self._sent.intersection(envs))):
            raise RuntimeError(f"envs {waiting} have been sent actions; receive their results first")


def loop_of(envs: SupervisedVectorEnv) -> EpisodeLoop:
    """The loop under a vector env, for those that watch its episodes."""
    return envs._loop


def _given(envs: list[int], by_env: Sequence[Any]) -> dict[int, Any]:
    return {env: by_env[env] for env in envs if by_env[env] is not None}
