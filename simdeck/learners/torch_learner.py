"""What the learners that use torch share: the device, threads, and sampling from an episode's own seed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from simdeck.config.train import TrainOptions
from simdeck.integrations.tensors import usable_device
from simdeck.learners.base import Actor, ActorState, Learner, ScalarLog, Task
from simdeck.learners.experience import Experience


class TorchLearner(Learner):
    """Base class of a learner that honours `train.device` and `train.threads`. It overrides `build`."""

    def __init__(self, task: Task, experience: Experience, log: ScalarLog, folder: Path, seed: int) -> None:
        super().__init__(task, experience, log, folder, seed)
        self.device = usable_device(task.options.device)
        with ExitStack() as settings:
            settings.enter_context(torch_threads(task.options.threads or self.default_threads()))
            settings.enter_context(unvalidated_distributions())
            self.build()
            self._settings = settings.pop_all()

    def build(self) -> None:
        """Make the networks and buffers."""
        raise NotImplementedError

    def default_threads(self) -> int:
        """How many torch may use, if `train.threads` does not say."""
        return int(torch.get_num_threads())

    @classmethod
    def check_options(cls, options: TrainOptions) -> None:
        usable_device(options.device)

    def close(self) -> None:
        self._settings.close()


def arrays_of(network: Any) -> dict[str, Any]:
    """A network's parameters and buffers, as numpy arrays by name."""
    return {name: tensor.numpy(force=True) for name, tensor in network.state_dict().items()}


@contextmanager
def apart_from_training() -> Iterator[None]:
    """Use one thread, and leave torch's random stream as it was, since training may be drawing from it."""
    with torch_threads(1), torch.random.fork_rng(devices=[]):
        yield


def seeded(actor: Actor) -> Actor:
    """The actor, sampling from its episode's seed, where torch would use one stream for the whole process."""

    def act(observation: Any, state: ActorState) -> Any:
        # One observation gains nothing from more threads, and on a busy machine they wait for each other.
        with torch_threads(1) if state.deterministic else apart_from_training():
            if not state.deterministic:
                torch.default_generator.manual_seed(int(state.random.integers(2**31)))
            return actor(observation, state)

    return act


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let torch use this many threads within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def unvalidated_distributions() -> Iterator[None]:
    """torch's checks of every distribution are slow, and the trainer checks losses and weights itself."""
    distribution = torch.distributions.Distribution
    before = distribution._validate_args
    distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        distribution.set_default_validate_args(before)
