"""f = λ f_selected + (1 − λ) f_multi-style."""

import math

import numpy as np

from mmf.errors import SettingError
from mmf.units import Floats

PAPER_WEIGHT = 0.4


def interpolate(selected: Floats, multi_style: Floats, weight: float = PAPER_WEIGHT) -> Floats:
    """Mix two (frames, states) matrices of log-likelihoods as densities; `weight` is λ.

    For two sets of Gaussians, `interpolated_log_likelihoods` gives the same in one pass.
    """
    check_weight(weight)
    if selected.shape != multi_style.shape:
        raise SettingError(f"cannot interpolate shapes {selected.shape} and {multi_style.shape}")
    if weight in (0, 1):
        return selected if weight else multi_style
    return np.logaddexp(selected + math.log(weight), multi_style + math.log(1 - weight))


def check_weight(weight: float) -> None:
    if not 0 <= weight <= 1:
        raise SettingError(f"the interpolation weight must lie between 0 and 1, got {weight}")
