"""What the models see of an utterance, the same in training and in recognition."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmf.features.mfcc import Bands, measure_bands, static_cepstra, with_deltas
from mmf.features.settings import FeatureSettings
from mmf.noise.detector import Activity, detect_speech
from mmf.units import Floats, Integers, Samples

_GAP_BELOW_PEAK = 10**-7.5  # no microphone's noise is this far down
_SILENT_POWER = 1e-20
_GAP_EDGE_FRAMES = 2  # these overlap the gap


@dataclass(frozen=True, eq=False)
class Observation:
    """The frames that are not digital silence, which is neither speech nor the noise around it."""

    bands: Bands
    frames: Integers  # their positions in the audio
    activity: Activity
    settings: FeatureSettings

    @cached_property
    def cepstra(self) -> Floats:
        """Relative to the speech level, so that gain does not matter."""
        return static_cepstra(self.bands, self.activity.speech_power, self.settings)

    @cached_property
    def features(self) -> Floats:
        return with_deltas(self.cepstra, self.settings)

    @property
    def noise_cepstrum(self) -> Floats:
        return self.cepstra[self.activity.noise].mean(axis=0)


def observe(samples: Samples, settings: FeatureSettings, preprocessing: str | None = None) -> Observation | None:
    """Mono samples at the settings' rate, enhanced first by the method `preprocessing`. None for digital silence."""
    if preprocessing:
        from mmf.enhancement import enhance

        samples = enhance(samples, settings.sample_rate, method=preprocessing)
    return observe_bands(measure_bands(samples, settings), settings)


def observe_blocks(blocks: Iterable[Samples], settings: FeatureSettings) -> Observation | None:
    """For audio too long to hold. Frames that span two blocks are left out."""
    parts = [measure_bands(block, settings) for block in blocks]
    joined = (np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True))
    return observe_bands(Bands(*joined), settings)


def observe_bands(bands: Bands, settings: FeatureSettings) -> Observation | None:
    power = bands.telephone_power
    gaps = power <= max(power.max(initial=0) * _GAP_BELOW_PEAK, _SILENT_POWER)
    frames = np.arange(len(power))
    if gaps.any():
        widened = np.convolve(gaps, np.ones(2 * _GAP_EDGE_FRAMES + 1))[_GAP_EDGE_FRAMES:-_GAP_EDGE_FRAMES]
        frames = frames[widened == 0]
        bands = bands.take(frames)
    return Observation(bands, frames, detect_speech(bands.telephone_power), settings) if len(frames) else None
