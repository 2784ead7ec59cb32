"""Plays a run's episodes on a pool's envs, with one call of each policy for all the rows that are ready.

An episode's seeds follow from the config's seed and the episode's number alone. Its result therefore does not
depend on which env plays it, and an episode that a crash cuts short can be played again.
"""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from simdeck.config import Config
from simdeck.config.run import FAILURES
from simdeck.core.agent_view import AgentView
from simdeck.core.batch import OptionsByEnv, Seeds
from simdeck.core.checks import finite_number
from simdeck.core.episodes import Episodes
from simdeck.core.info_keys import ACTION_MASK, CHOICE, LIFE_LOST
from simdeck.core.infos import ColumnInfos, Infos, gathered
from simdeck.core.measures import mean_measures, went_wrong
from simdeck.core.rows import BatchStep, Indices
from simdeck.core.seeds import derived_seeds
from simdeck.core.spaces import holds_objects
from simdeck.core.video import Video
from simdeck.experiments.episode import EpisodeResult, Timing, video_path
from simdeck.experiments.playing.digests import Digests
from simdeck.experiments.playing.film import Film, Frames, ending_of
from simdeck.experiments.playing.recorder import Recorder
from simdeck.experiments.playing.team import Team
from simdeck.experiments.policies import PolicyFactory, scored_agents
from simdeck.experiments.team_data import TEAM, as_team
from simdeck.experiments.trajectories import Trajectory, write_trajectories
from simdeck.vector.actions import by_env, deal_actions
from simdeck.vector.loop import EpisodeLoop
from simdeck.vector.stepper import Stepper, envs_of
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Written
from simdeck.workers.table_writer import Given


class Variant(NamedTuple):
    """The config under one list of `vector.overrides`, its policies, and the episodes that are left to it."""

    config: Config
    build_policy: PolicyFactory
    episodes: Iterator[int]


class Played(NamedTuple):
    """A finished episode, with its trajectories if the run writes a dataset."""

    result: EpisodeResult
    trajectories: list[Trajectory] | None


@dataclass
class _Game:
    """The episode that an env is playing. It lasts for all the lives of a game."""

    number: int
    seed: int
    options: dict[str, Any] | None
    film: Film | None
    reset_s: float | None = None
    """None until its first reset is done."""
    steps_s: "array[float]" = field(default_factory=lambda: array("f"))
    choice: dict[str, Any] = field(default_factory=dict)
    states: list[Any] = field(default_factory=list)
    """For a team's dataset, the global state at the reset and after each step."""


class Player:
    """Keeps an episode going on each env of a pool, until none is left. Env i plays variant i mod n.

    Videos and recordings go under `folder`. With `frames`, every episode is filmed into that instead.
    """

    def __init__(
        self, pool: Pool, variants: Sequence[Variant], folder: Path, frames: Frames | None = None
    ) -> None:
        self._pool, self._variants, self._folder, self._frames = pool, variants, folder, frames
        self._config = config = variants[0].config
        self._env = env = pool.descriptions[0]
        self._stepper = stepper = Stepper(pool, for_playing=True)
        self._agents = list(env.observation_spaces)
        self._scored = scored_agents(config.run, self._agents)
        self._team = Team(config.run, [each.build_policy for each in variants], env, len(pool))
        self._measures = config.measures
        self._episodes = Episodes(len(pool), stepper.width, self._measures, multi_agent=env.multi_agent)
        self._digests = Digests(len(pool), env.observation_spaces)
        self._recorder = Recorder(env, batched=stepper.batched) if config.run.dataset else None
        shown = {agent: each for agent, each in env.observation_spaces.items() if str(agent) in self._scored}
        self._view = AgentView(shown) if config.run.show_observations else None
        self._loop = EpisodeLoop(stepper, resets_at_once=True, starts=self._starts)
        self._loop.watchers.append(self._watch)
        # A slow simulator's reset must not hold up the other workers. A batch is quickest whole.
        self._eager = not stepper.batched and not pool.in_process
        self._games: dict[int, _Game] = {}
        self._cut_short: dict[int, int] = {}
        """By env, the episode that it is to play again."""
        self._unanswered: list[BatchStep] = []
        self._finished: list[Played] = []
        self._took_part = np.zeros(len(stepper.all_rows), np.bool_)
        self._truncated = np.zeros(len(stepper.all_rows), np.bool_)
        self._has_acted = np.zeros(len(stepper.all_rows), np.bool_)

    def play(self) -> Iterator[list[Played]]:
        """Yields after each answer of the envs, with the episodes that it has finished."""
        loop, pool = self._loop, self._pool
        loop.reset(*self._starts(self._stepper.all_envs), eager=self._eager)
        while pool.awaited:
            loop.collect()
            finished, self._finished = self._finished, []
            yield finished
            self._stepper.raise_errors()
            loop.reset_ended()
            if loop.ready and (self._eager or not pool.awaited):
                self._act()

    def close(self) -> None:
        del self._loop  # It calls this object back, and so would keep the shared memory mapped.
        with ExitStack() as closing:
            for game in self._games.values():
                if game.film:
                    closing.callback(game.film.frames.close)

    def _starts(self, envs: list[int]) -> tuple[list[int], Seeds, OptionsByEnv]:
        """Give the next episodes to those of these envs whose game is over. The others go on with theirs."""
        seeds, options = {}, {}
        for env in envs:
            if env not in self._games and (game := self._begin(env)):
                seeds[env] = game.seed
                if game.options is not None:
                    options[env] = game.options
        return [env for env in envs if env in self._games], seeds, options

    def _begin(self, env: int) -> _Game | None:
        config, _, episodes = self._variants[env % len(self._variants)]
        number = self._cut_short.pop(env) if env in self._cut_short else next(episodes, None)
        if number is None:
            return None
        seed, *policy_seeds = derived_seeds(config.seed or 0, [number], 1 + len(self._agents))
        rows = self._stepper.rows_of([env])
        self._team.reset(rows, np.array(policy_seeds))
        self._took_part[rows] = self._truncated[rows] = self._has_acted[rows] = False
        self._digests.restart(env)
        if self._recorder:
            self._recorder.restart(env)
        game = self._games[env] = _Game(number, seed, _reset_options(config, number), self._film(env, number))
        return game

    def _film(self, env: int, episode: int) -> Film | None:
        videos, frames = self._config.run.videos, self._frames
        if frames is None:
            if isinstance(videos, int) and episode >= videos:
                return None
            frames = Video(video_path(self._folder, episode), self._env.metadata.get("render_fps"))
        rows = enumerate(self._agents, env * len(self._agents))
        return Film(
            frames, self._env, {row: agent for row, agent in rows if str(agent) in self._scored}, self._view
        )

    def _films(self, envs: list[int]) -> list[Film]:
        games = map(self._games.get, envs) if self._config.run.videos else ()
        return [game.film for game in games if game and game.film]

    def _act(self) -> None:
        stepper, loop = self._stepper, self._loop
        envs, loop.ready = sorted(loop.ready), []
        if len(envs) == len(stepper.all_envs):
            envs = stepper.all_envs
        if self._config.run.videos:
            for env in envs:
                self._shoot(env)
        rows = stepper.rows_of(envs)
        if self._env.multi_agent:
            rows = rows[stepper.live[rows]]
        actions = self._team.act(rows, stepper.observations(rows), self._latest_infos(rows))
        actions, given = self._deal(rows, actions)
        for film in self._films(envs):
            film.note_actions(rows, actions)
        if self._recorder:
            self._recorder.act(envs, rows, actions)
        loop.step(envs, given, eager=self._eager)

    def _latest_infos(self, rows: Indices) -> Infos:
        steps, self._unanswered = self._unanswered, []
        if len(steps) == 1 and len(steps[0].rows) == len(rows):
            return steps[0].infos
        if not self._team.reads_infos and not any(ACTION_MASK in step.infos for step in steps):
            return ColumnInfos(len(rows), {})
        parts, lacking = [], np.ones(len(rows), np.bool_)
        for step in reversed(steps):
            at = rows.searchsorted(step.rows).clip(max=len(rows) - 1)
            wanted = ((rows[at] == step.rows) & lacking[at]).nonzero()[0]
            lacking[at[wanted]] = False
            parts.append((at[wanted], step.infos.take(wanted)))
        return gathered(len(rows), parts)

    def _deal(self, rows: Indices, actions: Any) -> tuple[Any, Given]:
        """The actions as the envs get them. An engine with a batch rounds them to their space's type."""
        table, rounds = self._stepper.table, bool(self._config.engine.batch)
        if holds_objects(actions) and rounds and table.action_tree.arrays_only:
            with suppress(
                KeyError, IndexError, TypeError, ValueError
            ):  # The env names what is wrong with one.
                if deal_actions(table, table.action_tree.stack(actions), rows, batched=True) is None:
                    return table.action_tree.unflatten([column[rows] for column in table.actions]), None
        if holds_objects(actions):
            return actions, by_env(table, rows, actions)
        return actions, deal_actions(table, actions, rows, batched=rounds)

    def _watch(self, finished: Sequence[Written]) -> None:
        stepper, games, is_reset = self._stepper, self._games, finished[0].is_reset
        step, envs = stepper.results(finished), envs_of(finished)
        progress = self._episodes.start(envs, step) if is_reset else self._episodes.add(step)
        self._digests.add(envs, step)
        if self._recorder:
            self._recorder.add(envs, step, progress)
        for film in self._films(envs):
            film.note_step(step, is_reset=is_reset)
        if self._config.run.dataset == TEAM:
            self._keep_states(envs)
        self._unanswered.append(step)
        if is_reset or self._env.multi_agent:
            self._took_part[step.rows] = True
        if np.count_nonzero(progress.began):
            began = step.rows[progress.began]
            self._team.forget(began[self._has_acted[began]])
            self._has_acted[began] = True
        if stepper.cut_short:
            self._abandon_lost(envs)
        for written in finished:
            share_s = written.seconds / len(written.envs)
            for env in written.envs:
                if (game := games.get(env)) is None:
                    continue
                if not is_reset:
                    game.steps_s.append(share_s)
                elif game.reset_s is None:
                    game.reset_s, game.choice = share_s, self._choice(env, step)
        if self._env.multi_agent or any(each.ended for each in finished):
            self._end(step, [env for each in finished for env in each.ended if env in games])

    def _keep_states(self, envs: list[int]) -> None:
        all_states = None if self._eager else self._stepper.states()
        for env in set(envs) - self._stepper.cut_short:
            state = self._pool.ask_meanwhile(env, "state") if all_states is None else all_states[env]
            self._games[env].states.append(np.array(state))

    def _choice(self, env: int, first: BatchStep) -> dict[str, Any]:
        """What the reset drew, or else the options that it was given."""
        own = (first.rows // self._stepper.width == env) & first.infos.has(CHOICE)
        if not own.any():
            return dict(self._games[env].options or {})
        return dict(first.infos.take(own.nonzero()[0][:1], [CHOICE]).dicts()[0][CHOICE] or {})

    def _abandon_lost(self, envs: list[int]) -> None:
        lost = self._stepper.cut_short.intersection(envs)
        self._stepper.cut_short -= lost
        for env in lost:
            if self._games[env].reset_s is not None:  # A new env can take an episode's first reset.
                self._abandon(env)

    def _abandon(self, env: int) -> None:
        game = self._games.pop(env)
        self._cut_short[env] = game.number
        self._loop.over.add(env)
        if game.film:
            game.film.frames.close()

    def _end(self, step: BatchStep, ended: list[int]) -> None:
        self._truncated[step.rows] = step.truncated
        life_lost = step.infos.flags(LIFE_LOST)
        going_on = () if life_lost is None else (step.rows[life_lost] // self._stepper.width).tolist()
        for env in ended:
            if env in going_on:
                continue
            game = self._games[env]
            result, trajectories = self._result(env, game), None
            self._shoot(env, result)
            if game.film and env in self._pool.lost:
                self._abandon(env)
                continue
            self._loop.over.add(env)  # An env with no agents is over as soon as it is reset.
            self._pool.finish_episode(env)
            del self._games[env]
            if game.film:
                game.film.frames.close()
            if self._config.run.videos == FAILURES and not went_wrong(result.measures):
                video_path(self._folder, game.number).unlink(missing_ok=True)
            if self._recorder:
                trajectories = self._recorder.take(env, game.seed, game.options)
                if self._config.run.dataset == TEAM:
                    trajectories = [as_team(trajectories, len(self._agents), game.states)]
                write_trajectories(self._folder, game.number, trajectories)
            self._finished.append(Played(result, trajectories))

    def _shoot(self, env: int, result: EpisodeResult | None = None) -> None:
        """Add a frame to the env's film, if it has one. The last frame tells the `result`."""
        game, table, latest = self._games[env], self._stepper.table, {}
        if game.film is None:
            return
        rendered = self._pool.ask_meanwhile(env, "render")
        if self._view:
            columns = table.observation_tree.unflatten(table.pages[self._stepper.page])
            latest = {
                agent: table.observation_tree.row(columns, row) for agent, row in self._rows_by_agent(env)
            }
        ending = ending_of(result, self._measures) if result else None
        game.film.shoot(rendered, len(game.steps_s), latest, ending)

    def _rows_by_agent(self, env: int) -> list[tuple[Any, int]]:
        """Of the agents that have taken part in the env's episode."""
        rows = enumerate(self._agents, env * len(self._agents))
        return [(agent, row) for row, agent in rows if self._took_part[row]]

    def _result(self, env: int, game: _Game) -> EpisodeResult:
        returns, measures, several = {}, {}, self._env.multi_agent
        for agent, row in self._rows_by_agent(env):
            where = f"{self._config.env.type}, in episode {game.number}{f', for {agent}' if several else ''}"
            returns[str(agent)] = finite_number(self._episodes.returns.raw[row], f"{where}: the return")
            measures[str(agent)] = self._episodes.measures.of(row, where)
        scored = [agent for agent in self._scored if agent in returns]
        return EpisodeResult(
            episode=game.number,
            seed=game.seed,
            steps=len(game.steps_s),
            raw_return=fmean([returns[agent] for agent in scored]) if scored else 0.0,
            agent_returns=returns if several else None,
            truncated=bool(self._truncated[self._stepper.table.rows_of(env)].any()),
            choice=game.choice,
            measures=mean_measures((measures[agent] for agent in scored), self._measures),
            digest=self._digests.of(env),
            timing=Timing(game.reset_s or 0.0, game.steps_s),
            agent_measures=measures if several else None,
            scored_agents=scored if several else None,
        )


def _reset_options(config: Config, episode: int) -> dict[str, Any] | None:
    record, chosen = config.record, None
    if record.episode_options and record.options:
        chosen = record.episode_options(record.options.parse(config.env.options), episode)
    return {**(chosen or {}), **config.run.reset_options} or None
