"""DI-engine's networks for discrete actions, on its own form of an observation with a mask."""

from typing import Any

import numpy as np
from ding.model import DQN, VAC

from simdeck.core.masks import Masks

_NEVER = -1e8  # As DI-engine.


def with_mask(observation: Any, mask: Masks | None, action_space: Any) -> dict[str, Any]:
    allowed = np.ones(action_space.n) if mask is None else mask
    return {"observation": observation, "action_mask": allowed.astype(np.float32)}


class MaskedDQN(DQN):  # type: ignore[misc]
    """DI-engine's wrappers read the mask when they explore, act and choose a target's action."""

    def forward(self, seen: dict[str, Any]) -> Any:
        return super().forward(seen["observation"]) | {"action_mask": seen["action_mask"]}


class MaskedVAC(VAC):  # type: ignore[misc]
    """Masks the logits itself, since PPO's loss uses none of those wrappers."""

    def forward(self, seen: dict[str, Any], mode: str) -> Any:
        output = super().forward(seen["observation"], mode)
        if "logit" in output:
            output["logit"] = output["logit"].masked_fill(seen["action_mask"] == 0, _NEVER)
        return output


MASKED_MODELS = {"dqn": MaskedDQN, "ppo": MaskedVAC}
