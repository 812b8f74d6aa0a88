"""Digital silence, which no model knows: padding beside a background, or the pauses that a noise gate emptied."""

from functools import cache

import numpy as np

from mmf.features.mfcc import Bands, measure_bands
from mmf.features.settings import FeatureSettings
from mmf.noise.detector import detect_speech
from mmf.units import Flags, Integers

_BELOW_PEAK = 10**-7.5  # no microphone's noise is this far down
_SILENT_POWER = 1e-20
_EDGE_FRAMES = 2  # these overlap the gap
_PAUSE_FRAMES = 20  # that are filled at each end of a gap
_BACKGROUND_FRAMES = 35  # in a row; the weak sounds of speech are shorter
_HISS_LEVEL = 0.05  # of the quietest sound that is left
_HISS_FRAMES = 500


def without_gaps(bands: Bands, settings: FeatureSettings) -> tuple[Bands, Integers | slice]:
    """The bands and which frames they are. Gaps are cut out if a background remains, and else become faint hiss."""
    power = bands.telephone_power
    silence = max(power.max(initial=0) * _BELOW_PEAK, _SILENT_POWER)
    if power.min(initial=np.inf) > silence:
        return bands, slice(None)
    gaps = power <= silence
    (sounding,) = np.nonzero(~_widened(gaps, _EDGE_FRAMES))
    if len(sounding) == 0 or sounding[-1] - sounding[0] < len(sounding):  # only the ends are silent
        return bands.take(sounding), sounding
    activity = detect_speech(power[sounding])
    (quiet,) = np.nonzero(activity.noise)
    if not activity.has_speech or _has_run(sounding[quiet], _BACKGROUND_FRAMES):
        return bands.take(sounding), sounding
    (kept,) = np.nonzero(_widened(~gaps, _PAUSE_FRAMES))
    hiss = _hiss(settings).take(kept % _HISS_FRAMES).scaled(_HISS_LEVEL * activity.noise_power, settings.exponent)
    return Bands(*map(np.add, vars(bands.take(kept)).values(), vars(hiss).values())), kept


def _widened(flags: Flags, reach: int) -> Flags:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach] > 0


def _has_run(frames: Integers, length: int) -> bool:
    return bool((frames[length:] - frames[:-length] == length).any())


@cache
def _hiss(settings: FeatureSettings) -> Bands:
    """White noise of power 1."""
    length = _HISS_FRAMES * settings.hop + settings.frame
    return measure_bands(np.random.default_rng(0).standard_normal(length, np.float32), settings)
