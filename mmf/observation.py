"""What the models see of an utterance, the same in training and in recognition."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mmf.features.mfcc import Bands, measure_bands, static_cepstra, with_deltas
from mmf.features.settings import FeatureSettings
from mmf.noise.detector import Activity, detect_speech
from mmf.noise.gaps import without_gaps
from mmf.noise.levels import frames_without, intrusions, level_changes
from mmf.noise.peaks import uneven_peaks
from mmf.units import Decibels, Floats, Integers, Samples

PADDING_FRAMES = 6
_NOISE_SHARE = 0.75  # tuned on the development split
_QUIETEST_NOISE = 3e-3  # below this, the reference follows the speech alone
_ALL_SPEECH_FRAMES = 40
_HIDDEN_BACKGROUND = 0.2
_MOST_FRAMES = 180_000  # half an hour
_LEAST_TALKER_SNR: Decibels = 8  # below this, a soft stretch is only background


@dataclass(frozen=True, eq=False)
class Observation:
    """The speech and the noise around it: no beep, slam or digital silence, and all talkers at one level."""

    bands: Bands
    frames: Integers  # their positions in the audio
    activity: Activity
    settings: FeatureSettings
    padding: int = 0  # made-up frames of background at each end of a tightly trimmed recording
    offsets: Floats | None = None  # of each frame's c0, where talkers differ in SNR

    @cached_property
    def cepstra(self) -> Floats:
        """Relative to the utterance's own level, so that gain does not matter."""
        cepstra = static_cepstra(self.bands, self.activity.speech_power, self.settings)
        cepstra[:, 0] += level_offset(self.activity, self.settings) if self.offsets is None else self.offsets
        return cepstra

    @cached_property
    def features(self) -> Floats:
        return with_deltas(self.cepstra, self.settings)

    @property
    def noise_cepstrum(self) -> Floats:
        noise = self.activity.noise.astype(np.float32)
        return noise @ self.cepstra / noise.sum()


def level_offset(activity: Activity, settings: FeatureSettings) -> float:
    """What moves c0 from the speech level to a reference that lies nearer the noise level.

    Z-JAC leaves the noise's level alone, and a set suffers more from noise at another level than from speech at one.
    """
    scale = 1 if settings.log_energy else math.sqrt(settings.filters) * settings.exponent / 2
    return -_NOISE_SHARE * scale * math.log(activity.noise_power / activity.speech_power + _QUIETEST_NOISE)


def observe(samples: Samples, settings: FeatureSettings, preprocessing: str | None = None) -> Observation | None:
    """Mono samples at the settings' rate, enhanced first by the method `preprocessing`. None for digital silence."""
    return observe_bands(enhanced_bands(samples, settings, preprocessing), settings)


def enhanced_bands(samples: Samples, settings: FeatureSettings, preprocessing: str | None) -> Bands:
    if preprocessing:
        from mmf.enhancement import enhance

        samples = enhance(samples, settings.sample_rate, method=preprocessing)
    return measure_bands(samples, settings)


class BlockObserver:
    """For audio too long to hold. Frames that span two blocks are left out, and beyond half an hour, some blocks."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._settings, self._blocks, self._stride = settings, 0, 1
        self._parts: list[Bands] = []

    def add(self, block: Samples) -> None:
        if self._blocks % self._stride == 0:
            self._parts.append(measure_bands(block, self._settings))
        if len(self._parts) > 1 and sum(len(part.mel) for part in self._parts) > _MOST_FRAMES:
            self._parts, self._stride = self._parts[::2], 2 * self._stride
        self._blocks += 1

    def observation(self) -> Observation | None:
        return observe_bands(Bands.join(self._parts), self._settings)


def observe_bands(bands: Bands, settings: FeatureSettings) -> Observation | None:
    frames: Integers = np.arange(len(bands.mel))
    hop = settings.hop_seconds
    peaks = uneven_peaks(bands.telephone_power, bands.mel if settings.exponent == 2 else np.square(bands.mel), hop)
    if peaks and (sounds := intrusions(peaks, hop)):
        frames = frames_without(sounds, len(frames))
        bands = bands.take(frames)
    observation = _levelled(bands, frames, level_changes(peaks, hop), settings) if peaks else None
    if (observation := observation or _at_one_level(bands, frames, settings)) is None:
        return None
    noise = ~observation.activity.speech if observation.offsets is not None else observation.activity.noise
    return observation if noise[:PADDING_FRAMES].all() and noise[-PADDING_FRAMES:].all() else _padded(observation)


def _at_one_level(bands: Bands, frames: Integers, settings: FeatureSettings) -> Observation | None:
    bands, kept = without_gaps(bands, settings)
    return Observation(bands, frames[kept], detect_speech(bands.telephone_power), settings) if len(bands.mel) else None


def _levelled(bands: Bands, frames: Integers, changes: list[int], settings: FeatureSettings) -> Observation | None:
    """Observe each part by itself. The noisiest gives the level, the noise and the SNR: it needs selection most."""
    if not changes:
        return None
    edges = pairwise([0, *np.searchsorted(frames, changes), len(frames)])
    observed = (_at_one_level(bands.take(slice(*edge)), frames[slice(*edge)], settings) for edge in edges)
    parts = [part for part in observed if part]
    if min((part.activity.snr_db for part in parts), default=0) < _LEAST_TALKER_SNR:
        return None
    main = min(parts, key=lambda part: part.activity.snr_db)
    level = main.activity.speech_power
    return Observation(
        Bands.join(part.bands.scaled(level / part.activity.speech_power, settings.exponent) for part in parts),
        np.concatenate([part.frames for part in parts]),
        replace(
            main.activity,
            speech=np.concatenate([part.activity.speech for part in parts]),
            noise=np.concatenate([part.activity.noise & (part is main) for part in parts]),
        ),
        settings,
        offsets=np.concatenate([np.full(len(part.frames), level_offset(part.activity, settings)) for part in parts]),
    )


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
    offsets = None if observation.offsets is None else observation.offsets[sources]
    return Observation(bands, observation.frames[sources], activity, observation.settings, PADDING_FRAMES, offsets)
