"""Turns a PyTorch module into a `Network` that runs without PyTorch."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from mmf.errors import require
from mmf.network import Network


def export_network(module: Any, examples: Sequence[Any], free_axes: Mapping[int, Sequence[int]]) -> Network:
    """`free_axes` maps the position of an input to its axes whose size may vary."""
    torch = require("torch", "train")
    require("onnx", "train")
    names = [f"input{position}" for position in range(len(examples))]
    axes = {names[position]: {axis: f"n{position}_{axis}" for axis in free} for position, free in free_axes.items()}
    stream = io.BytesIO()
    # The tracing exporter needs no further package, and writes no source paths into the file.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), tuple(examples), stream, input_names=names, dynamic_axes=axes, dynamo=False)
    return Network(stream.getvalue())
