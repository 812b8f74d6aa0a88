"""Trains the layer that turns the speech network's hidden steps into the states of a user's words."""

import numpy as np
import torch

from mmf.database.speech_network import WordLayer, layer_inputs
from mmf.training.loop import Plan, fit
from mmf.units import Integers

_BATCH = 1024
_JITTER, _DROPPED = 0.4, 0.2  # a few speakers are soon learnt by heart


def fit_word_layer(hidden: np.ndarray, classes: Integers, states: int, steps: int, width: int, seed: int) -> WordLayer:
    """`hidden` is (steps, bytes). Class 0 is anything else, and class `s + 1` is state `s`."""
    sample = layer_inputs(hidden[:: len(hidden) // 50_000 + 1])
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.05)
    torch.manual_seed(seed)
    first, last = torch.nn.Linear(hidden.shape[1], width), torch.nn.Linear(width, 1 + states)
    layers = torch.nn.ModuleDict({"first": first, "output": last})
    noise, kept = (
        torch.randn(2 * _BATCH, hidden.shape[1]) * _JITTER,
        (torch.rand(2 * _BATCH, width) > _DROPPED) / (1 - _DROPPED),
    )

    def draw(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        rows = rng.integers(len(hidden), size=_BATCH)
        return (layer_inputs(hidden[rows]) - mean) / spread, classes[rows], rng.integers(_BATCH, size=1)

    def loss(inputs: torch.Tensor, targets: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
        drawn = slice(int(start), int(start) + _BATCH)
        return torch.nn.functional.cross_entropy(last(first(inputs + noise[drawn]).relu() * kept[drawn]), targets)

    fit(layers, draw, loss, Plan(steps, 6e-3, weight_decay=0.2, cool_down=0.9, seed=seed))
    inner, outer = (torch.cat((each.weight.T, each.bias[None])).detach().numpy() for each in (first, last))
    inner[:-1] /= spread[:, None]
    inner[-1] -= mean @ inner[:-1]
    return WordLayer(inner, outer[:, 1:] - outer[:, :1])
