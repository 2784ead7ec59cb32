"""A learner of your own: the cross-entropy method over linear policies, in numpy alone.

    simdeck train examples/learner/cartpole.yaml --out runs/cem
    simdeck train runs/cem train.steps=40000 --resume
    simdeck run examples/learner/cartpole.yaml run.policy=runs/cem

The config's `imports` registers it. A package would name `RECORD` in the entry points `simdeck.learners`.
"""

import numpy as np
from pydantic import Field, PositiveFloat

from simdeck import LEARNER_REGISTRY, ConfigError
from simdeck.learners import Learner
from simdeck.registry import Algorithm, LearnerRecord, Options


class CrossEntropyOptions(Options):
    elite_share: float = Field(0.25, gt=0, le=1)
    """The share of each generation that the next is drawn around."""
    noise: PositiveFloat = 0.05
    """Added to the spread of each generation, so that the search does not stop early."""


class CrossEntropy(Learner):
    """Each env plays one episode with a candidate of its own, and the best candidates make the next mean."""

    def __init__(self, task, experience, log, folder, seed):
        super().__init__(task, experience, log, folder, seed)
        self.random = np.random.default_rng(seed)
        self.mean = np.zeros((task.input.space.shape[0] + 1, task.action_space.n))
        self.spread = np.ones_like(self.mean)

    @classmethod
    def check(cls, task):
        if task.input.has_images or task.rows < 4:
            raise ConfigError(
                "cross_entropy needs observations without images, and vector.num_envs of 4 or more"
            )

    def learn(self, between_updates):
        options = self.task.hyperparameters
        while self.experience.steps < self.task.options.steps:
            between_updates()
            candidates = self.random.normal(self.mean, self.spread, (self.task.rows, *self.mean.shape))
            ranking = np.argsort(-self.play(candidates))
            elite = candidates[ranking[: max(2, round(options.elite_share * len(ranking)))]]
            self.mean, self.spread = elite.mean(axis=0), elite.std(axis=0) + options.noise
            self.log("search/spread", float(self.spread.mean()), self.experience.steps)

    def play(self, candidates):
        """The return of each row's first episode."""
        observations, _ = self.experience.reset(int(self.random.integers(2**30)))
        returns, playing = np.zeros(self.task.rows), self.experience.live.copy()
        while playing.any():
            step = self.experience.step(
                best_actions(candidates, observations, self.experience.action_masks())
            )
            returns += step.rewards * playing
            playing &= self.experience.live & ~(step.terminated | step.truncated)
            observations = step.observations
        return returns

    def weights(self):
        return {"mean": self.mean, "spread": self.spread}

    def save(self, folder):
        np.savez(folder / "policy.npz", **self.weights())

    def load(self, folder, steps):
        with np.load(folder / "policy.npz") as stored:
            self.mean, self.spread = stored["mean"], stored["spread"]

    @classmethod
    def load_actor(cls, task, folder):
        with np.load(folder / "policy.npz") as stored:
            mean = stored["mean"]
        return lambda observation, state: best_actions(mean[None], observation[None], state.action_mask())[0]


def best_actions(policies, observations, masks):
    """Each row's action, of those that are allowed. A policy's last row is its bias."""
    scores = np.einsum("ri,ria->ra", observations, policies[:, :-1]) + policies[:, -1]
    return (scores if masks is None else np.where(masks, scores, -np.inf)).argmax(axis=1)


RECORD = LearnerRecord(
    target=CrossEntropy,
    options=CrossEntropyOptions,
    algorithms={"linear": Algorithm(stochastic=False)},
    summary="The cross-entropy method, in numpy.",
)
LEARNER_REGISTRY.register("cross_entropy", RECORD)
