"""The `VecEnv`s that the learner gives to Stable-Baselines3's algorithms."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage

from simdeck.core.masks import MASK_METHOD, Masks, kept_within, part_sizes
from simdeck.core.spaces import leaf_spaces
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.integrations.rows import Rows, RowStep
from simdeck.integrations.sb3 import SB3VecEnv
from simdeck.learners.base import Task

NEXT_MASK, ACTION_TAKEN = "next_action_mask", "action_taken"
"""Keys of the info, for a replay buffer."""


class TrainingVecEnv(SB3VecEnv):
    """The envs of a training.

    Args:
        rows: The envs.
        whole_infos: Give every step's info. The library's own algorithms read only those of episodes' ends.
        explores: The algorithm draws some actions from the whole space, so forbidden ones are drawn again.
    """

    def __init__(self, rows: Rows, *, whole_infos: bool, explores: bool) -> None:
        super().__init__(rows)
        self._whole_infos = whole_infos
        self._explores = explores
        self._last_masks: dict[int, Masks] = {}

    def step_wait(self) -> tuple[Any, Any, Any, list[Info]]:
        if not self._explores or (masks := self._rows.action_masks()) is None:
            return super().step_wait()
        draws = np.random.random((self.num_envs, len(part_sizes(self.action_space))))
        self.actions = kept_within(self.action_space, self.actions, masks, draws)
        observations, rewards, dones, infos = super().step_wait()
        following = self._rows.action_masks()
        following = np.ones_like(masks) if following is None else following
        infos = [
            info | {ACTION_TAKEN: self.actions[row], NEXT_MASK: self._last_masks.get(row, following[row])}
            for row, info in enumerate(infos)
        ]
        return observations, rewards, dones, infos

    def has_attr(self, attr_name: str) -> bool:
        if attr_name == MASK_METHOD and not self._has_masks():
            raise ConfigError(
                "train.algorithm: maskable_ppo needs an action_mask in the env's observation or info, or a "
                "method action_masks, and this env has none; set train.algorithm=ppo"
            )
        return super().has_attr(attr_name)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """With a `Monitor`, ARS would learn from the raw return, and not from the wrappers' rewards."""
        if wrapper_class is Monitor:
            return [False for _ in self._chosen(indices)]
        return super().env_is_wrapped(wrapper_class, indices)

    def _running_infos(self, step: RowStep) -> list[Info]:
        self._last_masks = step.last_masks
        return super()._running_infos(step) if self._whole_infos else [{}] * self.num_envs


class SpacesOnly(VecEnv):  # type: ignore[misc]
    """Stands for the envs where an algorithm is built only for its network, and never steps."""

    def __init__(self, task: Task) -> None:
        # PPO refuses a rollout of one step, and a policy that is loaded to play has one row.
        super().__init__(max(task.rows, 2), task.input.space, task.action_space)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[None]:
        return [None] * self.num_envs

    def _unavailable(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError("an algorithm may not use its envs while it is being built")

    reset = step_async = step_wait = close = set_attr = env_method = env_is_wrapped = _unavailable


def with_images_as_they_are(envs: Any) -> Any:
    """The library takes an image's shortest axis for its channels, and would transpose a deep stack."""
    images = [part for _, part in leaf_spaces(envs.observation_space) if is_image_space(part)]
    would_transpose = any(isinstance(each, spaces.Box) and each.shape[0] > min(each.shape) for each in images)
    return VecTransposeImage(envs, skip=True) if would_transpose else envs
