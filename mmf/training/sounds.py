"""The store of training sounds: hours of speech or noise in 16 bits, from which excerpts are cut at random."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from mmf.audio import active_level, rms_level, through_channel
from mmf.training.augmentation import excerpt
from mmf.units import Decibels, Floats, Hertz, Integers, Samples, amplitude

_FULL_SCALE = 32767


@dataclass(frozen=True, eq=False)
class Sounds:
    """Each comes out at 0 dB through G.712: speech by its active level, and noise by its mean square."""

    pcm: Integers
    offsets: Integers  # (sounds + 1,)
    scales: Floats
    sample_rate: Hertz

    def __len__(self) -> int:
        return len(self.scales)

    def __getitem__(self, index: int) -> Samples:
        return self.part(index, 0, int(self.lengths[index]))

    @property
    def lengths(self) -> Integers:
        return np.diff(self.offsets)

    def part(self, index: int, first: int, end: int) -> Samples:
        return self._stored(index)[first:end] * self.scales[index]

    def excerpt(self, index: int, length: int, rng: np.random.Generator) -> Samples:
        """A random stretch. A short sound is repeated."""
        return excerpt(self._stored(index), length, rng) * self.scales[index]

    @classmethod
    def of_speech(cls, recordings: Iterable[Samples], sample_rate: Hertz) -> Self:
        return cls._collect(recordings, sample_rate, lambda samples: active_level(samples, sample_rate))

    @classmethod
    def of_noise(cls, recordings: Iterable[Samples], sample_rate: Hertz) -> Self:
        """Digital silence at their ends is dropped, and so are recordings that hold nothing else."""
        return cls._collect((each for each in map(np.trim_zeros, recordings) if len(each)), sample_rate, rms_level)

    def save(self, path: Path) -> None:
        safetensors.numpy.save_file({each.name: np.asarray(getattr(self, each.name)) for each in fields(self)}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = safetensors.numpy.load_file(path)
        return cls(arrays["pcm"], arrays["offsets"], arrays["scales"], arrays["sample_rate"].item())

    @classmethod
    def _collect(cls, recordings: Iterable[Samples], rate: Hertz, level: Callable[[Samples], Decibels]) -> Self:
        parts, scales = [np.empty(0, np.int16)], []
        for samples in recordings:
            samples = samples - samples.mean()
            step = max(float(np.abs(samples).max()), 1e-9) / _FULL_SCALE
            parts.append(np.rint(samples / step).astype(np.int16))
            scales.append(step / amplitude(level(through_channel(samples, rate, "g712"))))
        return cls(np.concatenate(parts), np.cumsum([len(part) for part in parts]), np.array(scales, np.float32), rate)

    def _stored(self, index: int) -> np.ndarray:
        return self.pcm[self.offsets[index] : self.offsets[index + 1]]
