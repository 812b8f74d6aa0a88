"""The parts in which the ETSI ES 201 108 front end differs from the default one."""

import numpy as np

from mmf.features.settings import FeatureSettings
from mmf.features.spectrum import from_mel, to_mel
from mmf.units import Floats, Samples

_NOTCH_POLE = 0.999


def remove_offset(samples: Samples) -> Samples:
    from scipy.signal import lfilter

    return lfilter([1, -1], [1, -_NOTCH_POLE], samples).astype(np.float32)


def etsi_filters(settings: FeatureSettings) -> Floats:
    """(bins, filters) triangles whose corners are rounded to bins, and whose feet lie one bin further out."""
    edges = from_mel(np.linspace(to_mel(settings.low_hz), to_mel(settings.high_hz), settings.filters + 2))
    corners = np.round(edges / settings.sample_rate * settings.fft_size)
    bins = np.arange(settings.fft_size // 2 + 1)
    triangles = [
        np.interp(bins, [left - 1, centre, right + 1], [0, 1, 0])
        for left, centre, right in zip(corners, corners[1:], corners[2:], strict=False)
    ]
    return np.stack(triangles, axis=1).astype(np.float32)
