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
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.buffers.table import Table
from simdeck.workers.executors.base import Executor, Link
from simdeck.workers.executors.serial import SerialExecutor
from simdeck.workers.protocol import (
    HOST,
    ON_LOSS,
    Description,
    Failure,
    Interrupted,
    OnLoss,
    Request,
    WorkerLostError,
    Written,
)
from simdeck.workers.runtimes.interpreter import with_remedy

_TICK_S = 0.25
_FIRST_BACKOFF_S = 0.25
_LONGEST_BACKOFF_S = 10.0
_MID_EPISODE = frozenset(method for method, rule in ON_LOSS.items() if rule is OnLoss.INTERRUPT)
_STARTS_AN_EPISODE = {method for method, rule in ON_LOSS.items() if rule is OnLoss.RESEED} | {"begin_task"}
_log = logging.getLogger("simdeck.vector")

Answer = tuple[Any, Any]
"""The env or list of envs that was asked, and the result, which may be an `Interrupted` or a `Failure`."""


@dataclass(eq=False)
class _Worker:
    """One env host, as the pool sees it."""

    name: str
    envs: list[int]
    link: Link = field(init=False)
    pending: deque[Request] = field(default_factory=deque)
    heard_at: float = 0.0
    started: bool = False
    """False while it is being started or replaced."""


@dataclass(eq=False)
class _Env:
    """What the pool needs to rebuild one env, and its record of losses."""

    config: Config
    worker: _Worker
    seed: int | None
    attributes: dict[str, Any] = field(default_factory=dict)
    configurations: int = 0
    losses: int = 0


class Pool:
    """Supervised envs that answer requests. `run`, `make_vec` and a hosted `make` are all built on it.

    An env may have one request at a time, and every request gets one answer from `collect`.
    """

    def __init__(
        self, configs: Sequence[Config], executor: Executor, options: VectorOptions, *, batched: bool = False
    ) -> None:
        """If it is `batched`, envs join their engine's batch, and only a `Stepper` can step them."""
        self._batched = batched
        self._executor = executor
        self._options = options
        self._workers: dict[Link, _Worker] = {}
        self._answers: list[Answer] = []
        self._table: tuple[Layout, SharedMemory | Table | None] | None = None
        self._starting = set(range(len(configs)))
        """The envs whose next reset may start a server, or build them again."""
        self._losses_in_a_row: dict[int, int] = {}
        self._in_doubt = False
        """Set during the bookkeeping, so that it stays set if Ctrl-C cuts that short."""
        self._next_check = 0.0
        self._supervising = False  # Errors at start-up are raised, not retried.
        self._closed: str | None = None
        self._owner = os.getpid()
        self.memory = executor.memory
        self.in_process = executor.in_process
        self.host = executor.host if isinstance(executor, SerialExecutor) else None
        """The envs' host, if it is in this process."""
        self.awaited = 0
        """How many requests have been submitted and not collected."""
        self.lost: dict[int, str] = {}
        """Why an env's episode was cut short, until its next one begins."""
        self.restarted: dict[int, str] = {}
        """The cause, for each env that was replaced since its entry was last taken away."""
        try:
            self._all_workers = workers = [
                _Worker(f"worker {n}", envs) for n, envs in enumerate(executor.place(configs))
            ]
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
        if self._in_doubt:
            self.start_over()
        self._in_doubt = True
        self._submit(requests, eager)
        self._in_doubt = False

    def collect(self) -> list[Answer]:
        """Wait for at least one answer."""
        self.require_open()
        assert self.awaited
        self._in_doubt = True
        while not self._answers:
            now = time.monotonic()  # Taken first: whoever had answered by now is heard below.
            for link in self._executor.wait(_TICK_S):
                self._receive(self._workers[link])
            if now > self._next_check:
                self._check_deadlines(now)
        answers, self._answers = self._answers, []
        self.awaited -= len(answers)
        self._in_doubt = False
        return answers

    def ask(self, requests: Sequence[Request]) -> list[Any]:
        """The results of these requests, in their order. Answers still due to others are dropped."""
        self.drain()
        self.submit(requests)
        results: dict[int, Any] = {}
        while self.awaited:
            for asked, result in self.collect():
                if type(result) is Failure:
                    raise result.error
                results[_envs(asked)[0]] = result
        return [results[_envs(asked)[0]] for asked, _, _ in requests]

    def ask_meanwhile(self, env: int, method: str) -> Any:
        """One idle env's result, while the answers that are due to lists of other envs stay due."""
        self.submit([(env, method, ())], eager=True)
        answers = self.collect()
        while env not in (asked := [each[0] for each in answers]):
            answers += self.collect()
        result = answers.pop(asked.index(env))[1]
        self._answers, self.awaited = answers, self.awaited + len(answers)
        if type(result) is Failure:
            raise result.error
        return result

    def ask_all(self, method: str, *arguments: Any) -> list[Any]:
        return self.ask([(env, method, arguments) for env in range(len(self))])

    def drain(self) -> None:
        """Wait for the answers that are due, and drop them."""
        if self._in_doubt:
            self.start_over()
        while self.awaited:
            self.collect()

    def start_over(self) -> None:
        """Forget every request, after Ctrl-C has left it unknown which were sent and which answered."""
        self.require_open()
        self._in_doubt = True
        for worker in self._all_workers:
            if not (worker.started and worker.link.discard_answers(self._deadline(worker)[1])):
                worker.started = False
                self._workers.pop(worker.link, None)
                worker.link.close()
                self.lost |= dict.fromkeys(worker.envs, f"{worker.name} was interrupted")
            worker.pending.clear()
            if not worker.started:
                self._start(worker)
        self._starting.update(range(len(self)))
        self._answers, self.awaited, self._in_doubt = [], 0, False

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
            env.config = config
            env.configurations += 1
            seed = None if env.seed is None else derived_seeds(env.seed, [env.configurations])[0]
            requests.append((index, "configure", (self._executor.pack(config), seed)))
        self._starting.update(range(len(self)))
        self.ask(requests)

    def share(self, layout: Layout, place: SharedMemory | Table | None) -> None:
        """Have the hosts write into this table, or the one in this memory, or else send their rows."""
        self._table = layout, place
        for worker in self._workers.values():
            self._send(worker, [(HOST, "share", self._table)])

    def finish_episode(self, *envs: int) -> None:
        """Note that envs finished an episode, so that their earlier losses no longer count against them."""
        if self._losses_in_a_row:
            for env in self._losses_in_a_row.keys() & envs:
                del self._losses_in_a_row[env]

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
            setup.append(
                (HOST, "add_env", (index, self._executor.pack(env.config), env.attributes, self._batched))
            )
        if self._table:
            setup.append((HOST, "share", self._table))
        self._send(worker, setup)
        worker.started = True

    def _submit(self, requests: Iterable[Request], eager: bool = False) -> None:
        batches: dict[_Worker, list[Request]] = {}
        for request in requests:
            asked = request[0]
            if self.lost and request[1] in _MID_EPISODE:
                if (asked := self._interrupt_lost(asked)) is None:
                    continue
                request = asked, request[1], request[2]
            worker = self._envs[asked[0] if type(asked) is list else asked].worker
            batches.setdefault(worker, []).append(request)
        for worker, batch in batches.items():
            self._send(worker, batch, eager)
            self.awaited += len(batch)

    def _interrupt_lost(self, asked: Any) -> Any:
        """Answer for each env whose episode is lost. Returns the others; None if there are none."""
        is_many = type(asked) is list
        for env in self.lost.keys() & _envs(asked):
            self._answers.append(([env] if is_many else env, Interrupted(self.lost[env])))
            self.awaited += 1
        others = [env for env in _envs(asked) if env not in self.lost]
        if not others:
            return None
        return others if is_many else asked

    def _send(self, worker: _Worker, requests: list[Request], eager: bool = False) -> None:
        worker.link.send(
            [each if each[1] in _MID_EPISODE else self._prepare(each) for each in requests], eager
        )
        if not worker.pending:
            worker.heard_at = time.monotonic()
        worker.pending.extend(requests)

    def _prepare(self, request: Request) -> Request:
        asked, method, arguments = request
        if method == "reset_rows":
            if not (given := arguments[0]) and not self.lost:
                return request
            seeds = {
                env: self._seed(env, given.get(env)) for env in (given.keys() | self.lost.keys()) & set(asked)
            }
            return (
                asked,
                method,
                ({env: seed for env, seed in seeds.items() if seed is not None}, *arguments[1:]),
            )
        if method == "reset":
            return asked, method, (self._seed(asked, arguments[0]), *arguments[1:])
        if ON_LOSS[method] is OnLoss.RESET_FIRST and asked in self.lost:
            return asked, "reset_first", (self._seed(asked, None), method, arguments)
        return request

    def _seed(self, index: int, given: int | None) -> int | None:
        """The seed of a reset.

        A replaced env gets a new one, so that it repeats no episode yet stays seeded.
        """
        env = self._envs[index]
        if given is not None:
            env.seed = given
        elif index in self.lost and env.seed is not None:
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
            request = worker.pending.popleft()
            if type(result) is Written and len(result.envs) < len(request[0]):
                self._split(worker, request, result)
            else:
                self._take(worker, request, result)

    def _split(self, worker: _Worker, request: Request, written: Written) -> None:
        """Treat the envs that a host has done, those that failed and the rest as three requests."""
        asked, method, arguments = request
        failed, failure = written.failed or ([], None)
        self.awaited += bool(written.envs) + bool(failed) - 1
        if written.envs:
            self._take(worker, (written.envs, method, arguments), written)
        if failed:
            self._take(worker, (failed, method, arguments), failure)
        if rest := sorted(set(asked).difference(written.envs, failed)):
            self._submit([(rest, method, arguments)])

    def _take(self, worker: _Worker, request: Request, result: Any) -> None:
        asked, method, _ = request
        if type(result) is Failure:
            if asked == HOST:
                raise self._give_up(f"{worker.name} could not be set up") from result.error
            envs = _envs(asked)
            if self._supervising and isinstance(result.error, SimulatorError):
                self._record_loss(envs, f"env {envs[0]}: {result.error}", result.error)
                self._resume(worker, envs, [request])
                return
            if not self._supervising:
                result = Failure(with_remedy(result.error, self._envs[envs[0]].config))
        elif asked == HOST:
            return
        elif method in _STARTS_AN_EPISODE:
            self._starting.difference_update(_envs(asked))
            if self.lost:
                for env in self.lost.keys() & _envs(asked):
                    del self.lost[env]
        self._answers.append((asked, result))

    def _check_deadlines(self, now: float) -> None:
        self._next_check = now + _TICK_S
        for worker in list(self._workers.values()):
            option, limit_s = self._deadline(worker)
            if worker.pending and now - worker.heard_at > limit_s:
                cause = worker.link.abandon(f"did not answer within {limit_s:g} s (vector.{option})")
                self._replace_worker(worker, cause)

    def _deadline(self, worker: _Worker) -> tuple[str, float]:
        """The option that limits how long the worker may be silent, and its seconds."""
        option = "start_timeout_s" if any(map(self._may_start_a_simulator, worker.pending)) else "timeout_s"
        return option, getattr(self._options, option)

    def _may_start_a_simulator(self, request: Request) -> bool:
        asked, method, _ = request
        if asked == HOST or method == "probe":
            return True
        return ON_LOSS[method] is not OnLoss.INTERRUPT and not self._starting.isdisjoint(_envs(asked))

    def _replace_worker(self, worker: _Worker, cause: str) -> None:
        worker.started = False
        del self._workers[worker.link]
        if not self._supervising:
            raise self._give_up(cause)
        self._record_loss(worker.envs, cause, None)
        unanswered = [request for request in worker.pending if request[0] != HOST]
        worker.pending.clear()
        self._start(worker)
        self._resume(worker, worker.envs, unanswered)

    def _record_loss(self, indices: list[int], cause: str, error: Exception | None) -> None:
        self._starting.update(indices)
        for index in indices:
            self.lost[index] = self.restarted[index] = cause
            self._envs[index].losses += 1
            in_a_row = self._losses_in_a_row[index] = self._losses_in_a_row.get(index, 0) + 1
            if in_a_row > self._options.max_restarts:
                count = f"{self._options.max_restarts} times (vector.max_restarts)"
                history = f"env {index} was restarted {count} without finishing an episode, and then: "
                raise self._give_up(history + cause if self._options.max_restarts else cause) from error
        _log.warning("restarting env %s: %s", ", ".join(map(str, indices)), cause)

    def _resume(self, worker: _Worker, indices: list[int], unanswered: list[Request]) -> None:
        if repeats := max(self._losses_in_a_row[index] for index in indices) - 1:
            backoff_s = min(_FIRST_BACKOFF_S * 2 ** min(repeats - 1, 16), _LONGEST_BACKOFF_S)
            self._send(worker, [(HOST, "pause", (backoff_s,))])
        self.awaited -= len(unanswered)
        self._submit(unanswered)

    def _give_up(self, reason: str) -> SimulatorError:
        self.close()
        self._closed = reason
        return SimulatorError(reason)


def _envs(asked: Any) -> list[int]:
    """The envs that a request is for."""
    return asked if type(asked) is list else [asked]
