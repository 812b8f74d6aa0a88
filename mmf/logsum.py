"""Sums in the log domain, with an exp and a log that the compiler can vectorise. Errors stay below 1e-5."""

import numpy as np
from numba import njit

from mmf.units import Floats, Integers

_f = np.float32
_LN2 = _f(np.log(2))
_FAST = {"contract", "nnan", "nsz", "arcp"}


@njit(inline="always")
def _exp(x: np.float32) -> np.float32:
    """For x ≤ 0."""
    x = max(x, _f(-80))
    octaves = np.rint(x * _f(1 / _LN2))
    r = x - octaves * _LN2
    series = _f(1) + r * (_f(1) + r * (_f(0.49999) + r * (_f(0.166665) + r * (_f(0.041917) + r * _f(0.008369)))))
    return series * np.int32((np.int32(octaves) + 127) << 23).view(np.float32)


@njit(inline="always")
def _log(x: np.float32) -> np.float32:
    """For x > 0."""
    bits = _f(x).view(np.int32)
    octaves = np.int32((bits - 0x3F3504F3) >> 23)  # leaves a mantissa between 1/√2 and √2
    mantissa = np.int32(bits - (octaves << 23)).view(np.float32)
    z = (mantissa - _f(1)) / (mantissa + _f(1))
    return _f(octaves) * _LN2 + z * (_f(2) + z * z * (_f(0.66655) + z * z * _f(0.41203)))


@njit(inline="always")
def _log_sum_three(one: Floats, two: Floats, three: Floats, sums: Floats) -> None:
    """Nearly every state has three Gaussians: one pass, with no exp for the largest, halves the time."""
    for column in range(len(sums)):
        low, high = min(one[column], two[column]), max(one[column], two[column])
        peak = max(high, three[column])
        sums[column] = peak + _log(_f(1) + _exp(low - peak) + _exp(min(high, three[column]) - peak))


@njit(inline="always")
def _log_sum_any(rows: Floats, sums: Floats, total: Floats) -> None:
    for column in range(len(sums)):
        sums[column], total[column] = rows[0, column], 0
    for row in range(1, len(rows)):
        for column in range(len(sums)):
            sums[column] = max(sums[column], rows[row, column])
    for row in range(len(rows)):
        for column in range(len(sums)):
            total[column] += _exp(rows[row, column] - sums[column])
    for column in range(len(sums)):
        sums[column] += _log(total[column])


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def log_sum_rows(scores: Floats, offsets: Integers, out: Floats, first: int) -> None:
    """Set `out[k, first:]` to the log-sum-exp of the finite rows `offsets[k]` to `offsets[k + 1]` of `scores`."""
    width = scores.shape[1]
    sums, scratch = np.empty(width, np.float32), np.empty(width, np.float32)
    for group in range(len(offsets) - 1):
        rows = scores[offsets[group] : offsets[group + 1]]
        if len(rows) == 3:
            _log_sum_three(rows[0], rows[1], rows[2], sums)
        else:
            _log_sum_any(rows, sums, scratch)
        target = out[group, first : first + width]
        for column in range(len(target)):
            target[column] = sums[column]


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def log_add(left: Floats, left_offset: np.float32, right: Floats, right_offset: np.float32) -> Floats:
    """`logaddexp(left + left_offset, right + right_offset)` for finite 1-D float32 arrays."""
    out = np.empty_like(left)
    for index in range(len(out)):
        one, other = left[index] + left_offset, right[index] + right_offset
        out[index] = max(one, other) + _log(_f(1) + _exp(-abs(one - other)))
    return out
