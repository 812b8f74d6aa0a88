"""Runs a trained ONNX network on one core."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

# Otherwise ONNX Runtime stores an identifier for this machine and reports its use over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class Network:
    """Call it with the inputs in their exported order; it returns the list of outputs."""

    onnx: bytes = field(repr=False)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        session, names = self._session
        return session.run(None, dict(zip(names, inputs, strict=True)))

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Network, (self.onnx,)  # a session cannot travel to a worker

    @cached_property
    def _session(self) -> tuple[Any, list[str]]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(self.onnx, options, providers=["CPUExecutionProvider"])
        return session, [node.name for node in session.get_inputs()]
