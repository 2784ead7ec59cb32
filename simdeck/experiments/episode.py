"""Plays one episode of a run, wherever its env is.

`Player.play` is a generator that never touches an env. It yields a request (`Reset`, `Step` or `Render`),
is sent the env's answer, and at the end returns the `EpisodeResult`. So the same code serves an env in this
process (`answering`), an env in a worker, and a whole episode on a Ray node, and one process can keep an
episode going on each of many envs without threads. An episode's seeds follow from the config's seed and
the episode's number alone. Its result therefore does not depend on which env plays it, and an episode that
a crash cuts short can be closed and played again.
"""

import hashlib
import struct
from array import array
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np

from simdeck.config import Config
from simdeck.core import info_keys
from simdeck.core.agent_view import AgentView
from simdeck.core.checks import ResultCheck, finite_number
from simdeck.core.measures import Measure, mean_measures
from simdeck.core.returns import Tally, game_goes_on
from simdeck.core.seeds import derived_seeds
from simdeck.core.spaces import Tree, leaf_spaces
from simdeck.core.step import (
    SOLE_AGENT,
    Agent,
    Outcome,
    Outcomes,
    agent_spaces,
    is_multi_agent,
    reset_outcomes,
    step_outcomes,
)
from simdeck.core.video import Video
from simdeck.experiments.policies import PolicyFactory, scored_agents
from simdeck.experiments.trajectories import Recorder
from simdeck.workers.protocol import Description

VIDEOS = "videos"


class Reset(NamedTuple):
    """A request to reset the env."""

    seed: int | None
    options: dict[str, Any] | None


class Step(NamedTuple):
    """A request to step the env."""

    action: Any


class Render(NamedTuple):
    """A request for the env's picture."""


Request = Reset | Step | Render


@dataclass(frozen=True)
class Timing:
    """The seconds from each request to its answer, so with the transport and without the policy."""

    reset_s: float
    steps_s: "array[float]"


@dataclass(frozen=True)
class EpisodeResult:
    """What is kept of a finished episode. The fields by agent are None for a single-agent env."""

    episode: int
    seed: int
    steps: int
    raw_return: float
    """The mean over the scored agents."""
    agent_returns: dict[str, float] | None
    truncated: bool
    choice: dict[str, Any]
    measures: dict[str, float]
    """Each is the mean over the scored agents that report it."""
    digest: str
    timing: Timing | None = field(default=None, compare=False)
    agent_measures: dict[str, dict[str, float]] | None = None
    scored_agents: list[str] | None = None


class Player:
    """Plays a config's episodes on one env, with a policy for each agent. Its files go under `folder`."""

    def __init__(self, config: Config, build_policy: PolicyFactory, folder: Path, env: Description) -> None:
        self._config = config
        self._folder = folder
        self._env = env
        self._measures = config.record.declared_measures
        self._scored = scored_agents(config.run, env.observation_spaces)
        self._policies = {
            agent: build_policy(agent, space, env.action_spaces[agent])
            for agent, space in env.observation_spaces.items()
        }
        self._hashers = {agent: _Hasher(space) for agent, space in env.observation_spaces.items()}
        shown = {
            agent: space for agent, space in env.observation_spaces.items() if str(agent) in self._scored
        }
        self._view = AgentView(shown) if config.run.show_observations else None

    @classmethod
    def for_env(cls, env: Any, config: Config, build_policy: PolicyFactory, folder: Path) -> Self:
        """A player for an env in this process."""
        metadata = dict(getattr(env, "metadata", {}))
        return cls(
            config, build_policy, folder, Description(is_multi_agent(env), *agent_spaces(env), metadata, None)
        )

    def play(self, episode: int) -> Generator[Request, Any, EpisodeResult]:
        """Yields requests, and must be sent the env's answer to each. Close it to abandon the episode."""
        env_seed, *policy_seeds = derived_seeds(self._config.seed or 0, [episode], 1 + len(self._policies))
        for policy, seed in zip(self._policies.values(), policy_seeds, strict=True):
            policy.reset(seed)
        recorder = Recorder(self._env) if self._config.run.dataset else None
        log = _Log(self._hashers, recorder, self._measures)
        options = self._reset_options(episode)
        with ExitStack() as cleanup:
            video = None
            if episode < self._config.run.videos:
                path = self._folder / VIDEOS / f"episode-{episode:04}.mp4"
                video = cleanup.enter_context(closing(Video(path, self._env.metadata.get("render_fps"))))
            request, asked = Reset(env_seed, options), perf_counter()
            answer = yield request
            timing = Timing(perf_counter() - asked, array("f"))
            live = log.start(request, self._after_reset(answer))
            choices = (each.info[info_keys.CHOICE] for each in live.values() if info_keys.CHOICE in each.info)
            choice = dict(next(choices, options) or {})
            while True:
                if video:
                    video.add(self._frames((yield Render()), log.last))
                if not live:
                    break
                actions = {
                    agent: self._policies[agent].act(now.observation, now.info) for agent, now in live.items()
                }
                if recorder:
                    recorder.act(actions)
                asked = perf_counter()
                answer = yield Step(actions if self._env.multi_agent else actions[SOLE_AGENT])
                timing.steps_s.append(perf_counter() - asked)
                outcomes = step_outcomes(answer, multi_agent=self._env.multi_agent)
                live = log.add(outcomes)
                if not live and game_goes_on(outcomes):
                    request = Reset(None, None)
                    live = log.start(request, self._after_reset((yield request)))
        result = self._result(episode, env_seed, choice, log, timing)
        if recorder:
            recorder.save(self._folder, episode)
        return result

    def _reset_options(self, episode: int) -> dict[str, Any] | None:
        record, chosen = self._config.record, None
        if record.episode_options and record.options:
            chosen = record.episode_options(record.options.parse(self._config.env.options), episode)
        return {**(chosen or {}), **self._config.run.reset_options} or None

    def _frames(self, rendered: Any, latest: Outcomes) -> list[Any]:
        scenes = rendered if isinstance(rendered, list) else [rendered]
        return [self._view.beside(scene, latest) for scene in scenes] if self._view else scenes

    def _after_reset(self, result: Any) -> Outcomes:
        return reset_outcomes(result, multi_agent=self._env.multi_agent)

    def _result(
        self, episode: int, seed: int, choice: dict[str, Any], log: "_Log", timing: Timing
    ) -> EpisodeResult:
        returns, measures, several = {}, {}, self._env.multi_agent
        for agent, tally in log.tallies.items():
            where = f"{self._config.env.type}, in episode {episode}{f', for {agent}' if several else ''}"
            returns[str(agent)] = finite_number(tally.raw_return, f"{where}: the return")
            values = log.measures(agent)
            measures[str(agent)] = {
                name: finite_number(
                    value, f"{where}: the measure {name} (info[{self._measures[name].key!r}])"
                )
                for name, value in values.items()
            }
        scored = [agent for agent in self._scored if agent in returns]
        return EpisodeResult(
            episode=episode,
            seed=seed,
            steps=log.steps,
            raw_return=fmean(returns[agent] for agent in scored) if scored else 0.0,
            agent_returns=returns if several else None,
            truncated=any(outcome.truncated for outcome in log.last.values()),
            choice=choice,
            measures=mean_measures((measures[agent] for agent in scored), self._measures),
            digest=log.digest.hexdigest(),
            timing=timing,
            agent_measures=measures if several else None,
            scored_agents=scored if several else None,
        )


def answering(env: Any, name: str) -> Callable[[Request], Any]:
    """A function that answers requests with an env in this process, and checks what the env returns."""
    check = ResultCheck(name, agent_spaces(env)[0], multi_agent=is_multi_agent(env))

    def answer(request: Request) -> Any:
        if isinstance(request, Step):
            return check.step(env.step(request.action))
        if isinstance(request, Reset):
            return check.reset(env.reset(seed=request.seed, options=request.options))
        return env.render()

    return answer


def columns(rows: Iterable[dict[str, float]]) -> dict[str, list[float]]:
    """For each name, its values in the rows that have it."""
    found: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            found.setdefault(name, []).append(value)
    return found


class _Hasher:
    """Feeds the observations of one space to a digest, as bytes that do not depend on how they travelled."""

    def __init__(self, space: Any) -> None:
        self._tree = Tree(space)
        self._leaves = [leaf for _, leaf in leaf_spaces(space)]

    def __call__(self, digest: "hashlib._Hash", observation: Any) -> None:
        for space, value in zip(self._leaves, self._tree.flatten(observation), strict=True):
            if space.shape is None:  # Text, sequences and graphs.
                digest.update(repr(space.to_jsonable([value])).encode())
            else:
                digest.update(np.ascontiguousarray(value, space.dtype).data)


class _Log:
    """An episode's running totals: its steps, its digest, and each agent's return and latest outcome."""

    def __init__(
        self, hashers: dict[Agent, _Hasher], recorder: Recorder | None, measures: Mapping[str, Measure]
    ) -> None:
        self._measures = measures
        self._of_all_steps = {name: each for name, each in measures.items() if each.over != "last"}
        self._totals: dict[tuple[Agent, str], Any] = {}
        self._hashers = hashers
        self._recorder = recorder
        self.tallies: dict[Agent, Tally] = {}
        self.last: Outcomes = {}
        self.steps = 0
        self.digest = hashlib.sha256()

    def start(self, request: Reset, outcomes: Outcomes) -> Outcomes:
        """Count a reset. Returns the agents that act next."""
        if self._recorder:
            self._recorder.start(outcomes, *request)
        return self._record(outcomes, Tally.start)

    def add(self, outcomes: Outcomes) -> Outcomes:
        """Count a step. Returns the agents that act next."""
        self.steps += 1
        if self._recorder:
            self._recorder.add(outcomes)
        for name, measure in self._of_all_steps.items():
            for agent, outcome in outcomes.items():
                if measure.key in outcome.info:
                    so_far = self._totals.get((agent, name), 0.0)
                    self._totals[agent, name] = measure.fold(so_far, outcome.info[measure.key])
        return self._record(outcomes, Tally.add)

    def measures(self, agent: Agent) -> dict[str, Any]:
        """The agent's measures so far. One whose key its infos lacked is left out."""
        found, last = {}, self.last[agent].info
        for name, measure in self._measures.items():
            if (agent, name) in self._totals:
                found[name] = self._totals[agent, name]
            elif measure.over == "last" and measure.key in last:
                found[name] = last[measure.key]
        return found

    def _record(self, outcomes: Outcomes, count: Callable[[Tally, Outcome], None]) -> Outcomes:
        # The digest must not depend on the order of the env's dicts.
        ordered = {agent: outcomes[agent] for agent in self._hashers if agent in outcomes}
        for agent, outcome in ordered.items():
            count(self.tallies.setdefault(agent, Tally()), outcome)
            self._hashers[agent](self.digest, outcome.observation)
            self.digest.update(struct.pack("<d", outcome.reward))
        self.last |= ordered
        return {agent: outcome for agent, outcome in ordered.items() if not outcome.done}
