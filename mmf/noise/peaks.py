"""Divides audio into the peaks of its loudness, and tells syllables from tones, knocks and hiss.

The limits lie between the syllables of development speakers, children among them, and recorded and synthetic sounds.
"""

from typing import NamedTuple

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Floats, Seconds

_SMOOTHING: Seconds = 0.02  # on each side
_PROMINENCE = 4.0  # a ratio of powers, as are the next four
_ABOVE_FLOOR = 10.0
_CORE = 0.1
_CREST = 0.5
_SILENCE = 1e-14  # of the highest power
_BISECTIONS = 8  # to half a decibel
_FALLING = 0.75  # within `_SLOPE`
_SLOPE: Seconds = 0.06

_SHORTEST_SYLLABLE: Seconds = 0.06
_ATTACK: Seconds = 0.03
_BRIEFEST_CREST: Seconds = 0.035
_TONE_SHARE = 250.0  # the strongest band over the one a third of the way down the ranking
_TONE_CHANGE = 1.5e-3  # the squared Hellinger distance between a tone's spectra two frames apart
_HISS_RIPPLE, _KNOCK_RIPPLE = 0.42, 0.6  # nepers about a smooth spectrum; formants give more
_RUMBLE_BANDS = 2  # a channel shapes these
_CLEAR = 100.0  # this far above the background, a spectrum is the sound's own

MUCH_SOFTER = 0.04  # than the loudest syllable, in power
SYLLABLE, DOUBTFUL, NOT_SPEECH = range(3)  # a consonant may be as short or as flat as a doubtful sound


class Peak(NamedTuple):
    """In frames: it runs from the `valley` before it, and its core lies within 10 dB of its `power`."""

    power: float
    height: float  # its power over the background's
    valley: int
    rise: int
    core_start: int
    core_end: int
    fall: int
    kind: int


def uneven_peaks(power: Floats, mel: Floats, hop: Seconds) -> list[Peak]:
    """Those that stand clear of the background, from each frame's power and its pre-emphasised mel spectrum.

    Most recordings hold one talker and nothing louder. They give no peaks, which saves time.
    """
    return list(map(Peak._make, _peaks(power, mel, hop)))


@compiled()
def local_mean(values: Floats, reach: int) -> Floats:
    means = np.empty(len(values))
    for index in range(len(values)):
        first, last = max(index - reach, 0), min(index + reach + 1, len(values))
        total = 0.0
        for other in range(first, last):
            total += values[other]
        means[index] = total / (last - first)
    return means


@compiled()
def _peaks(power: Floats, mel: Floats, hop: Seconds) -> list[tuple[float, float, int, int, int, int, int, int]]:
    smoothed = local_mean(power, round(_SMOOTHING / hop))
    frames, floor, slope = len(power), _floor(smoothed), round(_SLOPE / hop)
    peaks, valley = [], 0
    while valley < frames:
        top, following = _next_peak(smoothed, valley)
        height = smoothed[top] / floor
        if height > _ABOVE_FLOOR:
            loudest, start, end = _core(power, valley, following)
            rise, fall = start, end - 1
            while rise > valley and smoothed[max(rise - 1, 0)] < _FALLING * smoothed[rise]:
                rise -= 1
            while fall < following - 1 and smoothed[min(fall + slope, following - 1)] < _FALLING * smoothed[fall]:
                fall += 1
            kind = _kind(power[start:end], mel[start:end], loudest - start, height, hop)
            peaks.append((smoothed[top], height, valley, rise, start, end, fall + 1, kind))
        valley = following
    highest, foreign, soft = 0, False, 0
    for index in range(len(peaks)):
        highest = index if peaks[index][0] > peaks[highest][0] else highest
    for index in range(len(peaks)):
        kind = peaks[index][-1]
        foreign |= kind == NOT_SPEECH or (index == highest and kind != SYLLABLE)
        soft += kind == SYLLABLE and peaks[index][0] < MUCH_SOFTER * peaks[highest][0]
    return peaks if foreign or soft > 1 else peaks[:0]


@compiled()
def _floor(smoothed: Floats) -> float:
    """The tenth percentile without digital silence, by bisection, since Numba takes seconds to compile a sort."""
    high = 1e-30
    for value in smoothed:
        high = max(high, value)
    low = silence = high * _SILENCE
    for _ in range(_BISECTIONS):
        middle, below, sounding = np.sqrt(low * high), 0, 0
        for frame in range(len(smoothed)):
            below += (smoothed[frame] > silence) & (smoothed[frame] < middle)
            sounding += smoothed[frame] > silence
        low, high = (low, middle) if 10 * below > sounding else (middle, high)
    return np.sqrt(low * high)


@compiled()
def _next_peak(smoothed: Floats, valley: int) -> tuple[int, int]:
    """Its top, and the valley after it."""
    top = low = valley
    for frame in range(valley, len(smoothed)):
        if smoothed[low] * _PROMINENCE < min(smoothed[top], smoothed[frame]):
            return top, low
        if smoothed[frame] > smoothed[top]:
            top = low = frame
        elif smoothed[frame] < smoothed[low]:
            low = frame
    return top, len(smoothed)


@compiled()
def _core(power: Floats, start: int, end: int) -> tuple[int, int, int]:
    loudest = start
    for frame in range(start, end):
        loudest = frame if power[frame] > power[loudest] else loudest
    while power[start] < _CORE * power[loudest]:
        start += 1
    while power[end - 1] < _CORE * power[loudest]:
        end -= 1
    return loudest, start, end


@compiled(error_model="numpy", fastmath=True)
def _kind(power: Floats, mel: Floats, loudest: int, height: float, hop: Seconds) -> int:
    """Of a peak's core."""
    frames, bands = mel.shape
    spectrum, strongest, strong, crest = np.empty(bands), 0.0, 0, 0
    for band in range(bands):
        total = 1e-30
        for frame in range(frames):
            total += mel[frame, band]
        spectrum[band], strongest = total, max(strongest, total)
    for band in range(bands):
        strong += spectrum[band] * _TONE_SHARE > strongest
    for frame in range(frames):
        crest += power[frame] > _CREST * power[loudest]
    long, sudden = frames * hop >= _SHORTEST_SYLLABLE, loudest * hop <= _ATTACK
    if long and (strong <= bands // 3 or _is_steady(mel)):
        return NOT_SPEECH
    ripple = _ripple(spectrum[_RUMBLE_BANDS:])
    if sudden and ripple < _HISS_RIPPLE and height > _CLEAR and crest <= frames // 2 + 1:
        return NOT_SPEECH
    knock = sudden and (crest * hop < _BRIEFEST_CREST or ripple < _KNOCK_RIPPLE)
    return SYLLABLE if long and ripple > _HISS_RIPPLE and not knock else DOUBTFUL


@compiled(error_model="numpy", fastmath=True)
def _is_steady(mel: Floats) -> bool:
    """Whether the spectrum keeps its shape at most of five moments, as a buzzer's does."""
    steady = 0
    for moment in range(5):
        frame = (len(mel) - 3) * (moment + 1) // 6
        shared = earlier = later = 0.0
        for band in range(mel.shape[1]):
            one, other = mel[frame, band], mel[frame + 2, band]
            shared, earlier, later = shared + np.sqrt(one) * np.sqrt(other), earlier + one, later + other
        steady += shared > (1 - _TONE_CHANGE) * np.sqrt(earlier * later)
    return steady > 2


@compiled(error_model="numpy", fastmath=True)
def _ripple(spectrum: Floats) -> float:
    """The deviation of the log spectrum from its best parabola."""
    count = len(spectrum)
    level = slope = curve = squares = slope_norm = curve_norm = 0.0
    for band in range(count):
        value, place = np.log(spectrum[band]), band - (count - 1) / 2
        bend = place * place - (count * count - 1) / 12
        level, slope, curve, squares = level + value, slope + value * place, curve + value * bend, squares + value**2
        slope_norm, curve_norm = slope_norm + place * place, curve_norm + bend * bend
    return np.sqrt(max(squares - level**2 / count - slope**2 / slope_norm - curve**2 / curve_norm, 0.0) / count)
