"""How often networks that were trained on the real game win on the native engine. Needs the extra `train`.

    python -m benchmarks.agreement.smac_networks CHECKOUT

CHECKOUT is one of github.com/starry-sky6688/MARL-Algorithms at e9e32e1.

Its QMIX and VDN networks take their best allowed action. The game's figure is the mean of the last ten
evaluations of that repository's runs; which run a network is from is not known.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import Figure
from simdeck.envs.sc2 import SmacEnv
from simdeck.envs.sc2.smac.batch import SmacBatch

MARGINS = {"3m": 15, "2s3z": 15, "3s_vs_5z": 25, "8m": 15, "5m_vs_6m": 25, "3s5z": 25, "2s_vs_1sc": 25}
"""In points. The rules were fitted on the first three."""
BATTLES = 500


def play(batch: SmacBatch, network: Path | None, first_seed: int = 0) -> tuple[float, float]:
    """The share of wins and the mean return of a battle in each env. With no network, all actions are 0."""
    rows, action_count = batch.count * batch.width, batch.rules.layout.action_count
    results, active = batch.blank_results(), np.ones(batch.count, np.bool_)
    infos = batch.reset(active, {env: first_seed + env for env in range(batch.count)}, {}, results)
    weights = network and torch.load(network, map_location="cpu", weights_only=True)
    views, masks = map(torch.from_numpy, results.observations.values())
    last_actions, memory = torch.zeros(rows, action_count), torch.zeros(rows, 64)
    indices, actions = torch.eye(batch.width).repeat(batch.count, 1), torch.zeros(rows, dtype=torch.int64)
    returns = np.zeros(batch.count)
    while active.any():
        if weights:
            inputs = (
                torch.cat([views, last_actions, indices], 1) @ weights["fc1.weight"].T + weights["fc1.bias"]
            )
            gru = (weights[f"rnn.{name}"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
            memory = torch.gru_cell(inputs.relu(), memory, *gru)
            values = memory @ weights["fc2.weight"].T + weights["fc2.bias"]
            actions = values.masked_fill(masks == 0, -torch.inf).argmax(1)
            last_actions = torch.eye(action_count)[actions]
        batch.step(actions.numpy(), active, results)
        returns += results.rewards[:: batch.width] * active
        active &= ~(results.terminated | results.truncated)[:: batch.width]
    return infos["won"].mean(), returns.mean()


def measure(checkout: Path) -> Iterator[Figure]:
    for name, margin in MARGINS.items():
        envs = [SmacEnv(engine="native", map=name) for _ in range(BATTLES)]
        batch = SmacBatch(envs)
        for method in ("qmix", "vdn"):
            if (network := checkout / "model" / method / name / "rnn_net_params.pkl").exists():
                runs = (checkout / "result" / method / name).glob("win_rates_*.npy")
                real = 100 * np.mean([np.load(run)[-10:] for run in runs])
                won = 100 * play(batch, network, first_seed=10_000)[0]
                yield Figure(
                    f"{name}, {method}: {won:.0f}% against {real:.0f}%", abs(won - real), "", at_most=margin
                )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for figure in measure(Path(sys.argv[1])):
        print(figure, flush=True)
