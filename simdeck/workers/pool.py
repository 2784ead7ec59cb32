"""The pool: it sends requests to envs wherever they run, and replaces those that crash or hang."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from simdeck.config import Config
from simdeck.config.vector import VectorOptions
from simdeck.core.seeds import derived_seeds
from simdeck.errors import ClosedError, SimulatorError
from simdeck.workers.buffers.layout import Layout
from simdeck.workers.executors.base import Executor, Link
from simdeck.workers.protocol import (
    HOST,
    ON_LOSS,
    Description,
    Failure,
    Interrupted,
    OnLoss,
    Request,
    WorkerLostError,
)
from simdeck.workers.runtimes.interpreter import with_remedy

_TICK_S = 0.25
_FIRST_BACKOFF_S = 0.25
_LONGEST_BACKOFF_S = 10.0
_MID_EPISODE = frozenset(method for method, rule in ON_LOSS.items() if rule is OnLoss.INTERRUPT)
_STARTS_AN_EPISODE = {method for method, rule in ON_LOSS.items() if rule is OnLoss.RESEED} | {"begin_task"}
_log = logging.getLogger("simdeck.vector")

Answer = tuple[int, Any]
"""An env's index and its result, which may be an `Interrupted` or a `Failure`."""


@dataclass(eq=False)
class _Worker:
    """One env host, as the pool sees it."""

    name: str
    envs: list[int]
    link: Link = field(init=False)
    pending: deque[Request] = field(default_factory=deque)
    heard_at: float = 0.0


@dataclass(eq=False)
class _Env:
    """What the pool needs to rebuild one env, and its record of losses."""

    config: Config
    worker: _Worker
    seed: int | None
    attributes: dict[str, Any] = field(default_factory=dict)
    starting: bool = True
    """It has yet to finish a reset, which may be what starts its server."""
    lost: str | None = None
    """Why its episode was cut short, until the next one begins."""
    outdated: bool = False
    """Its next reset builds it again, which may take as long as a start."""
    configurations: int = 0
    losses: int = 0
    losses_in_a_row: int = 0


class Pool:
    """Supervised envs that answer requests. `run`, `make_vec` and a hosted `make` are all built on it.

    An env may have one request at a time, and every request gets one answer from `collect`.
    """

    def __init__(self, configs: Sequence[Config], executor: Executor, options: VectorOptions) -> None:
        self._executor = executor
        self._options = options
        self._workers: dict[Link, _Worker] = {}
        self._answers: list[Answer] = []
        self._layout: Layout | None = None
        self._next_check = 0.0
        self._supervising = False  # Errors at start-up are raised, not retried.
        self._closed: str | None = None
        self._owner = os.getpid()
        self.memory = executor.memory
        self.in_process = executor.in_process
        self.awaited = 0
        """How many requests have been submitted and not collected."""
        self.restarted: dict[int, str] = {}
        """The cause, for each env that was replaced since its entry was last taken away."""
        try:
            workers = [_Worker(f"worker {n}", envs) for n, envs in enumerate(executor.place(configs))]
            self.shares = [worker.envs for worker in workers]
            """The envs of each host."""
            worker_of = {env: worker for worker in workers for env in worker.envs}
            self._envs = [_Env(config, worker_of[env], config.seed) for env, config in enumerate(configs)]
            for worker in workers:
                self._start(worker)
            self.descriptions: list[Description] = self.ask_all("describe")
        except BaseException:
            self.close()
            raise
        self._supervising = True

    def __len__(self) -> int:
        return len(self._envs)

    def submit(self, requests: Iterable[Request], *, eager: bool = False) -> None:
        """With `eager`, each answer is sent as soon as it is ready, at the cost of a message each."""
        self.require_open()
        batches: dict[_Worker, list[Request]] = {}
        for request in requests:
            env = self._envs[request[0]]
            if env.lost and request[1] in _MID_EPISODE:
                self._answers.append((request[0], Interrupted(env.lost)))
                self.awaited += 1
            else:
                batches.setdefault(env.worker, []).append(request)
        for worker, batch in batches.items():
            self._send(worker, batch, eager)
            self.awaited += len(batch)

    def collect(self) -> list[Answer]:
        """Wait for at least one answer."""
        self.require_open()
        assert self.awaited
        while not self._answers:
            now = time.monotonic()  # Taken first: whoever had answered by now is heard below.
            for link in self._executor.wait(_TICK_S):
                self._receive(self._workers[link])
            if now > self._next_check:
                self._check_deadlines(now)
        answers, self._answers = self._answers, []
        self.awaited -= len(answers)
        return answers

    def ask(self, requests: Sequence[Request]) -> list[Any]:
        """The results of these requests, in their order. Answers still due to others are dropped."""
        self.drain()
        self.submit(requests)
        results: dict[int, Any] = {}
        while self.awaited:
            for env, result in self.collect():
                if type(result) is Failure:
                    raise result.error
                results[env] = result
        return [results[env] for env, _, _ in requests]

    def ask_all(self, method: str, *arguments: Any) -> list[Any]:
        return self.ask([(env, method, arguments) for env in range(len(self))])

    def drain(self) -> None:
        while self.awaited:
            self.collect()

    def set_attr(self, name: str, values: Mapping[int, Any]) -> None:
        """Set an attribute of these envs, and of any that replace them."""
        self.ask([(env, "set_attr", (name, value)) for env, value in values.items()])
        for env, value in values.items():
            self._envs[env].attributes[name] = value

    def probe(self, configs: Sequence[Config]) -> list[Description]:
        """Describe the envs that these configs would give.

        The i-th is built where env i lives, and closed.
        """
        return self.ask([(env, "probe", (self._executor.pack(each),)) for env, each in enumerate(configs)])

    def configure(self, configs: Sequence[Config]) -> None:
        """Have each env rebuilt from its new config at its next reset, and after any later loss."""
        requests: list[Request] = []
        for index, (env, config) in enumerate(zip(self._envs, configs, strict=True)):
            env.config, env.outdated = config, True
            env.configurations += 1
            seed = None if env.seed is None else derived_seeds(env.seed, [env.configurations])[0]
            requests.append((index, "configure", (self._executor.pack(config), seed)))
        self.ask(requests)

    def share(self, layout: Layout) -> None:
        """Have the workers write their results into the executor's memory."""
        self._layout = layout
        for worker in self._workers.values():
            self._send(worker, [(HOST, "share", (layout, self.memory))])

    def finish_episode(self, env: int) -> None:
        """Note that an env finished an episode, so that its earlier losses no longer count against it."""
        self._envs[env].losses_in_a_row = 0

    def require_open(self) -> None:
        if self._closed:
            raise ClosedError(self._closed)
        if self._belongs_to_another_process():
            raise SimulatorError(
                "these envs belong to the process that this one was forked from; make new ones"
            )

    def close(self) -> None:
        if self._closed:
            return
        self._closed = "the envs have been closed"
        if self._belongs_to_another_process():
            return
        for link in self._workers:
            link.hang_up()
        for link in self._workers:
            link.close()
        self._executor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _belongs_to_another_process(self) -> bool:
        return not self.in_process and os.getpid() != self._owner

    def _start(self, worker: _Worker) -> None:
        worker.link = self._executor.start(worker.name, self._envs[worker.envs[0]].config)
        self._workers[worker.link] = worker
        setup: list[Request] = []
        for index in worker.envs:
            env = self._envs[index]
            setup.append((HOST, "add_env", (index, self._executor.pack(env.config), env.attributes)))
        if self._layout:
            setup.append((HOST, "share", (self._layout, self.memory)))
        self._send(worker, setup)

    def _send(self, worker: _Worker, requests: list[Request], eager: bool = False) -> None:
        worker.link.send(
            [each if each[1] in _MID_EPISODE else self._prepare(each) for each in requests], eager
        )
        if not worker.pending:
            worker.heard_at = time.monotonic()
        worker.pending.extend(requests)

    def _prepare(self, request: Request) -> Request:
        index, method, arguments = request
        if ON_LOSS[method] is OnLoss.RESEED:
            return index, method, (self._seed(index, arguments[0]), *arguments[1:])
        if ON_LOSS[method] is OnLoss.RESET_FIRST and self._envs[index].lost:
            return index, "reset_first", (self._seed(index, None), method, arguments)
        return request

    def _seed(self, index: int, given: int | None) -> int | None:
        """The seed of a reset.

        A replaced env gets a new one, so that it repeats no episode yet stays seeded.
        """
        env = self._envs[index]
        if given is not None:
            env.seed = given
        elif env.lost and env.seed is not None:
            return derived_seeds([env.seed, env.losses])[0]
        return given

    def _receive(self, worker: _Worker) -> None:
        try:
            results = worker.link.receive()
        except WorkerLostError as error:
            self._replace_worker(worker, str(error))
            return
        worker.heard_at = time.monotonic()
        for result in results:
            request = index, method, _ = worker.pending.popleft()
            if type(result) is Failure:
                if index == HOST:
                    raise self._give_up(f"{worker.name} could not be set up") from result.error
                if self._supervising and isinstance(result.error, SimulatorError):
                    lost = worker.envs if method == "step_batch" else [index]
                    self._record_loss(lost, f"env {index}: {result.error}", result.error)
                    self._resume(worker, lost, [request])
                    continue
                if not self._supervising:
                    result = Failure(with_remedy(result.error, self._envs[index].config))
            elif index == HOST:
                continue
            elif method in _STARTS_AN_EPISODE:
                env = self._envs[index]
                env.starting, env.outdated, env.lost = False, False, None
            self._answers.append((index, result))

    def _check_deadlines(self, now: float) -> None:
        self._next_check = now + _TICK_S
        for worker in list(self._workers.values()):
            starting = any(map(self._may_start_a_simulator, worker.pending))
            option = "start_timeout_s" if starting else "timeout_s"
            limit_s = getattr(self._options, option)
            if worker.pending and now - worker.heard_at > limit_s:
                cause = worker.link.abandon(f"did not answer within {limit_s:g} s (vector.{option})")
                self._replace_worker(worker, cause)

    def _may_start_a_simulator(self, request: Request) -> bool:
        index, method, _ = request
        if index == HOST or method == "probe":
            return True
        return self._envs[index].starting or (self._envs[index].outdated and ON_LOSS[method] is OnLoss.RESEED)

    def _replace_worker(self, worker: _Worker, cause: str) -> None:
        del self._workers[worker.link]
        if not self._supervising:
            raise self._give_up(cause)
        self._record_loss(worker.envs, cause, None)
        unanswered = [request for request in worker.pending if request[0] != HOST]
        worker.pending.clear()
        self._start(worker)
        self._resume(worker, worker.envs, unanswered)

    def _record_loss(self, indices: list[int], cause: str, error: Exception | None) -> None:
        for index in indices:
            env = self._envs[index]
            env.lost, env.starting, self.restarted[index] = cause, True, cause
            env.losses += 1
            env.losses_in_a_row += 1
            if env.losses_in_a_row > self._options.max_restarts:
                count = f"{self._options.max_restarts} times (vector.max_restarts)"
                history = f"env {index} was restarted {count} without finishing an episode, and then: "
                raise self._give_up(history + cause if self._options.max_restarts else cause) from error
        _log.warning("restarting env %s: %s", ", ".join(map(str, indices)), cause)

    def _resume(self, worker: _Worker, indices: list[int], unanswered: list[Request]) -> None:
        if repeats := max(self._envs[index].losses_in_a_row for index in indices) - 1:
            backoff_s = min(_FIRST_BACKOFF_S * 2 ** min(repeats - 1, 16), _LONGEST_BACKOFF_S)
            self._send(worker, [(HOST, "pause", (backoff_s,))])
        self.awaited -= len(unanswered)
        self.submit(unanswered)

    def _give_up(self, reason: str) -> SimulatorError:
        self.close()
        self._closed = reason
        return SimulatorError(reason)
