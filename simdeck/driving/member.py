"""The base classes of the driving envs, each of which is one member of a batch."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from simdeck.core.info_keys import CHOICE
from simdeck.core.member import BatchMember
from simdeck.driving.batch import DrivingBatch
from simdeck.driving.simulator import Start
from simdeck.kernels import Array

METADATA = {"summed_info": ("step_reward",)}
"""What `frame_skip` must know of every one of them."""

_ALONE = np.ones(1, np.bool_)


class DrivingMember(BatchMember):
    """A member of a `DrivingBatch`."""

    batch_type: ClassVar[type[DrivingBatch]]
    info_keys: Sequence[str]
    """The fields of the batch's `outcomes` that make the info."""
    choice_keys: Sequence[str]
    """The fields of a start's `choice`."""
    _batch: DrivingBatch

    def _open(self, options: Any, space: spaces.Space[Any]) -> spaces.Space[Any]:
        """Load the user's functions and start the engine. Returns the space with the user's features."""
        self.functions = self.batch_type.functions_of(options)
        self._space: Any = self.functions.observation_space(space)
        self.batch_type([self])
        return self._space

    @property
    def simulator(self) -> Any:
        """The engine's side of this env. On MetaDrive, `simulator.stock` is MetaDrive's own env."""
        return self._batch.simulator.world(self._position)

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        """Choose the next episode, from the arguments of `reset`."""
        raise NotImplementedError

    def advance(self, controls: Array) -> Any:
        """Step with a row of controls for each agent, unchecked. Returns the observations of the batch."""
        batch, observations = self._batch, self._blank_observations()
        if batch.count == 1:
            batch.advance(controls, _ALONE, observations)
        else:
            batch.advance(np.concatenate([controls] * batch.count), self._own_place(), observations)
        return observations

    def close(self) -> None:
        self._batch.has_scene[self._position] = False
        self._batch.simulator.close()

    def _start(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
        """Returns the observations of the batch, and the options that would choose this episode again."""
        start, observations = self.draw_start(seed, options), self._blank_observations()
        self._batch.start({self._position: start}, self._own_place(), observations)
        return observations, start.choice._asdict()

    def _blank_observations(self) -> Any:
        space, rows = self._space, len(self._batch.outcomes)
        if type(space) is spaces.Dict:
            return {key: np.empty((rows, *part.shape), part.dtype) for key, part in space.items()}  # type: ignore[misc]
        return np.empty((rows, *space.shape), space.dtype)


class OneCarEnv(DrivingMember, gymnasium.Env[Any, Any]):
    """A Gymnasium env with one controlled car."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode. `options` may give the keys of `info["choice"]`; those left out are drawn."""
        observations, choice = self._start(seed, options)
        observation, *_, info = self._results(observations)
        return observation, info | {CHOICE: choice}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_episode()
        return self._results(self.advance(self._controls(action)))

    def _controls(self, action: Any) -> Array:
        """One row of controls. An action outside the space raises `ValueError`."""
        raise NotImplementedError

    def _seed(self, seed: int | None) -> np.random.Generator:
        if seed is not None:
            gymnasium.Env.reset(self, seed=seed)
        return self.np_random

    def _results(self, observations: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        row = self._position
        if type(observations) is dict:
            observation = {key: part[row] for key, part in observations.items()}
        else:
            observation = observations[row]
        reward, terminated, truncated, *values = self._outcome()
        return observation, reward, terminated, truncated, dict(zip(self.info_keys, values, strict=False))

    def _outcome(self) -> tuple[Any, ...]:
        return self._batch.results.item(self._position)  # type: ignore[no-any-return]
