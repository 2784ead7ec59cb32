"""Action masks for all of Stable-Baselines3's algorithms, as hooks on their networks' last layers."""

from collections.abc import Callable
from typing import Any

import torch
from gymnasium import spaces

from simdeck.core.masks import Masks, takes_masks
from simdeck.errors import ConfigError

_NEVER = -1e8  # As sb3-contrib. Minus infinity would make an entropy NaN.
_CHOOSING_LAYERS = ("action_net", "q_net", "quantile_net")
_TARGET_LAYERS = ("q_net_target", "quantile_net_target")


class Masking:
    """Takes forbidden actions out of a policy's logits or Q-values. The weights are the same without it."""

    def __init__(self, model: Any) -> None:
        self.source: Callable[[], Masks | None] = lambda: None
        """Gives the masks of the observations that the policy gets next."""
        self.next_masks: Masks | None = None
        """Those of the observations that the target network gets next."""
        self._bits = isinstance(model.action_space, spaces.MultiBinary)
        if takes_masks(model.action_space):
            for name, layer in model.policy.named_children():
                # Closures, which ARS's copy of the policy shares.
                if name in _CHOOSING_LAYERS:
                    layer.register_forward_hook(lambda _, __, output: self._masked(output, self.source()))
                elif name in _TARGET_LAYERS:
                    layer.register_forward_hook(lambda _, __, output: self._masked(output, self.next_masks))

    def allow(self, masks: Masks | None) -> None:
        """Use these masks from now on."""
        self.source = lambda: masks

    def _masked(self, output: Any, masks: Masks | None) -> Any:
        if masks is None:
            return output
        if len(masks) != len(output):
            raise ConfigError(
                "train.algorithm: it gives its network other batches than its buffer's, so the env's action "
                "masks cannot follow them; derive it from sb3_contrib.MaskablePPO"
            )
        forbidden = ~torch.as_tensor(masks, device=output.device)
        if self._bits:  # There is one logit for each bit, that of 1.
            return output.masked_fill(forbidden[:, 1::2], _NEVER).masked_fill(forbidden[:, ::2], -_NEVER)
        has_quantiles = output.dim() == 3
        return output.masked_fill(forbidden[:, None] if has_quantiles else forbidden, _NEVER)
