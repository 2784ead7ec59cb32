"""The `VecEnv`s that the learner gives to Stable-Baselines3's algorithms."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage

from simdeck.core.spaces import leaf_spaces
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.integrations.rows import RowStep
from simdeck.integrations.sb3 import MASK_METHOD, SB3VecEnv
from simdeck.learners.base import Task


class TrainingVecEnv(SB3VecEnv):
    """Gives the infos of episodes' ends alone, which are all that the library's own algorithms read."""

    def has_attr(self, attr_name: str) -> bool:
        if attr_name == MASK_METHOD and not self._has_masks():
            raise ConfigError(
                "train.algorithm: maskable_ppo needs an action_mask in the env's observation or info, "
                "and this env gives none; set train.algorithm=ppo"
            )
        return super().has_attr(attr_name)

    def _running_infos(self, step: RowStep) -> list[Info]:
        return [{}] * self.num_envs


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
