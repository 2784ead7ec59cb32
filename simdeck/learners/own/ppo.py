"""Proximal policy optimisation (Schulman et al., 2017), from top to bottom.

`mappo` (Yu et al., 2022) differs only in that the critic also sees the global state. Under a cost limit the
critic has a second output, and a Lagrange multiplier weighs the cost's advantage (Ray et al., 2019).

To start a method of your own, copy this file: docs/learner.md shows how to register it.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from simdeck.core.checks import finite_number
from simdeck.errors import ConfigError
from simdeck.integrations.rows import RowStep
from simdeck.learners.own.learner import GroupLearner
from simdeck.learners.own.networks import Critic, Inputs, Memory, forgotten, initialise
from simdeck.learners.own.optimiser import Optimiser
from simdeck.learners.own.options import PPOOptions, value_at
from simdeck.learners.own.share import Share
from simdeck.learners.torch_learner import torch_threads

_MOST_COST_ERROR = 3.0
_COST_DAMPING = 1.0  # Without this proportional term, the cost swings about its limit (Stooke et al., 2020).


class PPO(GroupLearner):
    """Takes turns: all agents act for `n_steps`, and then each group's policy learns from its own rows."""

    def new_group(self, share: Share) -> Any:
        return Group(share)

    def learn(self, between_updates: Callable[[], None]) -> None:
        experience, space = self.experience, self.task.action_space
        actions = np.zeros((experience.count, *(space.shape or ())), space.dtype)
        observations, _ = experience.reset(self.seed)
        for group in self.groups.values():
            group.look(observations, self.global_states())
        while experience.steps < self.task.options.steps:
            between_updates()
            progress = experience.steps / self.task.options.steps
            with torch_threads(1):  # Idle threads would spin on the cores that the envs need.
                for _ in range(self.task.hyperparameters.n_steps):
                    for group in self.groups.values():
                        actions[group.share.rows] = group.act(experience.action_masks())
                    step = experience.step(actions)
                    states = self.global_states()
                    for group in self.groups.values():
                        group.record(step, states)
            for name, group in self.groups.items():
                self.log_update(name, group.update(progress))


class Decision(NamedTuple):
    """What a group's rows knew and did in one step."""

    inputs: Inputs
    features: Tensor
    states: Tensor | None
    masks: Tensor | None
    actions: Tensor


class Outcome(NamedTuple):
    """What came of it. `signals` has a column for the reward, and under a limit one for the cost."""

    signals: NDArray[np.float32]
    acted: NDArray[np.bool_]
    ended: NDArray[np.bool_]
    began: NDArray[np.bool_]


class Group(nn.Module):
    """The agents that share one policy, with its critic, its optimiser and the rollout under way."""

    def __init__(self, share: Share) -> None:
        super().__init__()
        self.share = share
        self.settings: PPOOptions = share.task.hyperparameters
        self.cost_limit = share.task.options.cost_limit
        self.random = np.random.default_rng(share.seed)
        self.policy = share.new_policy()
        self.critic = Critic(self.policy, share.state_size, signals=1 if self.cost_limit is None else 2)
        self.register_buffer("cost_integral", torch.zeros(()))
        self.register_buffer("cost_weight", torch.zeros(()))
        initialise(self.policy, self.critic, share.seed)
        self.to(share.device)
        self.optimiser = Optimiser(list(self.parameters()))

        self.decisions: list[Decision] = []
        self.outcomes: list[Outcome] = []
        self.memory = self.first_memory = self.policy.blank_memory(share.count)
        self.costs_so_far = np.zeros(share.count)
        self.episode_costs: list[float] = []
        self.has_seen_costs = False

    # Acting

    def look(self, observations: Any, states: Any) -> None:
        """Take in what the next action is chosen on."""
        self.inputs = self.policy.encode(self.share.arrays(observations))
        self.states = self.share.own_states(states)

    @torch.inference_mode()
    def act(self, all_masks: NDArray[np.bool_] | None) -> NDArray[Any]:
        policy, masks = self.policy, self.share.own_masks(all_masks)
        features, self.memory = policy.recall(policy.perceive(self.inputs), self.memory)
        noise = policy.head.noise(self.random.random((self.share.count, policy.head.draw_count)))
        actions = policy.distribution(features, masks).sample(self.share.tensor(noise))
        self.decisions.append(Decision(self.inputs, features, self.states, masks, actions))
        return policy.head.for_env(actions).numpy(force=True)

    def record(self, step: RowStep, states: Any) -> None:
        rows = self.share.rows
        acted, began = step.acted[rows], step.began[rows]
        ended = step.terminated[rows] | step.truncated[rows]
        signals = np.zeros((self.share.count, len(self.critic.mean)), np.float32)
        signals[:, 0] = step.rewards[rows]
        if self.cost_limit is not None:
            self.has_seen_costs |= step.costs is not None
            signals[:, 1] = 0 if step.costs is None else step.costs[rows] * acted
            self.costs_so_far += signals[:, 1]
            self.episode_costs += self.costs_so_far[ended & acted].tolist()
            self.costs_so_far[ended] = 0
        # A time limit is no ending: what would have followed is estimated.
        if step.last_observations and len(cut := (ended & ~step.terminated[rows]).nonzero()[0]):
            arrays, last_states = self.share.at_the_end(step, states, cut)
            memory = tuple(each[cut] for each in self.memory)
            last_values = self.values_of(self.policy.encode(arrays), memory, last_states)
            signals[cut] += self.settings.gamma * last_values
        self.outcomes.append(Outcome(signals, acted, ended, began))
        self.memory = forgotten(self.memory, self.share.tensor(began)) if self.memory else ()
        self.look(step.observations, states)

    @torch.no_grad()
    def values_of(self, inputs: Inputs, memory: Memory, states: Tensor | None) -> NDArray[np.float32]:
        features, _ = self.policy.recall(self.policy.perceive(inputs), memory)
        return self.critic.values(features, states).numpy(force=True)

    # Learning

    def update(self, progress: float) -> dict[str, float]:
        """Learn from the rollout, and return some figures for the log. `progress` is from 0 to 1."""
        settings, policy, critic = self.settings, self.policy, self.critic
        done = _concatenated(self.decisions)  # Step t of row r is at t * rows + r.
        outcomes = Outcome(*map(np.stack, zip(*self.outcomes, strict=True)))
        first_memory, self.first_memory = self.first_memory, self.memory
        self.decisions, self.outcomes = [], []
        if not outcomes.acted.any():
            return {}
        figures = self.weigh_cost()
        with torch.no_grad():
            old_log_probs = policy.distribution(done.features, done.masks).log_prob(done.actions)
            advantages, targets = self.advantages_and_targets(done, outcomes)

        learning_rate = value_at(settings.learning_rate, progress)
        clip = value_at(settings.clip_range, progress)
        ent_coef = value_at(settings.ent_coef, progress)
        for chosen, features in self.minibatches(done, outcomes, first_memory):
            distribution = policy.distribution(features, _rows(done.masks, chosen))
            log_ratio = distribution.log_prob(_rows(done.actions, chosen)) - _rows(old_log_probs, chosen)
            ratio, advantage = log_ratio.exp(), _rows(advantages, chosen)
            # The clipped objective: a ratio that has moved far enough the right way is pushed no further.
            is_open = (ratio.detach() - 1) * advantage.sign() < clip
            gain = ratio @ (advantage * is_open / len(chosen))
            estimates = critic.forward(features, _rows(done.states, chosen))
            value_loss = nn.functional.mse_loss(estimates, _rows(targets, chosen))
            loss = settings.vf_coef * value_loss - gain
            if ent_coef:
                loss = loss - ent_coef * distribution.mean_entropy()
            if settings.target_kl and _divergence(log_ratio) > 1.5 * settings.target_kl:
                break
            self.optimiser.step(loss, learning_rate, settings.max_grad_norm)
        return figures | {
            "loss": finite_number(loss.item(), "the learner's loss"),
            "value_loss": value_loss.item(),
            "entropy": distribution.mean_entropy().item(),
            "approx_kl": _divergence(log_ratio),
            "learning_rate": learning_rate,
        }

    def weigh_cost(self) -> dict[str, float]:
        """Raise the cost's weight while episodes cost more than the limit, and else lower it."""
        if self.cost_limit is None or not self.episode_costs:
            return {}
        if not self.has_seen_costs:
            raise ConfigError('train.cost_limit: the env gives no info["cost"]; set env.cost to a function')
        cost, self.episode_costs = float(np.mean(self.episode_costs)), []
        error = min(cost / self.cost_limit - 1, _MOST_COST_ERROR) if self.cost_limit else float(cost > 0)
        self.cost_integral.add_(self.settings.cost_learning_rate * error).clamp_(min=0)
        self.cost_weight.copy_(self.cost_integral + _COST_DAMPING * error).clamp_(min=0)
        return {"episode_cost": cost, "cost_weight": self.cost_weight.item()}

    def advantages_and_targets(self, done: Decision, outcomes: Outcome) -> tuple[Tensor, Tensor]:
        """Generalised advantage estimation (Schulman et al., 2016), and what the critic should have said."""
        settings, critic = self.settings, self.critic
        values = critic.values(done.features, done.states).numpy(force=True).reshape(outcomes.signals.shape)
        following = np.concatenate([values[1:], [self.values_of(self.inputs, self.memory, self.states)]])
        discounts = np.float32(settings.gamma) * ~outcomes.ended[..., None]
        estimates = (outcomes.signals + discounts * following - values) * outcomes.acted[..., None]
        carried = np.float32(settings.gae_lambda) * discounts * outcomes.acted[..., None]
        for t in reversed(range(len(estimates) - 1)):
            estimates[t] += carried[t] * estimates[t + 1]

        acted = self.share.tensor(outcomes.acted.ravel())
        advantages = self.share.tensor(estimates).flatten(0, 1)
        returns = self.share.tensor(estimates + values).flatten(0, 1)
        if settings.normalize_value:
            critic.follow(returns[acted])
        if settings.normalize_advantage:
            spread, mean = torch.std_mean(advantages[acted], 0, correction=0)
            advantages = (advantages - mean) / (spread + 1e-8)
        of_reward, of_cost = advantages[:, 0], advantages[:, -1]
        return (of_reward - self.cost_weight * of_cost) / (1 + self.cost_weight), critic.targets(returns)

    def minibatches(
        self, done: Decision, outcomes: Outcome, memory: Memory
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """For each minibatch of each epoch, its places in the rollout and their features, with gradients."""
        settings, policy, tensor = self.settings, self.policy, self.share.tensor
        acted, began = outcomes.acted, tensor(outcomes.began)
        candidates = np.flatnonzero(acted.any(0) if settings.recurrent else acted)
        count = min(max(round(acted.sum() / settings.batch_size), 1), len(candidates))
        for _ in range(settings.n_epochs):
            for chosen in tensor(self.random.permutation(candidates)).tensor_split(count):
                if not settings.recurrent:
                    yield chosen, policy.perceive([_rows(each, chosen) for each in done.inputs])
                    continue
                # These are rows. Each is played again in order, from the memory that it started with.
                places = chosen + tensor(np.arange(0, acted.size, self.share.count))[:, None]
                seen = policy.perceive([_rows(each, places.flatten()) for each in done.inputs])
                first_memory, counted = tuple(each[chosen] for each in memory), tensor(acted)[:, chosen]
                features = policy.recall_run(seen.unflatten(0, places.shape), first_memory, began[:, chosen])
                yield places[counted], features[counted]


def _rows(values: Tensor | None, chosen: Tensor) -> Any:
    return None if values is None else values.index_select(0, chosen)


def _concatenated(decisions: list[Decision]) -> Decision:
    inputs, features, states, masks, actions = zip(*decisions, strict=True)
    given = next((each for each in masks if each is not None), None)  # An env may give one only at times.
    return Decision(
        tuple(map(torch.cat, zip(*inputs, strict=True))),
        torch.cat(features),
        None if states[0] is None else torch.cat(states),
        None if given is None else torch.cat([torch.ones_like(given) if m is None else m for m in masks]),
        torch.cat(actions),
    )


def _divergence(log_ratio: Tensor) -> float:
    """An estimate of the Kullback-Leibler divergence of the old policy from the new."""
    return float((log_ratio.detach().expm1() - log_ratio.detach()).mean())
