"""The Muon optimiser, by which small networks learn much faster than by Adam.

PyTorch's own takes no convolutions, and insists on bfloat16, which is slow on most CPUs.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

# Three times as fast as float32 where the processor has it.
FAST_FLOAT = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
_MOMENTUM, _ITERATIONS = 0.95, 5
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Steps along the momentum of each weight matrix, with its singular values brought near to 1."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,), by_shape = self.param_groups, defaultdict(list)
        for weights in group["params"]:
            by_shape[weights.shape].append(weights)
        for alike in by_shape.values():
            gradients, state = torch.stack([each.grad.flatten(1) for each in alike]), self.state[alike[0]]
            state["momentum"] = state.get("momentum", gradients).lerp(gradients, 1 - _MOMENTUM)
            directions = orthogonalised(gradients.lerp(state["momentum"], _MOMENTUM))
            size = 0.2 * max(directions.shape[1:]) ** 0.5  # matches Adam's steps, so both share a rate
            for weights, direction in zip(alike, directions.reshape(-1, *alike[0].shape), strict=True):
                weights.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=group["lr"] * size)


def orthogonalised(matrices: Tensor) -> Tensor:
    first, third, fifth = _QUINTIC
    tall, norms = matrices.shape[1] > matrices.shape[2], matrices.norm(dim=(1, 2), keepdim=True)
    wide = ((matrices.mT if tall else matrices) / (norms + 1e-12)).to(FAST_FLOAT)
    for _ in range(_ITERATIONS):
        gram = wide @ wide.mT
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=third, alpha=fifth), wide, beta=first)
    return (wide.mT if tall else wide).float()
