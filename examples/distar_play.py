"""Play a DI-star checkpoint in simdeck, with the model from your own copy of DI-star.

    python examples/distar_play.py DI-star/ rl_model.pth sc2 env.race=zerg env.bot.race=zerg \\
        env.z_file=DI-star/distar/agent/default/lib/7map_filter_spine.json env.zero_z_exceed_loop=true

DI-star's model needs torch, and `pip install absl-py easydict lz4 six tabulate tensorboardX`.
"""

import argparse
import importlib
import math
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.utils.data import default_collate

import simdeck


def import_di_star(folder: Path, module: str) -> Any:
    """Import one of DI-star's modules, which were written for torch 1, numpy 1.19 and Python 3.7."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    sys.modules.setdefault("torch._six", SimpleNamespace(inf=math.inf, string_classes=str))
    # It shuffles its palettes in a way that Python 3.11 dropped.
    with mock.patch("random.shuffle"), mock.patch.object(np, "int", int, create=True):
        return importlib.import_module(module)


def new_model(folder: Path, race: str) -> torch.nn.Module:
    """DI-star's model as its own play script sets it up, with random weights."""
    settings = {"common": {"type": "play"}, "agent": {"extra_units": True}}
    model = import_di_star(folder, "distar.agent.default.model").Model(settings)
    model.policy.action_type_head.race = race
    return model.eval()


def load_weights(model: torch.nn.Module, checkpoint: Path) -> None:
    weights = torch.load(checkpoint, map_location="cpu", weights_only=True)["model"]
    # A checkpoint from reinforcement learning also holds the critics, which play does not need.
    if missing := model.load_state_dict(weights, strict=False).missing_keys:
        sys.exit(f"{checkpoint} is not of DI-star's model: it lacks {missing[0]} and {len(missing) - 1} more")


def first_state(model: torch.nn.Module, batch_size: int = 1) -> list[tuple[torch.Tensor, torch.Tensor]]:
    core = model.cfg.encoder.core_lstm
    return [(torch.zeros(batch_size, core.hidden_size),) * 2] * core.num_layers


@torch.no_grad()
def play(model: torch.nn.Module, env: Any, seed: int) -> dict[str, Any]:
    """Play one game, and return its last info."""
    observation, info = env.reset(seed=seed)
    state, over = first_state(model), False
    while not over:
        output = model.compute_logp_action(**default_collate([observation]), hidden_state=state)
        observation, _, terminated, truncated, info = env.step(output)
        state, over = output["hidden_state"], terminated or truncated
    return info


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("di_star", type=Path, help="the folder of a clone of opendilab/DI-star")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("config", help="a config of the env sc2, such as sc2 or sc2_demo")
    parser.add_argument("overrides", nargs="*", help="such as env.map=KairosJunctionLE")
    parser.add_argument("--games", type=int, default=1)
    given = parser.parse_args(arguments)
    with simdeck.make(given.config, ["env.masks=false", "env.enemy_types=in_view", *given.overrides]) as env:
        model = new_model(given.di_star, env.unwrapped.options.race)
        load_weights(model, given.checkpoint)
        for game in range(given.games):
            info = play(model, env, seed=game)
            result = {1: "won", -1: "lost", 0: "undecided"}[info["outcome"]]
            print(f"game {game + 1}: {result} at loop {info['game_loop']}")


if __name__ == "__main__":
    main()
