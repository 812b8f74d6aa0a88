"""Trains the regression paper's noise selector: 392 and 198 hidden units, then a softmax."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mmf.errors import require
from mmf.runtime.onnx_model import OnnxModel
from mmf.training.export import export_network
from mmf.units import Floats

HIDDEN_UNITS = (392, 198)
_EPOCHS = 5
_LEAST_STEPS = 100
_BATCH = 256
_LEARNING_RATE = 2e-3


def train_selector(percentiles: Sequence[Floats], seed: int = 0) -> OnnxModel | None:
    """From each noise's (clips, inputs). One noise leaves nothing to select."""
    if len(percentiles) < 2:
        return None
    torch = require("torch", "train")
    from mmf.training.loop import Plan, fit

    torch.manual_seed(seed)
    inputs = torch.from_numpy(np.concatenate(percentiles))
    labels = torch.from_numpy(np.repeat(np.arange(len(percentiles)), [len(each) for each in percentiles]))
    mean, spread = inputs.mean(0), inputs.std(0) + 0.01
    first, second = HIDDEN_UNITS
    linear, relu = torch.nn.Linear, torch.nn.ReLU()
    layers = [linear(inputs.shape[1], first), relu, linear(first, second), relu, linear(second, len(percentiles))]
    model = torch.nn.Sequential(*layers)

    def loss(batch: Any) -> Any:
        return torch.nn.functional.cross_entropy(model((inputs[batch] - mean) / spread), labels[batch])

    steps = max(math.ceil(_EPOCHS * len(inputs) / _BATCH), _LEAST_STEPS)
    plan = Plan(steps, _LEARNING_RATE, warm_up=0.3, seed=seed, muon=False)
    fit(model, lambda rng: [rng.integers(len(inputs), size=_BATCH)], loss, plan)
    with torch.no_grad():  # the first layer takes over the standardisation
        layers[0].weight /= spread
        layers[0].bias -= layers[0].weight @ mean
    return export_network(torch.nn.Sequential(model, torch.nn.Softmax(1)), [inputs[:1]], {0: [0]})
