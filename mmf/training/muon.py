"""The Muon optimiser, by which small networks learn much faster than by Adam.

PyTorch's own takes no convolutions, and insists on bfloat16, which is slow on most CPUs.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

# Three times as fast as float32 where the processor has it.
FAST_FLOAT = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Steps along the momentum of each weight matrix, with its singular values brought near to 1."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float, iterations: int = 5) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self._iterations = iterations

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weights in group["params"]:
                momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
                momentum.lerp_(weights.grad, 1 - _MOMENTUM)
                direction = orthogonalised(weights.grad.lerp(momentum, _MOMENTUM).flatten(1), self._iterations)
                size = 0.2 * max(direction.shape) ** 0.5  # matches Adam's steps, so both share a rate
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(direction.reshape(weights.shape), alpha=group["lr"] * size)


def orthogonalised(matrix: Tensor, iterations: int) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, iterations).T
    first, third, fifth = _QUINTIC
    matrix = (matrix / (matrix.norm() + 1e-12)).to(FAST_FLOAT)
    for _ in range(iterations):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix.float()
