"""Turns a PyTorch module into a `OnnxModel` that runs without PyTorch."""

import io
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mmf.errors import require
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


def quantise(network: OnnxModel, examples: Iterable[Floats]) -> OnnxModel:
    """Eight-bit convolutions, which run nearly twice as fast. `examples` of its one input set the scales."""
    from onnxruntime import quantization

    feeds = ({"input0": example} for example in examples)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        source, prepared, quantised = (Path(folder, f"{name}.onnx") for name in ("source", "prepared", "quantised"))
        source.write_bytes(network.onnx)
        quantization.quant_pre_process(source, prepared, skip_optimization=True, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            quantised,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            quantization.QuantFormat.QOperator,
            ["Conv", "Relu", "Add", "Reshape"],
            per_channel=True,
            reduce_range=True,  # AVX2 adds pairs of products in 16 bits, which whole bytes would overflow
            activation_type=quantization.QuantType.QUInt8,
        )
        return OnnxModel(quantised.read_bytes())
