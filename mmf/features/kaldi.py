"""MFCCs as Kaldi's `compute-mfcc-feats` computes them."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mmf.audio import AudioInput, open_audio
from mmf.audio.arrays import as_array
from mmf.audio.source import Source, holds_samples
from mmf.errors import AudioError, SettingError, check_choice
from mmf.features.band_powers import BandMeter
from mmf.features.mfcc import dct_matrix
from mmf.features.spectrum import frame_count, mel_filters, power_spectrum
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Hertz, Samples

_FULL_SCALE = 32768  # Kaldi's samples are 16-bit values
_FLOOR = float(np.finfo(np.float32).eps)
_FRAMES_AT_ONCE = 512  # they stay in the cache
_LONGEST_FRAME_MS, _MOST_FILTERS = 1000, 1024
_WINDOWS: dict[str, Callable[[Floats, float], Floats]] = {
    "povey": lambda angle, _: (0.5 - 0.5 * np.cos(angle)) ** 0.85,
    "hamming": lambda angle, _: 0.54 - 0.46 * np.cos(angle),
    "hanning": lambda angle, _: 0.5 - 0.5 * np.cos(angle),
    "sine": lambda angle, _: np.sin(angle / 2),
    "blackman": lambda angle, constant: constant - 0.5 * np.cos(angle) + (0.5 - constant) * np.cos(2 * angle),
    "rectangular": lambda angle, _: np.ones_like(angle),
}


@dataclass(frozen=True)
class KaldiOptions:
    """Kaldi's options and defaults, except that `sample_frequency` is the audio's own and `dither` is off."""

    sample_frequency: float | None = None  # other audio is resampled
    channel: int = -1  # the first
    frame_length: float = 25  # ms
    frame_shift: float = 10
    snip_edges: bool = True
    dither: float = 0
    remove_dc_offset: bool = True
    preemphasis_coefficient: float = 0.97
    window_type: str = "povey"
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20
    high_freq: float = 0  # 0 or less counts down from half the rate
    num_ceps: int = 13
    cepstral_lifter: float = 22
    use_energy: bool = True
    raw_energy: bool = True
    energy_floor: float = 0
    htk_compat: bool = False
    subtract_mean: bool = False

    def __post_init__(self) -> None:
        check_choice("window_type", self.window_type, _WINDOWS)
        for name, value in vars(self).items():
            if isinstance(value, float) and not abs(value) < 1e9:
                raise SettingError(f"{name} must be a number of ordinary size, got {value}")
        if not 1 <= self.frame_shift <= self.frame_length <= _LONGEST_FRAME_MS:
            raise SettingError(f"frame_shift and frame_length must rise from 1 to {_LONGEST_FRAME_MS} ms at most")
        if not 1 <= self.num_ceps <= self.num_mel_bins or not 3 <= self.num_mel_bins <= _MOST_FILTERS:
            raise SettingError(f"num_mel_bins must be 3 to {_MOST_FILTERS}, and num_ceps 1 to num_mel_bins")
        if self.sample_frequency is not None and not 8000 <= self.sample_frequency <= 192_000:
            raise SettingError("sample_frequency must lie between 8000 and 192000 Hz")


def kaldi_mfcc(audio: AudioInput, sample_rate: Hertz | None = None, **options: Any) -> Floats:
    """(frames, num_ceps) of a path, or of floats from -1 to 1, or integers. The options are those of `KaldiOptions`."""
    if unknown := options.keys() - KaldiOptions.__dataclass_fields__.keys():
        check_choice("option", min(unknown), KaldiOptions.__dataclass_fields__)
    if holds_samples(audio):
        audio = _as_16_bit(as_array(audio))
    return compute_mfcc(open_audio(audio, sample_rate), KaldiOptions(**options))


def _as_16_bit(samples: np.ndarray) -> np.ndarray:
    """Lists and wider types often hold 16-bit values. Real 32-bit audio that small would be 96 dB down."""
    if samples.dtype.kind not in "if" or samples.itemsize <= 2 or not samples.size:
        return samples
    peak = max(float(samples.max()), -float(samples.min()))
    if samples.dtype.kind == "f":
        counts = 1 < peak <= _FULL_SCALE and np.array_equal(samples, np.rint(samples))
    else:
        counts = peak <= _FULL_SCALE or samples.itemsize == 8
    return samples / _FULL_SCALE if counts else samples


def compute_mfcc(source: Source, options: KaldiOptions) -> Floats:
    cepstra = np.concatenate(list(_cepstra(source, options)))
    return cepstra - cepstra.mean(axis=0, dtype=np.float64).astype(np.float32) if options.subtract_mean else cepstra


def mfcc_blocks(source: Source, options: KaldiOptions) -> Iterator[Floats]:
    """Consecutive rows. Only `subtract_mean` needs all of them at once."""
    return iter([compute_mfcc(source, options)]) if options.subtract_mean else _cepstra(source, options)


def _cepstra(source: Source, options: KaldiOptions) -> Iterator[Floats]:
    analyser = _analyser(options, round(options.sample_frequency or source.sample_rate))
    frame, hop = analyser.frame, analyser.hop
    blocks = source.channel(0 if options.channel == -1 else options.channel).mono_blocks(analyser.rate)
    frames, held, rng = 0, np.empty(0, np.float32), np.random.default_rng(0) if options.dither else None
    for block in blocks if options.snip_edges else _mirrored(blocks, frame, hop):
        if rng:
            block = block + rng.standard_normal(len(block), np.float32) * np.float32(options.dither / _FULL_SCALE)
        held = np.concatenate((held, block)) if len(held) else np.require(block, requirements=["C", "W"])
        while count := min(frame_count(len(held), frame, hop), _FRAMES_AT_ONCE):
            yield analyser(held, count)
            frames, held = frames + count, held[count * hop :]
    if not frames:
        raise AudioError(f"{source.name}: shorter than one frame")


class _Analyser:
    def __init__(self, options: KaldiOptions, rate: Hertz) -> None:
        self.options, self.rate = options, rate
        self.frame, self.hop = (int(rate * 0.001 * each) for each in (options.frame_length, options.frame_shift))
        size = 1 << (self.frame - 1).bit_length() if options.round_to_power_of_two else self.frame
        high = options.high_freq if options.high_freq > 0 else rate / 2 + options.high_freq
        if not 0 <= options.low_freq < high <= rate / 2:
            raise SettingError(f"for audio at {rate} Hz, low_freq and high_freq must rise within 0 to {rate / 2:g} Hz")
        filters = mel_filters(options.num_mel_bins, options.low_freq, high, size, rate)
        angles = np.linspace(0, 2 * np.pi, self.frame)
        self.window = window = _WINDOWS[options.window_type](angles, options.blackman_coeff).astype(np.float32)
        self.meter: BandMeter | Callable[[Samples], np.ndarray] = (
            BandMeter.design(window, self.frame, size, filters)
            if options.round_to_power_of_two
            else lambda frames: power_spectrum(frames, window, size, size) @ filters
        )
        transform = dct_matrix(options.num_ceps, options.num_mel_bins).T.copy()
        if lifter := options.cepstral_lifter:
            transform *= 1 + lifter / 2 * np.sin(np.pi * np.arange(options.num_ceps) / lifter)
        if options.htk_compat:  # c0 comes last
            transform[:, 0] *= math.sqrt(2)
            transform = np.roll(transform, -1, axis=1)
        self.transform = transform

    def __call__(self, samples: Samples, count: int) -> Floats:
        options, frames = self.options, np.empty((count, self.frame), np.float32)
        energies = _cut(samples, self.hop, options.remove_dc_offset, float(options.preemphasis_coefficient), frames)
        cepstra = np.log(np.maximum(self.meter(frames.ravel()), _FLOOR)) @ self.transform
        if options.use_energy:
            if not options.raw_energy:
                energies = np.square(frames) @ np.square(self.window)
            cepstra[:, -1 if options.htk_compat else 0] = np.log(
                np.maximum(energies, max(options.energy_floor, _FLOOR))
            )
        return cepstra


_analyser = cache(_Analyser)


def _mirrored(blocks: Iterable[Samples], frame: int, hop: int) -> Iterator[Samples]:
    """Reflect both ends, so that there is a frame centred on each hop."""
    lead, length, tail = frame // 2 - hop // 2, 0, np.empty(0, np.float32)
    for block in filter(len, blocks):
        yield block if length else np.pad(block, (lead, 0), "symmetric")
        length, tail = length + len(block), np.concatenate((tail, block[-frame:]))[-frame:]
    missing = ((length + hop // 2) // hop - 1) * hop + frame - lead - length
    if length and missing > 0:
        yield np.pad(tail, (0, missing), "symmetric")[len(tail) :]


@compiled(fastmath={"reassoc"})
def _cut(samples: Samples, hop: int, centre: bool, pre_emphasis: float, frames: Floats) -> Floats:
    """Fill `frames`, each centred and emphasised by itself, and return their energies before the emphasis."""
    count, length = frames.shape
    energies, centred = np.empty(count, np.float32), np.empty(length + 1, np.float32)
    now, before, factor = centred[1:], centred[:-1], np.float32(pre_emphasis)
    for index in range(count):
        source, frame = samples[index * hop :], frames[index]
        total = energy = np.float32(0)
        for time in range(length):
            total += source[time]
        mean = np.float32(total / length if centre else 0)
        for time in range(length):
            now[time] = (source[time] - mean) * np.float32(_FULL_SCALE)
            energy += now[time] * now[time]
        centred[0], energies[index] = centred[1], energy
        for time in range(length):
            frame[time] = now[time] - factor * before[time]
    return energies
