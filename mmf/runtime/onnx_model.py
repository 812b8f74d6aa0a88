"""Runs a trained ONNX network on one core."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mmf.errors import ModelError

# Otherwise ONNX Runtime stores an identifier for this machine and reports its use over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Trial(NamedTuple):
    """The shape of an input, and of the finite output that a sound network gives for it."""

    given: tuple[int, ...]
    expected: tuple[int, ...]


@dataclass(frozen=True)
class OnnxModel:
    """Call it with the inputs in their exported order; it returns the list of outputs.

    It is opened and put to its `trial` on first use, so that methods without a network do not wait for the runtime.
    """

    onnx: bytes = field(repr=False)
    name: str = field(default="a stored network", compare=False)
    trial: Trial | None = field(default=None, compare=False)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        session, names = self._session
        return session.run(None, dict(zip(names, inputs, strict=True)))

    def __reduce__(self) -> tuple[type, tuple]:
        return OnnxModel, (self.onnx, self.name, self.trial)  # a session cannot travel to a worker

    @cached_property
    def _session(self) -> tuple[Any, list[str]]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised as well
        try:
            session = onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"], enable_fallback=False)
            names = [node.name for node in session.get_inputs()]
            if self.trial:
                (output,) = session.run(None, {names[0]: np.ones(self.trial.given, np.float32)})
                if output.shape != self.trial.expected or output.dtype != np.float32 or not np.isfinite(output).all():
                    raise ValueError("its output does not fit the model")
        except MemoryError:
            raise
        except Exception as error:  # the runtime's errors have no base of their own
            raise ModelError(f"{self.name}: cannot be run ({' '.join(str(error).split())[:200]})") from error
        return session, names
