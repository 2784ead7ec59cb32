"""QMIX (Rashid et al., 2018) and VDN (Sunehag et al., 2018), from top to bottom.

Each agent takes the action that its network values most. A mixer makes the team's value of theirs, and that
learns from replayed runs of steps, with double Q-learning and TD(lambda) targets (Hu et al., 2021).
"""

import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from simdeck.config.train import TrainOptions
from simdeck.core.checks import finite_number
from simdeck.errors import ConfigError
from simdeck.integrations.rows import RowStep
from simdeck.learners.base import Task
from simdeck.learners.checks import check_memory
from simdeck.learners.own.networks import Inputs, Memory, Perceptron, Policy, forgotten, initialise
from simdeck.learners.own.optimiser import Optimiser
from simdeck.learners.own.options import Layers, QMIXOptions, value_at
from simdeck.learners.own.ppo import PPO
from simdeck.learners.own.share import Share

_RELU = "torch.nn.ReLU"


class QMIX(PPO):
    """Takes turns between acting and learning as PPO does. All the agents are one team."""

    def new_group(self, share: Share) -> "Team":
        return Team(share)

    @classmethod
    def wanted_envs(cls, options: TrainOptions, agent_count: int) -> int:
        settings = QMIXOptions.parse(options.hyperparameters)
        return math.ceil(2 * settings.batch_size / settings.n_steps)

    @classmethod
    def check(cls, task: Task) -> None:
        super().check(task)
        settings: QMIXOptions = task.hyperparameters
        if isinstance(settings.policy_kwargs.net_arch, Layers):
            raise ConfigError(
                "train.hyperparameters.policy_kwargs.net_arch: qmix has no critic; give one list"
            )
        check_memory(task, settings.buffer_size * max(len(task.agents), 1), "buffer_size")


class Mixer(nn.Module):
    """From the agents' values to the team's. The state gives its weights, none of which is negative."""

    def __init__(self, settings: QMIXOptions, agent_count: int, state_size: int) -> None:
        super().__init__()
        width = settings.mixing_embed_dim
        self._sizes = [agent_count * width, width, width, 1]
        widths = [state_size, settings.hypernet_embed, sum(self._sizes)]
        self.hypernetwork = Perceptron(widths, _RELU, last_gain=0.3) if settings.mixer == "qmix" else None

    def forward(self, values: Tensor, states: Tensor) -> Tensor:
        if self.hypernetwork is None:
            return values.sum(1)
        first, bias, second, base = self.hypernetwork.forward(states).split(self._sizes, 1)
        hidden = (values[..., None] * first.abs().unflatten(1, (values.shape[1], -1))).sum(1) + bias
        return (nn.functional.elu(hidden) * second.abs()).sum(1) + base[:, 0]


class Run(NamedTuple):
    """Steps in a row. The axes are the step, the run and, for the first four, the agent."""

    masks: Tensor
    live: Tensor
    began: Tensor
    """Whether the next step is the agent's first."""
    actions: Tensor
    states: Tensor
    rewards: Tensor
    discounts: Tensor
    """0 where the episode ended."""


class Team(nn.Module):
    """The agents' one network, its mixer, the target copies of both, and the steps that can be replayed."""

    def __init__(self, share: Share) -> None:
        super().__init__()
        self.share, self.settings = share, share.task.hyperparameters
        self.random = np.random.default_rng(share.seed)
        self.width = max(len(share.task.agents), 1)
        self.policy = share.new_policy()
        self.critic = Mixer(self.settings, self.width, share.state_size)
        initialise(self.policy, self.critic, share.seed)
        self.register_buffer("exploration", torch.ones(()))
        self.register_buffer("minibatches", torch.zeros((), dtype=torch.int64))
        self.to(share.device)
        self.optimiser = Optimiser(list(self.parameters()))
        self.target_policy, self.target_critic = deepcopy(self.policy), deepcopy(self.critic)

        self.memory = self.policy.blank_memory(share.count)
        self.everything = torch.ones(
            share.count, self.policy.head.size, dtype=torch.bool, device=share.device
        )
        self.steps: list[list[Tensor]] = []
        self.memories: list[Memory] = []
        """Before each of `steps`."""
        self.buffer: list[Tensor] = []
        """The parts of a `Run`, then the inputs, then the memory at its start. The second axis is the run."""
        self.runs_stored = 0

    # Acting

    def look(self, observations: Any, states: Any) -> None:
        """Take in what the next action is chosen on."""
        self.inputs = self.policy.encode(self.share.arrays(observations))
        self.states = self.share.tensor(states).flatten(1).float()

    @torch.no_grad()
    def act(self, all_masks: NDArray[np.bool_] | None) -> NDArray[Any]:
        policy, masks = self.policy, self.share.own_masks(all_masks)
        self.masks = self.everything if masks is None else masks
        self.memories.append(self.memory)
        features, self.memory = policy.recall(policy.perceive(self.inputs), self.memory)
        values = policy.actor.forward(features)
        explores = self.random.random(len(values)) < self.exploration.item()
        draws = self.random.random((np.count_nonzero(explores), values.shape[1]), np.float32)
        values[self.share.tensor(explores)] = self.share.tensor(draws)
        self.actions = _best(values, self.masks)
        return self.actions.numpy(force=True)

    def record(self, step: RowStep, states: Any) -> None:
        tensor, gamma = self.share.tensor, self.settings.gamma
        acted, terminated, truncated = (
            each.reshape(-1, self.width) for each in (step.acted, step.terminated, step.truncated)
        )
        rewards = (step.rewards.reshape(acted.shape) * acted).sum(1) / np.maximum(acted.sum(1), 1)
        ended = (terminated | truncated | ~acted).all(1)
        # A time limit is no ending: what would have followed is estimated.
        timed_out = truncated & ~terminated
        if len(cut := np.flatnonzero(ended & timed_out.any(1))):
            rewards[cut] += gamma * self.last_values(step, states, cut, timed_out)
        by_agent = self.masks, tensor(step.acted), tensor(step.began), self.actions, *self.inputs
        masks, live, began, actions, *inputs = (each.unflatten(0, acted.shape) for each in by_agent)
        outcome = tensor(rewards).float(), tensor(gamma * ~ended).float()
        self.steps.append([masks, live, began, actions, self.states, *outcome, *inputs])
        self.memory = forgotten(self.memory, tensor(step.began))
        self.look(step.observations, states)

    @torch.no_grad()
    def last_values(self, step: RowStep, states: Any, envs: NDArray[np.intp], cut: NDArray[np.bool_]) -> Any:
        """The team's value at the end of these envs' episodes, from the agents that were cut short."""
        policy, tensor, cut = self.target_policy, self.share.tensor, cut[envs]
        rows = (envs[:, None] * self.width + np.arange(self.width))[cut]
        arrays, last_states = self.share.at_the_end(step, states, rows)
        memory = tuple(each[rows] for each in self.memory)
        features, _ = policy.recall(policy.perceive(policy.encode(arrays)), memory)
        if step.last_masks:
            masks = tensor(np.array([step.last_masks[row] for row in rows]))
        else:
            masks = self.everything[rows]
        values = torch.zeros(cut.shape, device=self.share.device)
        values[tensor(cut)] = policy.actor.forward(features).where(masks, -torch.inf).amax(1)
        one_of_each = np.cumsum(cut.sum(1)) - 1
        return self.target_critic.forward(values, last_states[one_of_each]).numpy(force=True)  # type: ignore[index]

    # Learning

    def update(self, progress: float) -> dict[str, float]:
        """Store the run, learn from replayed ones, and return some figures for the log."""
        settings = self.settings
        self.store_run()
        if not self.runs_stored:
            return {}
        fallen = min(progress / settings.exploration_fraction, 1.0) if settings.exploration_fraction else 1.0
        self.exploration.fill_(1 - fallen * (1 - settings.exploration_final_eps))
        learning_rate = value_at(settings.learning_rate, progress)
        for _ in range(settings.gradient_steps):
            values, targets = self.values_and_targets(*self.replayed())
            loss = nn.functional.mse_loss(values, targets)
            self.optimiser.step(loss, learning_rate, settings.max_grad_norm)
            if self.minibatches.add_(1) % settings.target_update_interval == 0:
                self.target_policy.load_state_dict(self.policy.state_dict())
                self.target_critic.load_state_dict(self.critic.state_dict())
        return {
            "loss": finite_number(loss.item(), "the learner's loss"),
            "value": values.mean().item(),
            "exploration": self.exploration.item(),
            "learning_rate": learning_rate,
        }

    def store_run(self) -> None:
        """A run's last step only gives the value of what follows, so it is also the first of the next run."""
        steps, memories = self.steps, self.memories
        self.steps, self.memories = steps[-1:], memories[-1:]
        if len(steps) <= self.settings.n_steps:
            return
        parts = [torch.stack(part) for part in zip(*steps, strict=True)]
        parts += [each.unflatten(0, (-1, self.width))[None] for each in memories[0]]
        count = parts[0].shape[1]
        if not self.buffer:
            room = max(self.settings.buffer_size // self.settings.n_steps, count)
            self.buffer = [part.new_empty(len(part), room, *part.shape[2:]) for part in parts]
        places = self.share.tensor((self.runs_stored + np.arange(count)) % self.buffer[0].shape[1])
        for stored, part in zip(self.buffer, parts, strict=True):
            stored.index_copy_(1, places, part)
        self.runs_stored += count

    def replayed(self) -> tuple[Run, Inputs, Memory]:
        """A minibatch of runs, with their inputs and first memories as rows."""
        count = max(self.settings.batch_size // self.settings.n_steps, 1)
        chosen = self.random.integers(min(self.runs_stored, self.buffer[0].shape[1]), size=count)
        parts = [stored.index_select(1, self.share.tensor(chosen)) for stored in self.buffer]
        run = Run(*parts[: len(Run._fields)])
        rows = tuple(part.flatten(0, 2) for part in parts[len(run) :])
        return run, rows[: len(self.inputs)], rows[len(self.inputs) :]

    def values_and_targets(self, run: Run, inputs: Inputs, memory: Memory) -> tuple[Tensor, Tensor]:
        """For each step but the last, the team's value of what it did, and what that should have been."""
        values = _action_values(self.policy, run, inputs, memory)
        taken = values[:-1].gather(-1, run.actions[:-1, ..., None])[..., 0] * run.live[:-1]
        estimates = self.critic.forward(taken.flatten(0, 1), run.states[:-1].flatten(0, 1))
        with torch.no_grad():
            # Double Q-learning: the network chooses the next actions, and its target copy values them.
            best = _best(values[1:], run.masks[1:])[..., None]
            ahead = _action_values(self.target_policy, run, inputs, memory)[1:].gather(-1, best)[..., 0]
            ahead = (ahead * run.live[1:]).flatten(0, 1)
            following = self.target_critic.forward(ahead, run.states[1:].flatten(0, 1)).view(len(best), -1)
            targets, later = torch.empty_like(following), following[-1]
            for t in reversed(range(len(targets))):
                expected = following[t].lerp(later, self.settings.td_lambda)
                targets[t] = later = run.rewards[t].addcmul(run.discounts[t], expected)
        return estimates, targets.flatten()


def _action_values(policy: Policy, run: Run, inputs: Inputs, memory: Memory) -> Tensor:
    """By step, run, agent and action."""
    features = policy.perceive(inputs)
    if memory:
        began = run.began.flatten(1)
        features = policy.recall_run(features.unflatten(0, began.shape), memory, began).flatten(0, 1)
    return policy.actor.forward(features).view(run.masks.shape)


def _best(values: Tensor, masks: Tensor) -> Tensor:
    return values.where(masks, -torch.inf).max(-1).indices
