"""The one training loop. A network's matrices step by Muon and the rest by AdamW, and a stopped run resumes."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from mmf.files.storage import atomic_file
from mmf.runtime.progress import track
from mmf.training.muon import Muon

Draw = Callable[[np.random.Generator], Sequence[np.ndarray]]

_CHECKPOINT_SECONDS = 120
_REMEMBERED_BATCHES = 100  # for each repeat


@dataclass(frozen=True)
class Plan:
    """The rate rises over the first `warm_up` of the steps, and falls to nothing over the last `cool_down`."""

    steps: int
    rate: float
    weight_decay: float = 0.1
    warm_up: float = 0.02
    cool_down: float = 0.7
    largest_gradient: float = 3
    seed: int = 0
    repeats: int = 1  # how often a batch is learnt from, on average, where drawing it is costly
    muon: bool = True  # if not, all steps by AdamW, whose steps cost less

    def rate_at(self, step: int) -> float:
        done = (step + 1) / (self.steps + 1)
        return self.rate * min(done / self.warm_up, 1, (1 - done) / self.cool_down)


def fit(
    network: torch.nn.Module,
    draw: Draw,
    loss: Callable[..., torch.Tensor],
    plan: Plan,
    checkpoint: Path | None = None,
    until: int | None = None,
) -> list[float]:
    """`draw` makes a batch from a generator that depends on the step alone, and `loss` takes its arrays as tensors.

    Parameters with "output" in their names step by AdamW whatever their shape. A run may pause at step `until`.
    Return the loss of each step that this call took.
    """
    trained = {name: each for name, each in network.named_parameters() if each.requires_grad}
    matrices = {name: each for name, each in trained.items() if each.ndim > 1 and "output" not in name}
    hidden = matrices if plan.muon else {}
    others = [each for name, each in trained.items() if name not in hidden]
    optimisers: list[torch.optim.Optimizer] = [Muon(hidden.values(), plan.rate, plan.weight_decay)] if hidden else []
    optimisers.append(torch.optim.AdamW(others, plan.rate, fused=True))
    parts, first, saved_at, losses, logged = [network, *optimisers], 0, time.monotonic(), [], 0
    if checkpoint and checkpoint.exists():
        first, states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        logging.getLogger(__name__).info("%s: resuming at step %d of %d", checkpoint, first, plan.steps)
    steps = range(first, last := until or plan.steps)
    torch.set_flush_denormal(True)
    for step, batch in zip(track(steps, "Training the network"), _batches(draw, steps, plan), strict=True):
        torch.manual_seed(plan.seed + step)
        network.zero_grad()
        (value := loss(*batch)).backward()
        losses.append(value.item())
        if torch.nn.utils.clip_grad_norm_(trained.values(), plan.largest_gradient, foreach=True).isfinite():
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = plan.rate_at(step)
                optimiser.step()
        if checkpoint and (step + 1 == last or time.monotonic() - saved_at > _CHECKPOINT_SECONDS):
            with atomic_file(checkpoint) as scratch:
                torch.save((step + 1, [part.state_dict() for part in parts]), scratch)
            logging.getLogger(__name__).info("step %d of %d: loss %.4f", step + 1, plan.steps, np.mean(losses[logged:]))
            saved_at, logged = time.monotonic(), len(losses)
    torch.set_flush_denormal(False)
    return losses


def _batches(draw: Draw, steps: range, plan: Plan) -> Iterator[list[torch.Tensor]]:
    """A resumed run has no earlier batches to repeat, so with repeats it ends a little unlike an unbroken one."""
    recent = deque[list[torch.Tensor]](maxlen=_REMEMBERED_BATCHES * (plan.repeats - 1) + 1)
    for turn, step in enumerate(steps):
        rng = np.random.default_rng([plan.seed, step])
        if fresh := turn % plan.repeats == 0:
            recent.append([torch.from_numpy(each) for each in draw(rng)])
        yield recent[-1 if fresh else rng.integers(len(recent))]
