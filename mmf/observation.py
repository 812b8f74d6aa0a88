"""What the models see of an utterance, the same in training and in recognition."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mmf.features.mfcc import Bands, measure_bands, static_cepstra, with_deltas
from mmf.features.settings import FeatureSettings
from mmf.noise.detector import Activity, detect_speech
from mmf.units import Floats, Integers, Samples

PADDING_FRAMES = 6
_NOISE_SHARE = 0.75  # tuned on the development split
_QUIETEST_NOISE = 3e-3  # below this, the reference follows the speech alone
_ALL_SPEECH_FRAMES = 40
_HIDDEN_BACKGROUND = 0.2
_GAP_BELOW_PEAK = 10**-7.5  # no microphone's noise is this far down
_SILENT_POWER = 1e-20
_MOST_FRAMES = 180_000  # half an hour
_GAP_EDGE_FRAMES = 2  # these overlap the gap


@dataclass(frozen=True, eq=False)
class Observation:
    """The frames that are not digital silence, which is neither speech nor the noise around it."""

    bands: Bands
    frames: Integers  # their positions in the audio
    activity: Activity
    settings: FeatureSettings
    padding: int = 0  # made-up frames of background at each end of a tightly trimmed recording

    @cached_property
    def cepstra(self) -> Floats:
        """Relative to the utterance's own level, so that gain does not matter."""
        cepstra = static_cepstra(self.bands, self.activity.speech_power, self.settings)
        cepstra[:, 0] += level_offset(self.activity.noise_power / self.activity.speech_power, self.settings)
        return cepstra

    @cached_property
    def features(self) -> Floats:
        return with_deltas(self.cepstra, self.settings)

    @property
    def noise_cepstrum(self) -> Floats:
        noise = self.activity.noise.astype(np.float32)
        return noise @ self.cepstra / noise.sum()


def level_offset(noise_over_speech: float, settings: FeatureSettings) -> float:
    """What moves c0 from the speech level to a reference that lies nearer the noise level.

    Z-JAC leaves the noise's level alone, and a set suffers more from noise at another level than from speech at one.
    """
    scale = 1 if settings.log_energy else math.sqrt(settings.filters) * settings.exponent / 2
    return -_NOISE_SHARE * scale * math.log(noise_over_speech + _QUIETEST_NOISE)


def observe(samples: Samples, settings: FeatureSettings, preprocessing: str | None = None) -> Observation | None:
    """Mono samples at the settings' rate, enhanced first by the method `preprocessing`. None for digital silence."""
    return observe_bands(enhanced_bands(samples, settings, preprocessing), settings)


def enhanced_bands(samples: Samples, settings: FeatureSettings, preprocessing: str | None) -> Bands:
    if preprocessing:
        from mmf.enhancement import enhance

        samples = enhance(samples, settings.sample_rate, method=preprocessing)
    return measure_bands(samples, settings)


def observe_blocks(blocks: Iterable[Samples], settings: FeatureSettings) -> Observation | None:
    """For audio too long to hold. Frames that span two blocks are left out, and beyond half an hour, some blocks."""
    parts, stride = [], 1
    for index, block in enumerate(blocks):
        if index % stride == 0:
            parts.append(measure_bands(block, settings))
        if len(parts) > 1 and sum(len(part.mel) for part in parts) > _MOST_FRAMES:
            parts, stride = parts[::2], 2 * stride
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
    if len(frames) == 0:
        return None
    observation = Observation(bands, frames, detect_speech(bands.telephone_power), settings)
    noise = observation.activity.noise
    return observation if noise[:PADDING_FRAMES].all() and noise[-PADDING_FRAMES:].all() else _padded(observation)


def _padded(observation: Observation) -> Observation:
    """The models know words only as rising out of background, and a very short word needs frames for its states."""
    activity, count = observation.activity, len(observation.frames)
    positions = np.arange(-PADDING_FRAMES, count + PADDING_FRAMES)
    sources = positions.clip(0, count - 1)
    bands, added = observation.bands.take(sources), positions != sources
    for padded, original in zip(vars(bands).values(), vars(observation.bands).values(), strict=True):
        padded[added] = original[activity.noise].min(axis=0)
    if count < _ALL_SPEECH_FRAMES:  # even its quietest frames are speech, so the background lies below them
        for padded in vars(bands).values():
            padded[added] *= _HIDDEN_BACKGROUND
        activity = replace(detect_speech(bands.telephone_power), speech=~added, noise=added)
    else:
        activity = replace(activity, speech=activity.speech[sources] & ~added, noise=activity.noise[sources] & ~added)
    return Observation(bands, observation.frames[sources], activity, observation.settings, PADDING_FRAMES)
