"""The video of one episode: the env's pictures, each with a caption of what has just happened."""

from collections.abc import Mapping
from numbers import Real
from statistics import fmean
from typing import Any, Protocol

import numpy as np
from gymnasium import Space

from simdeck.core.agent_view import AgentView
from simdeck.core.captions import Caption, with_caption
from simdeck.core.entries import entries_of
from simdeck.core.info_keys import KMH_PER_UNIT
from simdeck.core.measures import MAIN_MEASURES, Measure, went_wrong
from simdeck.core.rows import BatchStep, Indices
from simdeck.core.spaces import Tree, column_space, holds_objects
from simdeck.core.step import Agent
from simdeck.experiments.episode import EpisodeResult
from simdeck.workers.protocol import Description

_MOST_ACTIONS, _MOST_NUMBERS = 12, 6


class Frames(Protocol):
    """Where a film's frames go, such as a `Video`."""

    def add(self, frame: Any) -> None: ...
    def close(self) -> None: ...


class Film:
    """Follows the scored agents of one env through an episode, and writes its frames.

    Args:
        frames: Where they go.
        env: What is filmed.
        agents: The scored agents, by their rows.
        view: Draws their observations beside the scene.
    """

    def __init__(
        self, frames: Frames, env: Description, agents: Mapping[int, Agent], view: AgentView | None
    ) -> None:
        self.frames = frames
        self._env, self._agents, self._view = env, agents, view
        self._rows = np.array(list(agents))
        self._action_tree = Tree(column_space(env.action_spaces))
        self._action = self._reward = self._speed = ""

    def note_actions(self, rows: Indices, actions: Any) -> None:
        """Take its agents' actions from those of many rows."""
        texts = []
        for at in self._own(rows)[:_MOST_ACTIONS].tolist():
            action = actions[at] if holds_objects(actions) else self._action_tree.row(actions, at)
            texts.append(_action_text(action, self._env.action_spaces[self._agents[rows[at]]]))
        if texts:
            self._action = f"action {' | '.join(texts)}"

    def note_step(self, step: BatchStep, *, is_reset: bool) -> None:
        """Take its agents' mean reward and speed from the results of many rows."""
        if not len(own := self._own(step.rows)):
            return
        self._reward = "" if is_reset else f"reward {step.rewards[own].mean():+z.3g}"
        if key := next((key for key in KMH_PER_UNIT if key in step.infos), None):
            given = [info.get(key) for info in step.infos.take(own, [key]).dicts()]
            if speeds := [each for each in given if isinstance(each, Real)]:
                self._speed = f"{KMH_PER_UNIT[key] * fmean(speeds):.0f} km/h"

    def shoot(
        self, rendered: Any, steps: int, observations: Mapping[Agent, Any], ending: Caption | None
    ) -> None:
        """Add what `render` gave. `ending` is what the episode's last frame says."""
        figures = "   ".join(filter(None, (f"step {steps}", self._speed, self._reward)))
        scenes = rendered if isinstance(rendered, list) else [rendered]
        for number, scene in enumerate(scenes, start=1):
            picture = self._view.beside(scene, observations) if self._view else scene
            second = Caption(self._action)
            if ending and number == len(scenes):
                second = Caption(f"{ending.text}   {self._action}", ending.tone)
            self.frames.add(with_caption(picture, [Caption(figures), second]))

    def _own(self, rows: Indices) -> Indices:
        return np.flatnonzero((rows[:, None] == self._rows).any(axis=1))


def ending_of(result: EpisodeResult, measures: Mapping[str, Measure]) -> Caption:
    """How an episode ended, as in `crash, return 12.5`."""
    happened = []
    for name, value in result.measures.items():
        is_share = measures[name].share or (measures[name].share is None and value == 1)
        if value and is_share:
            happened.append(name if value == 1 else f"{name} {value:.0%}")
    happened += ["time limit"] if result.truncated else []
    is_failure = went_wrong(result.measures)
    text = f"{', '.join(happened) or ('failed' if is_failure else 'ended')}, return {result.raw_return:.4g}"
    if is_failure:
        return Caption(text, "bad")
    return Caption(text, "neutral" if result.measures.keys().isdisjoint(MAIN_MEASURES) else "good")


def _action_text(action: Any, space: Space[Any] | None = None) -> str:
    if isinstance(action, Mapping):
        return " ".join(f"{name} {_action_text(part)}" for name, part in action.items())
    if isinstance(action, tuple):
        return " ".join(map(_action_text, action))
    values = np.ravel(action).tolist()
    texts = [f"{each:+z.2f}" if isinstance(each, float) else str(each) for each in values[:_MOST_NUMBERS]]
    if space is not None and (entries := entries_of(space)):
        texts = [f"{entry.name} {text}" for entry, text in zip(entries, texts, strict=False)]
    return " ".join(texts) + (" ..." if len(values) > _MOST_NUMBERS else "")
