"""One episode of a run, as a generator of requests, so that it can be played wherever its env is."""

import hashlib
import struct
from array import array
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from simdeck.config import Config
from simdeck.core.returns import Tally, game_goes_on
from simdeck.core.step import (
    SOLE_AGENT,
    Agent,
    Outcome,
    Outcomes,
    Spaces,
    agent_spaces,
    is_multi_agent,
    reset_outcomes,
    step_outcomes,
)
from simdeck.core.video import Video
from simdeck.policies import Policy

PolicyFactory = Callable[[Space[Any], Space[Any]], Policy]


class Reset(NamedTuple):
    seed: int | None
    options: dict[str, Any] | None


class Step(NamedTuple):
    action: Any


class Render(NamedTuple):
    pass


Request = Reset | Step | Render


@dataclass(frozen=True)
class Timing:
    """From each request to its answer, so with the transport and without the policy."""

    reset_s: float
    steps_s: "array[float]"


@dataclass(frozen=True)
class EpisodeResult:
    episode: int
    seed: int
    steps: int
    raw_return: float
    """The mean over agents."""
    agent_returns: dict[str, float] | None
    """None for a single-agent env."""
    truncated: bool
    choice: dict[str, Any]
    measures: dict[str, float]
    digest: str
    timing: Timing | None = field(default=None, compare=False)


class Player:
    """Plays a config's episodes on one env. Episode k depends on the config and on k alone."""

    def __init__(
        self,
        config: Config,
        build_policy: PolicyFactory,
        video_folder: Path,
        *,
        multi_agent: bool,
        observation_spaces: Spaces,
        action_spaces: Spaces,
        fps: float | None,
    ) -> None:
        self._config = config
        self._video_folder = video_folder
        self._multi_agent = multi_agent
        self._spaces = observation_spaces
        self._fps = fps
        self._policies = {a: build_policy(space, action_spaces[a]) for a, space in observation_spaces.items()}

    @classmethod
    def for_env(cls, env: Any, config: Config, build_policy: PolicyFactory, video_folder: Path) -> "Player":
        observation_spaces, action_spaces = agent_spaces(env)
        return cls(
            config,
            build_policy,
            video_folder,
            multi_agent=is_multi_agent(env),
            observation_spaces=observation_spaces,
            action_spaces=action_spaces,
            fps=getattr(env, "metadata", {}).get("render_fps"),
        )

    def play(self, episode: int) -> Generator[Request, Any, EpisodeResult]:
        """Send back what the env returns for each request. Close it to abandon the episode."""
        env_seed, *policy_seeds = episode_seeds(self._config.seed or 0, episode, 1 + len(self._policies))
        for policy, seed in zip(self._policies.values(), policy_seeds, strict=True):
            policy.reset(seed)
        log = _Log(self._spaces)
        options = self._reset_options(episode)
        with ExitStack() as cleanup:
            video = None
            if episode < self._config.run.videos:
                path = self._video_folder / f"episode-{episode:04}.mp4"
                video = cleanup.enter_context(closing(Video(path, self._fps)))
            asked = perf_counter()
            answer = yield Reset(env_seed, options)
            timing = Timing(perf_counter() - asked, array("f"))
            live = log.start(self._after_reset(answer))
            choice = next((each.info["choice"] for each in live.values() if "choice" in each.info), options)
            while True:
                if video:
                    video.add((yield Render()))
                if not live:
                    break
                request, asked = Step(self._act(live)), perf_counter()
                answer = yield request
                timing.steps_s.append(perf_counter() - asked)
                outcomes = step_outcomes(answer, multi_agent=self._multi_agent)
                live = log.add(outcomes)
                if not live and game_goes_on(outcomes):
                    live = log.start(self._after_reset((yield Reset(None, None))))
        returns = {str(agent): tally.raw_return for agent, tally in log.tallies.items()}
        return EpisodeResult(
            episode=episode,
            seed=env_seed,
            steps=log.steps,
            raw_return=fmean(returns.values()) if returns else 0.0,
            agent_returns=returns if self._multi_agent else None,
            truncated=any(outcome.truncated for outcome in log.last.values()),
            choice=dict(choice or {}),
            measures=_measures(self._config.record.measures, log.last),
            digest=log.digest.hexdigest(),
            timing=timing,
        )

    def _reset_options(self, episode: int) -> dict[str, Any] | None:
        record, chosen = self._config.record, None
        if record.episode_options and record.options:
            chosen = record.episode_options(record.options.parse(self._config.env.options), episode)
        return {**(chosen or {}), **self._config.run.reset_options} or None

    def _after_reset(self, result: Any) -> Outcomes:
        outcomes = reset_outcomes(result, multi_agent=self._multi_agent)
        return {agent: outcome for agent, outcome in outcomes.items() if agent in self._policies}

    def _act(self, live: Outcomes) -> Any:
        actions = {agent: self._policies[agent].act(now.observation, now.info) for agent, now in live.items()}
        return actions if self._multi_agent else actions[SOLE_AGENT]


def serve(env: Any, request: Request) -> Any:
    if isinstance(request, Step):
        return env.step(request.action)
    return (
        env.reset(seed=request.seed, options=request.options) if isinstance(request, Reset) else env.render()
    )


def episode_seeds(seed: int, episode: int, count: int) -> list[int]:
    # 31 bits, since many simulators take a signed 32-bit seed.
    return [
        int(word) >> 1 for word in np.random.SeedSequence(seed, spawn_key=(episode,)).generate_state(count)
    ]


class _Log:
    """What is kept of an episode while it is played."""

    def __init__(self, observation_spaces: Spaces) -> None:
        self._spaces = observation_spaces
        self.tallies: dict[Agent, Tally] = {}
        self.last: Outcomes = {}
        self.steps = 0
        self.digest = hashlib.sha256()

    def start(self, outcomes: Outcomes) -> Outcomes:
        return self._record(outcomes, Tally.start)

    def add(self, outcomes: Outcomes) -> Outcomes:
        self.steps += 1
        return self._record(outcomes, Tally.add)

    def _record(self, outcomes: Outcomes, count: Callable[[Tally, Outcome], None]) -> Outcomes:
        """Returns the agents that go on. The order is the declared one, whatever the env's dicts have."""
        ordered = {agent: outcomes[agent] for agent in self._spaces if agent in outcomes}
        for agent, outcome in ordered.items():
            count(self.tallies.setdefault(agent, Tally()), outcome)
            self._hash(self._spaces[agent], outcome.observation)
            self.digest.update(struct.pack("<d", outcome.reward))
        self.last |= ordered
        return {agent: outcome for agent, outcome in ordered.items() if not outcome.done}

    def _hash(self, space: Space[Any], value: Any) -> None:
        if isinstance(space, spaces.Dict):
            for name, part in space.items():
                self._hash(part, value[name])
        elif isinstance(space, spaces.Tuple):
            for part, item in zip(space, value, strict=True):
                self._hash(part, item)
        elif space.shape is None:  # Text, sequences and graphs.
            self.digest.update(repr(space.to_jsonable([value])).encode())
        else:
            self.digest.update(np.ascontiguousarray(value, space.dtype).data)


def _measures(keys: Mapping[str, str], last: Outcomes) -> dict[str, float]:
    """Each is the mean over the agents that report it."""
    values = {
        name: [float(o.info[key]) for o in last.values() if key in o.info] for name, key in keys.items()
    }
    return {name: fmean(each) for name, each in values.items() if each}
