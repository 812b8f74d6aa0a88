"""Writes the trained network as an 8-bit ONNX graph that keeps each layer's past, so that no step is computed twice."""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from mmf.features.views import BANDS, FRAMES_A_STEP, VIEWS
from mmf.runtime.onnx_model import OnnxModel
from mmf.training.phones.model import BLOCKS, PhoneNetwork
from mmf.units import Floats

_VIEW_STEP = 4.2 / 127
_WEIGHT_LEVELS = 63  # AVX2 adds pairs of products in 16 bits, which whole bytes would overflow
_KEPT_SHARE = 0.9997  # of a channel's values: the largest are clipped
_RUNTIME = "com.microsoft"


def export_phone_network(network: PhoneNetwork, examples: Sequence[Floats]) -> OnnxModel:
    """Its inputs are the views and the pasts; its outputs the scores, the last layer's bytes and the new pasts.

    Equally long `examples` set the ranges. Each channel is scaled by its own, which the weights around it absorb.
    """
    ranges, graph = _ranges(network, examples), _Graph()
    hidden, steps = _spectral_layers(network, ranges, graph)
    channels, scale = ranges[network.last], _share(ranges[network.blocks[0]], ranges[network.last])
    hidden = graph.convolve(hidden, steps, *_folded(network.merge.convolution, network.merge.norm), channels * scale)
    followers = [*network.blocks[1:], network.last]
    for block, following, (dilation, centred) in zip(network.blocks, followers, BLOCKS, strict=True):
        padded = graph.with_past(hidden, 2 * dilation, (1, len(channels)))
        weights, bias = _folded(block.convolution, block.norm)
        changed, summed = _share(ranges[block.norm], channels), _share(ranges[following], channels)
        change = graph.convolve(
            padded, channels * scale, weights.swapaxes(2, 3), bias, channels * changed, dilations=[dilation, 1]
        )
        kept = graph.add("Slice", padded, *np.array([[dilation], [-dilation], [1]])) if centred else hidden
        terms = (kept, scale, np.uint8(0), change, changed, np.uint8(0), summed, np.uint8(0))
        hidden, scale = graph.add("QLinearAdd", *terms, domain=_RUNTIME), summed
    hidden = graph.add("Reshape", hidden, np.array([-1, len(channels)]))
    gain, offset = _affine(network.last)
    weights, bias = (each.detach().numpy() for each in (network.output.weight, network.output.bias))
    rounded, sizes = _rounded(weights * gain * channels * scale)
    bias = (bias + weights @ offset).astype(np.float32)
    product = (hidden, rounded.T, np.float32(1), sizes, np.uint8(0), np.zeros(len(sizes), np.int8), bias)
    return graph.model(graph.add("MatMulIntegerToFloat", *product, domain=_RUNTIME), hidden)


def _spectral_layers(
    network: PhoneNetwork, ranges: dict[torch.nn.Module, Floats], graph: "_Graph"
) -> tuple[str, Floats]:
    """Their output as one band, and what one level means in each of its channels."""
    views = graph.with_past("views", 2, (BANDS, FRAMES_A_STEP * VIEWS), TensorProto.FLOAT)
    hidden = graph.add("QuantizeLinear", views, np.float32(_VIEW_STEP), np.uint8(128))
    steps = np.full(FRAMES_A_STEP * VIEWS, _VIEW_STEP)
    for number, (convolution, norm) in enumerate(network.spectral):
        if number:
            hidden = graph.with_past(hidden, 2, (BANDS // 2, len(steps)))
        (weights, bias), zero, pads = _folded(convolution, norm), 0 if number else 128, [0, convolution.padding[1]] * 2
        hidden = graph.convolve(hidden, steps, weights, bias, ranges[norm] / 255, zero, strides=[1, 2], pads=pads)
        steps = ranges[norm] / 255
    return graph.add("Reshape", hidden, np.array([1, -1, 1, len(steps) * BANDS // 4])), np.tile(steps, BANDS // 4)


class _Graph:
    """Tensors are (1, steps, bands, channels)."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs = [
            helper.make_tensor_value_info("views", TensorProto.FLOAT, [1, "steps", BANDS, FRAMES_A_STEP * VIEWS])
        ]
        self._pasts: list[onnx.ValueInfoProto] = []

    def add(self, operator: str, *inputs: object, **attributes: object) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [name := f"t{len(self._nodes)}"], **attributes))
        return name

    def with_past(self, tensor: str, steps: int, shape: tuple[int, int], kind: int = TensorProto.UINT8) -> str:
        self._inputs.append(helper.make_tensor_value_info(past := f"past{len(self._pasts)}", kind, [1, steps, *shape]))
        joined = self.add("Concat", past, tensor, axis=1)
        newest = self.add("Slice", joined, *np.array([[-steps], [2**62], [1]]))
        self._pasts.append(helper.make_tensor_value_info(newest, kind, [1, steps, *shape]))
        return joined

    def convolve(
        self, tensor: str, steps: Floats, weights: Floats, bias: Floats, out_steps: Floats, zero: int = 0, **shape: list
    ) -> str:
        """`steps` are what one level means in each channel. The output's zero is its least level: a ReLU."""
        rounded, sizes = _rounded(weights * steps[:, None, None] / out_steps[:, None, None, None])
        one, biases = np.float32(1), np.rint(bias / out_steps / sizes).astype(np.int32)
        terms = (tensor, one, np.uint8(zero), rounded, sizes, np.zeros(len(sizes), np.int8), one, np.uint8(0), biases)
        return self.add("QLinearConv", *terms, domain=_RUNTIME, channels_last=1, **shape)

    def model(self, scores: str, hidden: str) -> OnnxModel:
        kinds = ((scores, TensorProto.FLOAT), (hidden, TensorProto.UINT8))
        outputs = [helper.make_tensor_value_info(name, kind, None) for name, kind in kinds]
        graph = helper.make_graph(self._nodes, "speech", self._inputs, outputs + self._pasts, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return OnnxModel(helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString())

    def _constant(self, value: object) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), name := f"c{len(self._constants)}"))
        return name


def _ranges(network: PhoneNetwork, examples: Sequence[Floats]) -> dict[torch.nn.Module, Floats]:
    """For each channel: of what a norm gives, and of what a block or the last norm is given."""
    ranges = {}

    def measure(module: torch.nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        values = output.movedim(1, -1) if isinstance(module, torch.nn.BatchNorm2d) else inputs[0]
        highest = np.quantile(values.flatten(0, -2).numpy(), _KEPT_SHARE, axis=0)
        ranges[module] = np.maximum(highest, np.median(highest) / 8 + 1e-6)

    norms = (each for each in network.modules() if isinstance(each, torch.nn.BatchNorm2d))
    hooks = [each.register_forward_hook(measure) for each in (*norms, *network.blocks, network.last)]
    with torch.no_grad():
        network.eval()(torch.from_numpy(np.stack(examples)))
    for hook in hooks:
        hook.remove()
    return ranges


def _share(ranges: Floats, channels: Floats) -> np.float32:
    """What one level means, as a share of each channel's range in the last layer."""
    return np.float32((ranges / channels).max() / 255)


def _affine(norm: torch.nn.Module) -> tuple[Floats, Floats]:
    gain = (norm.weight / (norm.running_var + norm.eps).sqrt()).detach()
    return gain.numpy(), (norm.bias - gain * norm.running_mean).detach().numpy()


def _folded(convolution: torch.nn.Module, norm: torch.nn.Module) -> tuple[Floats, Floats]:
    gain, offset = _affine(norm)
    return convolution.weight.detach().numpy() * gain[:, None, None, None], offset


def _rounded(weights: Floats) -> tuple[np.ndarray, Floats]:
    """With the size of one level in each row."""
    sizes = np.maximum(np.abs(weights).reshape(len(weights), -1).max(axis=1), 1e-12) / _WEIGHT_LEVELS
    return np.rint(weights.T / sizes).T.astype(np.int8), sizes.astype(np.float32)
