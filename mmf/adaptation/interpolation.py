"""f = λ f_selected + (1 − λ) f_multi-style."""

import numpy as np

from mmf.errors import SettingError
from mmf.logsum import log_add
from mmf.units import Floats

PAPER_WEIGHT = 0.4


def interpolate(selected: Floats, multi_style: Floats, weight: float = PAPER_WEIGHT) -> Floats:
    """Mix two (frames, states) matrices of log-likelihoods as densities; `weight` is λ."""
    check_weight(weight)
    if selected.shape != multi_style.shape:
        raise SettingError(f"cannot interpolate shapes {selected.shape} and {multi_style.shape}")
    if weight in (0, 1):
        return selected if weight else multi_style
    left, right = (np.ravel(np.asarray(matrix, np.float32), order="F") for matrix in (selected, multi_style))
    mixed = log_add(left, np.float32(np.log(weight)), right, np.float32(np.log(1 - weight)))
    return mixed.reshape(selected.shape, order="F")


def check_weight(weight: float) -> None:
    if not 0 <= weight <= 1:
        raise SettingError(f"the interpolation weight must lie between 0 and 1, got {weight}")
