"""Trains a `Layer` on the speech network's hidden steps."""

from collections.abc import Callable

import numpy as np
import torch

from mmf.database.layer import Layer, layer_inputs
from mmf.training.loop import Plan, fit
from mmf.units import Floats, Integers

_BATCH = 1024
_WORD_JITTER, _DROPPED = 0.4, 0.2  # a few speakers are soon learnt by heart

Lesson = Callable[[Integers], tuple[Floats, np.ndarray]]


def fit_layer(hidden: np.ndarray, lesson: Lesson, outputs: int, width: int, jitter: float, plan: Plan) -> Layer:
    """`hidden` is (steps, bytes). For some of its rows, `lesson` gives the logits that the outputs are added to, and
    the right classes or their chances. `jitter` is the noise on the inputs, in their own spreads."""
    sample = layer_inputs(hidden[:: len(hidden) // 50_000 + 1])
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.05)
    torch.manual_seed(plan.seed)
    first, last = torch.nn.Linear(hidden.shape[1], width), torch.nn.Linear(width, outputs)
    for each in last.parameters():
        torch.nn.init.zeros_(each)
    noise, kept = (
        torch.randn(2 * _BATCH, hidden.shape[1]) * jitter,
        (torch.rand(2 * _BATCH, width) > _DROPPED) / (1 - _DROPPED),
    )

    def draw(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        rows = rng.integers(len(hidden), size=_BATCH)
        return (layer_inputs(hidden[rows]) - mean) / spread, *lesson(rows), rng.integers(_BATCH, size=1)

    def loss(inputs: torch.Tensor, logits: torch.Tensor, targets: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
        drawn = slice(int(start), int(start) + _BATCH)
        changes = last(first(inputs + noise[drawn]).relu() * kept[drawn])
        return torch.nn.functional.cross_entropy(logits + changes, targets)

    fit(torch.nn.ModuleDict({"first": first, "output": last}), draw, loss, plan)
    inner, outer = (torch.cat((each.weight.T, each.bias[None])).detach().numpy() for each in (first, last))
    inner[:-1] /= spread[:, None]
    inner[-1] -= mean @ inner[:-1]
    return Layer(inner, outer)


def fit_word_layer(hidden: np.ndarray, classes: Integers, states: int, steps: int, width: int, seed: int) -> Layer:
    """Class 0 is anything else, and class `s + 1` is state `s`. The layer gives each state's log odds against 0."""
    plan, even = Plan(steps, 6e-3, weight_decay=0.2, cool_down=0.9, seed=seed), np.zeros(1, np.float32)
    inner, outer = fit_layer(hidden, lambda rows: (even, classes[rows]), 1 + states, width, _WORD_JITTER, plan)
    return Layer(inner, outer[:, 1:] - outer[:, :1])
