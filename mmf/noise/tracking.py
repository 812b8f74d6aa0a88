"""Follows the noise power in each bin of a spectrogram, frame by frame.

A tracker is called with successive (frames, bins) blocks of power, and returns the noise power after each frame.
Its results do not depend on how the frames are split into blocks, and scale with the input.
Frames of digital silence say nothing about the noise, so they leave the estimate as it is.
"""

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Floats, Seconds

_STARTING_FRAMES = 6
_SMALLEST_POWER = np.float32(1e-30)
_WIDEST_RATIO = np.float32(1e12)  # keeps power / noise, and its square, finite in float32

_PAUSE_SMOOTHING = np.float32(0.9)
_PAUSE_DIVERGENCE = 1.0  # steady noise averages 0.58, Euler's constant

_REFERENCE_HOP: Seconds = 0.016  # the hop at which the next two were published
_NOISE_SMOOTHING = 0.8
_PRESENCE_SMOOTHING = 0.9
_SPEECH_SNR = np.float32(10**1.5)
_VALLEY_BINS = 4
_STUCK = np.float32(0.99)
_ONE = np.float32(1)


class PauseTracker:
    """Recursive averaging in speech pauses. The audio must open with a pause, and the noise must be steady.

    A pause is a frame whose Itakura-Saito divergence from the noise estimate is small.
    """

    def __init__(self, bins: int, hop: Seconds) -> None:
        self._noise = np.zeros(bins, np.float32)
        self._heard = 0

    def __call__(self, power: Floats) -> Floats:
        noise, self._heard = _track_pauses(power, self._noise, self._heard)
        return noise


class PresenceTracker:
    """Averages each bin by the probability that it holds no speech (Gerkmann and Hendriks, 2012).

    It needs no pause, and follows noise that changes under the speech. The audio may open with speech, so it
    starts from the valleys of the first frame, or with `from_mean`, as published, from the mean of the first six.
    """

    def __init__(self, bins: int, hop: Seconds, from_mean: bool = False) -> None:
        self._from_mean = from_mean
        self._noise, self._presence = np.zeros((2, bins), np.float32)
        self._heard = 0
        self._rates = 1 - np.array([_NOISE_SMOOTHING, _PRESENCE_SMOOTHING], np.float32) ** (hop / _REFERENCE_HOP)

    def __call__(self, power: Floats) -> Floats:
        noise, self._heard = _track_presence(
            power, self._noise, self._presence, self._heard, self._from_mean, *self._rates
        )
        return noise


TRACKERS: dict[str, type[PresenceTracker | PauseTracker]] = {"presence": PresenceTracker, "pauses": PauseTracker}


@compiled(error_model="numpy")
def _track_pauses(power: Floats, noise: Floats, heard: int) -> tuple[Floats, int]:
    tracked = np.empty_like(power)
    for index in range(len(power)):
        frame = power[index]
        if frame.any():
            heard += 1
            if heard <= _STARTING_FRAMES:
                _approach(noise, frame, np.float32(1 / heard))
            elif _divergence(frame, noise) < _PAUSE_DIVERGENCE:
                _approach(noise, frame, _ONE - _PAUSE_SMOOTHING)
        _bound(noise, frame, tracked[index])
    return tracked, heard


@compiled(error_model="numpy")
def _track_presence(
    power: Floats,
    noise: Floats,
    mean_presence: Floats,
    heard: int,
    from_mean: bool,
    noise_rate: float,
    presence_rate: float,
) -> tuple[Floats, int]:
    tracked = np.empty_like(power)
    slope = _SPEECH_SNR / (_ONE + _SPEECH_SNR)
    for index in range(len(power)):
        frame = power[index]
        if not frame.any():
            if heard == 0 and not from_mean:
                heard = -1  # the next frame may hold only a few samples of sound, so start from the one after it
        else:
            heard += 1
            if from_mean and heard <= _STARTING_FRAMES:
                _approach(noise, frame, np.float32(1 / heard))
            elif heard <= 1:
                _valleys(noise, frame)
            else:
                for k in range(len(frame)):
                    evidence = min(slope * frame[k] / max(noise[k], _SMALLEST_POWER), np.float32(30))
                    presence = _ONE / (_ONE + (_ONE + _SPEECH_SNR) * np.exp(-evidence))
                    mean_presence[k] += presence_rate * (presence - mean_presence[k])
                    if mean_presence[k] > _STUCK:  # speech never lasts this long: the noise has risen
                        presence = min(presence, _STUCK)
                    noise[k] += noise_rate * (_ONE - presence) * (frame[k] - noise[k])
        _bound(noise, frame, tracked[index])
    return tracked, heard


@compiled()
def _approach(noise: Floats, frame: Floats, rate: float | np.float32) -> None:
    for k in range(len(frame)):
        noise[k] += rate * (frame[k] - noise[k])


@compiled(error_model="numpy")
def _valleys(noise: Floats, frame: Floats) -> None:
    """The local geometric mean passes under a voice's harmonics. For noise it is e^−γ of the mean."""
    peak = frame.max()
    logs = np.log(frame / peak + _ONE / _WIDEST_RATIO)
    for k in range(len(frame)):
        around = logs[max(k - _VALLEY_BINS, 0) : k + _VALLEY_BINS + 1]
        noise[k] = peak * np.exp(around.mean() + np.euler_gamma)


@compiled(error_model="numpy")
def _divergence(frame: Floats, noise: Floats) -> float:
    total = 0.0
    for k in range(1, len(frame)):  # the first bin holds only an offset
        ratio = max(frame[k], _SMALLEST_POWER) / np.float64(max(noise[k], _SMALLEST_POWER))
        total += ratio - np.log(ratio) - 1
    return total / (len(frame) - 1)


@compiled()
def _bound(noise: Floats, frame: Floats, bounded: Floats) -> None:
    for k in range(len(frame)):
        bounded[k] = max(noise[k], frame[k] * (_ONE / _WIDEST_RATIO), _SMALLEST_POWER)
