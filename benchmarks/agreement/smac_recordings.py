"""How closely the native engine's `3m` follows 1,500 recorded episodes of the real game.

    python -m benchmarks.agreement.smac_recordings      # the cloned policy needs torch

The rules were fitted to the first 750 episodes, so positions are scored on the others. Before each step the
units are put in their recorded state. What no recording holds, the bot's targets and cooldowns, carries over
from the engine's own last step. The policy is a small network that is cloned from all the episodes.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.timing import Figure
from simdeck.envs.sc2 import SmacEnv
from simdeck.envs.sc2.smac.batch import SmacBatch

DATA = Path(os.environ.get("SIMDECK_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
HELD_OUT = range(750, 1500)
TOLERANCE_CELLS = 0.25
_HEALTH, _COOLDOWN_SCALE, _CENTRE, _PLAYABLE = 45, 15, 16 + 16j, 28
_POSITION_STEPS = 4096  # The game's positions are fixed-point.
_LAST_COUNTED_STEP = 10

Policy = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


def load(data: Path = DATA) -> SimpleNamespace:
    """The recorded arrays, and from `state` each unit's `health`, `cooldown` and `position`, allies first."""
    recorded = SimpleNamespace(**np.load(data / "sc2" / "smac" / "3m.npz"))
    state, shape = recorded.state.astype(float), (*recorded.filled.shape, 3, -1)
    allies, enemies = state[..., :12].reshape(shape), state[..., 12:21].reshape(shape)
    both = np.concatenate([allies[..., [0, 2, 3]], enemies], axis=2)
    recorded.health = (both[..., 0] * _HEALTH).round()
    recorded.position = (
        (both[..., 1] + 1j * both[..., 2]) * _PLAYABLE * _POSITION_STEPS
    ).round() / _POSITION_STEPS
    recorded.position += _CENTRE
    recorded.cooldown = np.pad(allies[..., 1] * _COOLDOWN_SCALE, ((0, 0), (0, 0), (0, 3)))
    recorded.steps = recorded.filled.sum(axis=1) - 1
    return recorded


def show(recorded: SimpleNamespace, episodes: range, step: int, shown: np.ndarray) -> None:
    """Put a recorded state into the task's table of units."""
    position, shown["health"] = recorded.position[episodes, step], recorded.health[episodes, step]
    shown["x"], shown["y"], shown["readiness"] = (
        position.real,
        position.imag,
        recorded.cooldown[episodes, step],
    )


def position_errors(recorded: SimpleNamespace, episodes: range) -> dict[str, np.ndarray]:
    """In cells, for each step of a unit that survives it. A unit has moved if it did in either game."""
    predicted, survives = np.zeros_like(recorded.position), np.zeros(recorded.health.shape, bool)
    envs = [SmacEnv(engine="native", map="3m") for _ in episodes]
    batch = SmacBatch(envs)
    results, units = batch.blank_results(), batch.engine.fields.units
    batch.reset(np.ones(len(envs), bool), dict(enumerate(episodes)), {}, results)
    # Give each recorded unit the goal of the one that starts in its place.
    rows = np.abs(recorded.position[episodes, 0][..., None] - units["position"][:, None]).argmin(axis=2)
    for name in ("goal", "number"):
        units[name] = np.take_along_axis(units[name], rows, axis=1)
    for step in range(recorded.steps.max()):
        active = step < recorded.steps[episodes]
        show(recorded, episodes, step, batch.tables.shown)
        units["position"], units["health"] = (
            recorded.position[episodes, step],
            recorded.health[episodes, step],
        )
        units["cooldown"][:, :3] = recorded.cooldown[episodes, step, :3]
        batch.step(recorded.actions[episodes, step].ravel().astype(np.int64), active, results)
        predicted[episodes, step] = units["position"]
        survives[episodes, step] = (recorded.health[episodes, step + 1] > 0) & active[:, None]
    after = np.roll(recorded.position, -1, axis=1)
    errors = np.abs(predicted - after)
    moved = survives & (
        np.maximum(np.abs(after - recorded.position), np.abs(predicted - recorded.position)) > 0.01
    )
    told_to_move = survives[..., :3] & (recorded.actions >= 2) & (recorded.actions < 6)
    return {
        "an agent's move actions": errors[..., :3][told_to_move],
        "steps in which a unit of the bot moved": errors[..., 3:][moved[..., 3:]],
        "steps in which any unit moved": errors[moved],
        "all steps of all units": errors[survives],
    }


def cloned_policy(recorded: SimpleNamespace, epochs: int = 8) -> Policy:
    """Draws the three agents' actions as the recorded agents would.

    Those were recurrent, and out of sight of the enemy they walk a pattern that only their memory tells them.
    So beside its observation, each is given who it is, its last action and the step.
    """
    import torch
    from torch import nn

    torch.manual_seed(0)

    def inputs(observations: np.ndarray, last_actions: np.ndarray, step: np.ndarray | int) -> torch.Tensor:
        labels = np.broadcast_arrays(np.arange(3), last_actions, np.minimum(step, _LAST_COUNTED_STEP))
        sizes = (3, 9, _LAST_COUNTED_STEP + 1)
        one_hots = [np.eye(size, dtype=np.float32)[each] for size, each in zip(sizes, labels, strict=True)]
        return torch.from_numpy(np.concatenate([observations, *one_hots], axis=-1))

    def logits(features: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        return network((features - mean) / spread).masked_fill(~masks, -1e9)

    acted = (np.arange(61) < recorded.steps[:, None])[..., None] & (recorded.health[..., :3] > 0)
    last_actions = np.pad(recorded.actions[:, :-1], ((0, 0), (1, 0), (0, 0)))
    features = inputs(recorded.obs, last_actions, np.arange(61)[:, None])[acted]
    masks = torch.from_numpy(recorded.avail_actions[acted])
    actions = torch.from_numpy(recorded.actions[acted]).long()
    mean, spread = features.mean(0), features.std(0).clamp(min=0.1)
    network = nn.Sequential(
        nn.Linear(len(mean), 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 9)
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for _ in range(epochs):
        for batch in torch.randperm(len(actions)).split(512):
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits(features[batch], masks[batch]), actions[batch]).backward()
            optimiser.step()
        schedule.step()

    @torch.no_grad()
    def act(observations: np.ndarray, allowed: np.ndarray, last_actions: np.ndarray, step: int) -> np.ndarray:
        scores = logits(inputs(observations, last_actions, step), torch.from_numpy(allowed != 0))
        return torch.multinomial(scores.reshape(-1, 9).softmax(-1), 1).reshape(last_actions.shape).numpy()

    return act


def outcomes(act: Policy, episodes: int) -> Mapping[str, float]:
    """The share of wins, and the mean return and length, of a policy on the native engine.

    The enemies are numbered in the orders that the recordings have.
    """
    wins = total = steps = 0
    with SmacEnv(engine="native", map="3m", shuffle_enemies=True) as env:
        for episode in range(episodes):
            observations, _ = env.reset(seed=None if episode else 0)
            actions, step = np.zeros(3, int), 0
            while env.agents:
                seen = observations.values()
                parts = (np.array([each[name] for each in seen]) for name in ("observation", "action_mask"))
                actions = act(*parts, actions, step)
                observations, rewards, _, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
                total, step = total + rewards["agent_0"], step + 1
            wins, steps = wins + infos["agent_0"]["won"], steps + step
    return {"won": wins / episodes, "return": total / episodes, "steps": steps / episodes}


def recorded_outcomes(recorded: SimpleNamespace) -> Mapping[str, float]:
    last = recorded.health[np.arange(len(recorded.steps)), recorded.steps]
    won = last[:, :3].any(axis=1) & ~last[:, 3:].any(axis=1)
    return {"won": won.mean(), "return": recorded.reward.sum(axis=1).mean(), "steps": recorded.steps.mean()}


def measure() -> Iterator[Figure]:
    recorded = load()
    for name, errors in position_errors(recorded, HELD_OUT).items():
        share = 100 * float((errors <= TOLERANCE_CELLS).mean())
        yield Figure(f"within {TOLERANCE_CELLS} cells, of {len(errors)} {name}", share, "%")
    real, cloned = recorded_outcomes(recorded), outcomes(cloned_policy(recorded), episodes=400)
    for name in real:
        yield Figure(f"{name}: the recordings", real[name], "")
        yield Figure(f"{name}: the cloned policy on the native engine", cloned[name], "")


if __name__ == "__main__":
    for figure in measure():
        print(figure, flush=True)
