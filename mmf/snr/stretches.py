"""Where speech lies in a recording of any length, from the default estimator's share of speech in each cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from mmf.audio.pieces import SHORTEST, cut_evenly
from mmf.errors import SettingError
from mmf.noise.levels import frames_without, intrusions, level_changes
from mmf.runtime.compiled import compiled
from mmf.snr.bands import BANDS, FRAMES_A_STEP, HOP, TELEPHONE, band_powers, in_steps, loudness_peaks, network_inputs
from mmf.snr.estimate import snr_of, split_energy
from mmf.snr.neural import SPEECH_LOG_ODDS, NetworkEstimator
from mmf.units import Decibels, Flags, Floats, Hertz, Samples, Seconds

# A step holds speech if that is no more than 16 dB below the noise, near a step where it is within 5 dB, and no more
# than 30 dB below the loudest speech within a second. These were chosen on development speakers and noises.
_FAINT, _CLEAR, _UNDER_PEAK = (10 ** (-db / 10) for db in (16, 5, 30))
_CLEAR_REACH_STEPS, _PEAK_REACH_STEPS = 5, 31
_PIECE_STEPS = 300
_CUT_STEPS = 5
_SPEECH, _NOISE, _ACTIVE = range(3)


class Stretch(NamedTuple):
    start: Seconds
    end: Seconds
    snr_db: Decibels


@dataclass(frozen=True)
class StretchRules:
    pause: Seconds = 0.5  # a shorter one does not end a stretch
    margin: Seconds = 0.1  # kept on each side of the speech, up to half the pause
    longest: Seconds = 30  # a longer stretch is cut where it is quietest

    def __post_init__(self) -> None:
        if not (0 <= self.pause <= 60 and 0 <= self.margin <= 60 and 1 <= self.longest <= 3600):
            raise SettingError("the pause and the margin must lie from 0 to 60 s, and the longest from 1 to 3600 s")


def step_seconds(sample_rate: Hertz) -> Seconds:
    return FRAMES_A_STEP * round(HOP * sample_rate) / sample_rate


def speech_flags(estimator: NetworkEstimator, blocks: Iterable[Samples], sample_rate: Hertz) -> Flags:
    """Whether each step holds speech."""
    return np.concatenate([steps[:, _ACTIVE] > 0 for steps in _steps(estimator, blocks, sample_rate)])


def find_stretches(
    estimator: NetworkEstimator, blocks: Iterable[Samples], sample_rate: Hertz, rules: StretchRules
) -> Iterator[Stretch]:
    """Yield them in order, as the mono `blocks` are read. None overlaps another."""
    step = step_seconds(sample_rate)
    pause, longest = max(1, round(rules.pause / step)), int(rules.longest / step)
    margin = min(round(rules.margin / step), pause // 2, longest // 4)
    held, passed = np.empty((0, 3)), 0
    for steps in chain(_steps(estimator, blocks, sample_rate), [None]):
        held = held if steps is None else np.concatenate([held, steps])
        while found := _first_stretch(held, pause, margin, longest, ended=steps is None):
            first, last = found
            speech, noise, active = held[first:last].T
            if active.sum() * step >= SHORTEST:
                spoken = np.flatnonzero(active)
                snr_db = snr_of(speech.sum() / (spoken[-1] + 1 - spoken[0]), noise.mean())
                yield Stretch((passed + first) * step, (passed + last) * step, snr_db)
            held, passed = held[last:], passed + last
        idle = max(0, int(np.append(held[:, _ACTIVE], 1).argmax()) - margin)
        held, passed = held[idle:], passed + idle


def _first_stretch(steps: Floats, pause: int, margin: int, longest: int, ended: bool) -> tuple[int, int] | None:
    """Its first step and the one after its last, or None while later audio could change them."""
    if not len(active := np.flatnonzero(steps[:, _ACTIVE])):
        return None
    gaps = np.flatnonzero(np.diff(active) > pause)
    after = int(active[gaps[0] if len(gaps) else -1]) + 1
    first, last = max(0, int(active[0]) - margin), min(after + margin, len(steps))
    if last - first > longest:
        earliest = first + longest // 2
        loudness = np.convolve(steps[earliest : first + longest, _SPEECH], np.ones(_CUT_STEPS), "valid")
        return first, earliest + int(loudness.argmin()) + _CUT_STEPS // 2
    return (first, last) if ended or after + pause <= len(steps) else None


def _steps(estimator: NetworkEstimator, blocks: Iterable[Samples], sample_rate: Hertz) -> Iterator[Floats]:
    """(steps, 3) for each piece: the speech's and the noise's power through G.712, and 1 where there is speech."""
    hop = round(HOP * sample_rate)
    pieces = cut_evenly(blocks, _PIECE_STEPS * FRAMES_A_STEP * hop, overlap=hop)
    return (_judged(estimator, piece, sample_rate) for piece in pieces)


def _judged(estimator: NetworkEstimator, samples: Samples, sample_rate: Hertz) -> Floats:
    hop = round(HOP * sample_rate)
    means, varies = _means_and_changes(np.ascontiguousarray(samples[: len(samples) // hop * hop]).reshape(-1, hop))
    # Digital silence is neither speech nor noise. A step spans three hops.
    sounding = varies[:-2:2] & varies[1:-1:2] & varies[2::2]
    steps = np.zeros((len(sounding), 3))
    if np.count_nonzero(sounding) * step_seconds(sample_rate) < SHORTEST:
        return steps
    powers = band_powers(samples - means[varies].mean(), sample_rate)[sounding.repeat(FRAMES_A_STEP)]
    places = np.flatnonzero(sounding)
    steps[places, _NOISE] = in_steps(powers[:, :BANDS]) @ TELEPHONE
    # As for the SNR, the network sees each talker alone, and no sound that dwarfs the speech.
    peaks = loudness_peaks(powers)
    frames = frames_without(intrusions(peaks, HOP, quieter_too=False), len(powers))
    kept, changes = frames[frames % FRAMES_A_STEP == 0], level_changes(peaks, HOP)
    for firsts in filter(len, np.split(kept, np.searchsorted(kept, changes))):
        part = powers[(firsts[:, None] + np.arange(FRAMES_A_STEP)).ravel(), :BANDS]
        steps[places[firsts // FRAMES_A_STEP]] = _divided(estimator, part)
    return steps


def _divided(estimator: NetworkEstimator, powers: Floats) -> Floats:
    verdict, _, shares = estimator.network(*network_inputs(powers[None]))
    _, telephone_snr, _, _, speech_log_odds = verdict[0].tolist()
    cells = in_steps(powers)
    speech, total = (cells * shares.reshape(BANDS, -1).T) @ TELEPHONE, cells @ TELEPHONE
    if speech_log_odds <= SPEECH_LOG_ODDS:
        return np.column_stack((0 * total, total, 0 * total))
    noise = np.maximum(total - speech, 1e-9 * total)
    active = speech > np.maximum(_FAINT * noise, _UNDER_PEAK * _nearby_peak(speech, _PEAK_REACH_STEPS))
    active &= _nearby_peak(speech / noise, _CLEAR_REACH_STEPS) > _CLEAR
    # The network corrects its sum over the cells, and the steps follow it.
    all_speech, all_noise = split_energy(float(total.sum()), telephone_snr)
    return np.column_stack((speech * (all_speech / speech.sum()), noise * (all_noise / noise.sum()), active))


@compiled(fastmath=True)
def _means_and_changes(hops: Floats) -> tuple[Floats, Flags]:
    means, varies = np.empty(len(hops), np.float32), np.empty(len(hops), np.bool_)
    for index in range(len(hops)):
        total = change = np.float32(0)
        for place in range(hops.shape[1]):
            total, change = total + hops[index, place], change + abs(hops[index, place] - hops[index, 0])
        means[index], varies[index] = total / hops.shape[1], change > 0
    return means, varies


@compiled()
def _nearby_peak(values: Floats, reach: int) -> Floats:
    peaks = np.empty_like(values)
    for index in range(len(values)):
        peaks[index] = values[max(index - reach, 0) : index + reach + 1].max()
    return peaks
