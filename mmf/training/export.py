"""Turns a PyTorch module into a `OnnxModel` that runs without PyTorch, and back."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mmf.errors import ModelError, require
from mmf.runtime.onnx_model import OnnxModel
from mmf.units import Floats


def export_network(module: Any, examples: Sequence[Any], free_axes: Mapping[int, Sequence[int]]) -> OnnxModel:
    """`free_axes` maps the position of an input to its axes whose size may vary."""
    torch = require("torch", "train")
    require("onnx", "train")
    names = [f"input{position}" for position in range(len(examples))]
    axes = {names[position]: {axis: f"n{position}_{axis}" for axis in free} for position, free in free_axes.items()}
    stream = io.BytesIO()
    # The tracing exporter needs no further package, and writes no source paths into the file.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), tuple(examples), stream, input_names=names, dynamic_axes=axes, dynamo=False)
    return OnnxModel(stream.getvalue())


def restore_weights(module: Any, export: Callable[[Any], OnnxModel], stored: OnnxModel) -> None:
    """Give `module` the weights of a network that `export` made of one like it.

    The exporter renames, transposes and reorders weights. Exporting their own numbers shows where each one went.
    """
    torch = require("torch", "train")
    weights = torch.nn.utils.parameters_to_vector(module.parameters()).detach()
    torch.nn.utils.vector_to_parameters(torch.arange(len(weights), dtype=weights.dtype), module.parameters())
    places, values = _weights_in_order_of_use(export(module)), _weights_in_order_of_use(stored)
    if [each.shape for each in places] != [each.shape for each in values]:
        raise ModelError("the network to start from has another shape than the one to train")
    for place, value in zip(places, values, strict=True):
        weights.numpy()[place.astype(int)] = value
    torch.nn.utils.vector_to_parameters(weights, module.parameters())
    module.train()


def _weights_in_order_of_use(network: OnnxModel) -> list[Floats]:
    onnx = require("onnx", "train")
    graph = onnx.load_from_string(network.onnx).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    return [stored[name] for node in graph.node for name in node.input if name in stored]
