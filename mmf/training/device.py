"""Where the bundled networks train: on a GPU if there is one."""

from collections.abc import Callable
from functools import wraps

import torch
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_float(tensor: Tensor) -> torch.dtype:
    """bfloat16 is three times as fast as float32 where the processor has it, and slow elsewhere."""
    return torch.bfloat16 if tensor.is_cuda or torch.cpu._is_avx512_bf16_supported() else torch.float32


def beside(constant: Tensor, other: Tensor) -> Tensor:
    return constant.to(other.device, non_blocking=True)


def recorded(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For hundreds of tiny operations with no gradient, which a GPU does faster than Python can ask for them.

    There they are recorded once for each shape of the arguments, and replayed.
    """
    recordings = {}

    @wraps(function)
    def replay(*tensors: Tensor) -> Tensor:
        if not tensors[0].is_cuda:
            return function(*tensors)
        if (shapes := tuple(each.shape for each in tensors)) not in recordings:
            graph, kept = torch.cuda.CUDAGraph(), [each.clone() for each in tensors]
            function(*kept)  # libraries cannot set themselves up during a recording
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                recordings[shapes] = graph, kept, function(*kept)
        graph, kept, result = recordings[shapes]
        for place, tensor in zip(kept, tensors, strict=True):
            place.copy_(tensor)
        graph.replay()
        return result.clone()

    return replay
