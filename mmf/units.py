"""Aliases that say what a number or an array holds, and conversions between them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Seconds: TypeAlias = float
Decibels: TypeAlias = float
Hertz: TypeAlias = int

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Samples: TypeAlias = Floats  # float32, full scale at ±1


def decibels(power: Any) -> Any:
    """10 log10 of a power or a ratio of powers; zero reads as −300 dB."""
    return 10 * np.log10(np.maximum(power, 1e-30))


def amplitude(level: Decibels) -> float:
    return float(10 ** (level / 20))
