"""Enhancement and mixing as PyTorch modules.

As in `torchaudio.transforms`, a waveform is (..., time). Each row is treated alone, and the result has the input's
shape, device and float type. The work is done on the CPU, and no gradient passes through it.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmf.audio import CHANNELS, AudioInput, Noise, Speech, add_noise, as_channels, open_audio
from mmf.audio.arrays import as_array, check_rate, is_tensor, like_kind
from mmf.audio.mixing import check_snr
from mmf.enhancement import Settings, enhance
from mmf.errors import AudioError, SettingError, check_choice, require
from mmf.formats.inputs import read_noise_types
from mmf.integrations.hook import Rule, for_asr, input_share
from mmf.units import Decibels, Hertz, Samples

require("torch", "train")

import torch  # noqa: E402


class _Transform(torch.nn.Module):
    def __init__(self, sample_rate: Hertz) -> None:
        super().__init__()
        self.sample_rate = check_rate(sample_rate, type(self).__name__)

    def forward(self, waveform: torch.Tensor, lengths: torch.Tensor | None = None) -> torch.Tensor:
        """`lengths`, of shape (...) or (batch,), counts the samples before each row's padding, which is left alone."""
        if not is_tensor(waveform) or waveform.ndim == 0:
            raise AudioError(f"waveform: expected a tensor of shape (..., time), got {type(waveform).__name__}")
        rows = as_channels(waveform.flatten(), "waveform").reshape(waveform.shape).copy()
        for index, length in np.ndenumerate(_row_lengths(rows.shape, lengths)):
            if (row := rows[index][:length]).any():  # a silent crop has no SNR, and must not end a training run
                row[:] = self._process(row)
        return like_kind(rows, waveform)

    def _process(self, samples: Samples) -> Samples:
        raise NotImplementedError

    def extra_repr(self) -> str:
        return f"sample_rate={self.sample_rate}"


class Enhance(_Transform):
    """`mmf.enhance`, with the same `options`."""

    def __init__(self, sample_rate: Hertz, **options: Any) -> None:
        super().__init__(sample_rate)
        Settings(**options)  # refused here, not later in a worker
        self.options = options

    def _process(self, samples: Samples) -> Samples:
        return enhance(samples, self.sample_rate, **self.options)


class ForAsr(_Transform):
    """The hook's `for_asr`: what a recognizer that was trained elsewhere should hear."""

    def __init__(self, sample_rate: Hertz, *, rule: Rule = input_share) -> None:
        super().__init__(sample_rate)
        self.rule = rule

    def _process(self, samples: Samples) -> Samples:
        return for_asr(samples, self.sample_rate, rule=self.rule)


class Mix(_Transform):
    """`mmf.mix`, with a recording, a stretch of it and an SNR drawn anew for each row.

    `noises` is a file, a folder, an array at `noise_rate`, or a list of those. `snr_db` is one SNR or a (low, high)
    range. The draws come from PyTorch's generator, which `DataLoader` seeds anew for each worker and epoch.
    """

    def __init__(
        self,
        sample_rate: Hertz,
        noises: AudioInput | Sequence[AudioInput],
        snr_db: Decibels | tuple[Decibels, Decibels] = (0, 20),
        *,
        noise_rate: Hertz | None = None,
        channel: str = "none",
    ) -> None:
        super().__init__(sample_rate)
        check_choice("channel", channel, CHANNELS)
        self.snr_db, self.channel = _snr_range(snr_db), channel
        sources = (open_audio(each, noise_rate or self.sample_rate) for each in _recordings(noises))
        prepared = [
            Noise.prepare(each.mono(self.sample_rate), self.sample_rate, channel, each.name) for each in sources
        ]
        if not prepared:
            raise SettingError("Mix needs at least one noise recording")
        # One tensor, so that spawned workers share its memory. No buffer, or `half` and `to` would change it.
        self._audio = torch.from_numpy(np.hstack([(each.samples, each.weighted) for each in prepared]))
        self._bounds = np.cumsum([0, *(len(each.samples) for each in prepared)])
        self._levels = [each.level for each in prepared]

    def _process(self, samples: Samples) -> Samples:
        rng = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
        chosen = rng.integers(len(self._levels))
        heard, weighted = self._audio.numpy()[:, self._bounds[chosen] : self._bounds[chosen + 1]]
        noise = Noise(heard, weighted, self._levels[chosen], self.sample_rate)
        try:
            speech = Speech.prepare(samples, self.sample_rate, self.channel)
        except AudioError:  # too near silence to have a level
            return samples
        return add_noise(speech, noise, rng.uniform(*self.snr_db), rng).samples


def _row_lengths(shape: tuple[int, ...], lengths: torch.Tensor | None) -> np.ndarray:
    *rows, time = shape
    given = as_array(time if lengths is None else lengths)
    if given.dtype.kind not in "iu" or given.shape != tuple(rows[: given.ndim]) or ((given < 0) | (given > time)).any():
        raise SettingError(f"lengths must be whole numbers from 0 to {time}, in the shape {tuple(rows)}")
    return np.broadcast_to(given.T, rows[::-1]).T


def _snr_range(snr_db: Decibels | tuple[Decibels, Decibels]) -> tuple[Decibels, Decibels]:
    ends = np.ravel(snr_db).tolist()
    if len(ends) not in (1, 2):
        raise SettingError(f"snr_db must be one SNR or a (low, high) range, got {snr_db}")
    for end in ends:
        check_snr(end)
    return min(ends), max(ends)


def _recordings(noises: Any) -> Iterator[AudioInput]:
    for each in noises if isinstance(noises, list | tuple) else [noises]:
        if isinstance(each, str | os.PathLike) and Path(each).is_dir():
            yield from (file for files in read_noise_types(Path(each)).values() for file in files)
        else:
            yield each
