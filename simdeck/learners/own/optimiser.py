"""Adam with gradient clipping, on all of a model's weights as one vector."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

_EPSILON = 1e-5


class Optimiser(nn.Module):
    """Takes a few calls of torch for a step, where a loop over small layers costs more than their gradients.

    It is a module, so that its state is saved with a model's. Build it once the model is on its device.
    """

    def __init__(self, weights: list[nn.Parameter]) -> None:
        super().__init__()
        self._weights = weights
        self._vector = nn.utils.parameters_to_vector(weights).detach()
        nn.utils.vector_to_parameters(self._vector, weights)  # They become views of it.
        self.register_buffer("average", torch.zeros_like(self._vector))
        self.register_buffer("average_square", torch.zeros_like(self._vector))
        self.register_buffer("steps", self._vector.new_zeros(()))

    def step(self, loss: Tensor, learning_rate: float, max_grad_norm: float) -> None:
        gradient = torch.cat([each.flatten() for each in torch.autograd.grad(loss, self._weights)])
        excess = (torch.linalg.vector_norm(gradient) / max_grad_norm).clamp_(min=1)
        adam(
            *([self._vector], [gradient], [self.average], [self.average_square], [], [self.steps]),
            grad_scale=excess,
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=_EPSILON,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
