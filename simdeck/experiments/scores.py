"""From episodes to scores: mean returns and measures with their intervals, overall and for each agent."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel, ConfigDict

from simdeck.config.run import OTHERS, RunOptions
from simdeck.core.measures import Measure
from simdeck.experiments.episode import EpisodeResult, columns
from simdeck.experiments.statistics import Interval, mean_interval, share_interval

Sample = Sequence[EpisodeResult]
"""The episodes that make one independent value: a single episode, or all those of one trained agent."""


class Stored(BaseModel):
    """Base class of the parts of a results file."""

    model_config = ConfigDict(ser_json_inf_nan="strings")


class Estimate(Stored):
    """A figure with its 95% interval, which one value alone cannot give."""

    value: float
    interval: Interval | None


class Score(Stored):
    """The mean return and the measures of the scored agents together."""

    mean_return: Estimate
    measures: dict[str, Estimate]


class AgentScore(Score):
    """The mean return and the measures of one agent."""

    policy: str
    scored: bool
    """Whether the agent counts towards the overall score."""


def overall_score(samples: Sequence[Sample], measures: Mapping[str, Measure]) -> Score:
    """The score of these samples. Its intervals count them, not the episodes within them."""
    return _score([[(each.raw_return, each.measures) for each in sample] for sample in samples], measures)


def agent_scores(
    samples: Sequence[Sample], options: RunOptions, measures: Mapping[str, Measure]
) -> dict[str, AgentScore]:
    """As `overall_score`, for each agent of a multi-agent env, over the episodes that it took part in."""
    episodes = [each for sample in samples for each in sample]
    scored = {agent for each in episodes for agent in each.scored_agents or ()}
    choices, scores = options.choices(), {}
    for agent in dict.fromkeys(agent for each in episodes for agent in each.agent_returns or ()):
        own = [
            [
                (each.agent_returns[agent], (each.agent_measures or {}).get(agent, {}))
                for each in sample
                if each.agent_returns and agent in each.agent_returns
            ]
            for sample in samples
        ]
        score = _score(own, measures)
        policy = (choices.get(agent) or choices[OTHERS]).name
        scores[agent] = AgentScore(**dict(score), policy=policy, scored=agent in scored)
    return scores


def alike_agents(scores: Mapping[str, AgentScore]) -> dict[str, AgentScore]:
    """One entry for the agents that share their policy and all their figures, as a team's do."""
    groups: dict[str, list[str]] = {}
    for agent, score in scores.items():
        groups.setdefault(score.model_dump_json(), []).append(agent)
    named = {}
    for agents in groups.values():
        is_everyone = len(agents) == len(scores) > 2
        named[f"all {len(agents)} agents" if is_everyone else ", ".join(agents)] = scores[agents[0]]
    return named


def combined_digest(results: Iterable[EpisodeResult]) -> str:
    """One hash of the episodes' digests, in the order given."""
    return hashlib.sha256("".join(result.digest for result in results).encode()).hexdigest()


def number(value: float) -> str:
    """Three significant digits, with no exponent for the usual sizes."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:.3g}"


def estimate_text(estimate: Estimate) -> str:
    """As in `0.8 [0.444, 0.975]`."""
    interval = f" [{', '.join(map(number, estimate.interval))}]" if estimate.interval else ""
    return number(estimate.value) + interval


def measures_text(measures: dict[str, Estimate]) -> str:
    """Every measure with its name and interval, on one line."""
    return ", ".join(f"{name} {estimate_text(each)}" for name, each in measures.items())


def _score(samples: Iterable[list[tuple[float, dict[str, float]]]], measures: Mapping[str, Measure]) -> Score:
    returns, by_sample = [], []
    for sample in filter(None, samples):
        returns.append(fmean([raw_return for raw_return, _ in sample]))
        by_sample.append(columns(row for _, row in sample))
    estimates = {}
    for name in dict.fromkeys(name for each in by_sample for name in each):
        # A run that goes on may hold a measure that the env no longer declares.
        share = measures[name].share if name in measures else None
        estimates[name] = _estimate([each[name] for each in by_sample if name in each], share)
    mean_return = Estimate(value=fmean(returns), interval=mean_interval(np.array(returns)))
    return Score(mean_return=mean_return, measures=estimates)


def _estimate(samples: list[list[float]], share: bool | None) -> Estimate:
    """A measure's mean, from each sample's episodes. `share` is as in `Measure`."""
    means, episodes = np.array([fmean(each) for each in samples]), np.concatenate(samples)
    if share is not False and np.isin(episodes, (0, 1)).all():
        interval = share_interval(means, trials=len(episodes))
    elif share and np.all((episodes >= 0) & (episodes <= 1)):
        interval = share_interval(means)
    else:
        interval = mean_interval(means)
    return Estimate(value=fmean(means), interval=interval)
