"""Runs a trained ONNX network on one core."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
        with self._refusing():
            return session.run(None, dict(zip(names, inputs, strict=True)))

    @cached_property
    def zero_inputs(self) -> list[np.ndarray]:
        """Bytes or float32, with no length along any axis that is free."""
        with self._refusing():
            return [
                np.zeros(
                    [size * isinstance(size, int) or 0 for size in node.shape], "u1" if "uint8" in node.type else "f4"
                )
                for node in self._session[0].get_inputs()
            ]

    def expect(self, fitting: bool) -> None:
        if not fitting:
            raise ModelError(f"{self.name}: cannot be run (its output does not fit the model)")

    def __reduce__(self) -> tuple[type, tuple]:
        return OnnxModel, (self.onnx, self.name, self.trial)  # a session cannot travel to a worker

    @cached_property
    def _session(self) -> tuple[Any, list[str]]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised as well
        with self._refusing():
            session = onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"], enable_fallback=False)
            names = [node.name for node in session.get_inputs()]
            if self.trial:
                (output,) = session.run(None, {names[0]: np.ones(self.trial.given, np.float32)})
                self.expect((output.shape, output.dtype) == (self.trial.expected, "f4") and np.isfinite(output).all())
        return session, names

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, ModelError):
            raise
        except Exception as error:  # the runtime's errors have no base of their own
            raise ModelError(f"{self.name}: cannot be run ({' '.join(str(error).split())[:200]})") from error
