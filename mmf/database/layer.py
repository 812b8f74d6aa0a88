"""The small network that stands on the speech network's last layer, for a user's words or for one noise."""

from typing import NamedTuple

import numpy as np

from mmf.units import Floats


class Layer(NamedTuple):
    """Two affine maps with a ReLU between."""

    inner: Floats  # (hidden + 1, width)
    outer: Floats  # (width + 1, outputs)

    def __call__(self, hidden: np.ndarray) -> Floats:
        """From (steps, bytes) to (steps, outputs)."""
        inputs = layer_inputs(hidden).reshape(len(hidden), len(self.inner) - 1)
        return np.maximum(inputs @ self.inner[:-1] + self.inner[-1], 0) @ self.outer[:-1] + self.outer[-1]

    def fits(self, hidden: np.ndarray) -> bool:
        return not len(hidden) or hidden.shape[1:] == (len(self.inner) - 1,)


def layer_inputs(hidden: np.ndarray) -> Floats:
    return np.sqrt(hidden, dtype=np.float32)
