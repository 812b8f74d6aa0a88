"""Tells which channels of a recording hold different sounds.

One channel covers another if all that rises above the other's background rises in it too, at a steady gain. That is
judged from band powers, which a sign or a small delay does not change. So a copy is covered, and so are a noisier
copy, steady noise and silence.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, permutations
from typing import Protocol, TypeVar

import numpy as np

from mmf.audio.arrays import LOWEST_RATE
from mmf.audio.source import Source
from mmf.units import Decibels, Floats, Samples

_FRAME = 512  # about 60 ms, after thinning
_BANDS, _BAND_BINS, _FIRST_BIN = 16, 13, 8  # about the telephone band
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_SILENCE = -20
_BACKGROUND_QUANTILE = 0.2
# Levels are in bels. Steady noise hardly ever lies `_RISE` above its background.
_RISE, _TRACE, _GAIN_SPREAD, _WIDEST_GAIN_SPREAD = 0.7, 0.4, 0.7, 1.0
_CHANCE_RISES, _CHANCE_SHARE = 4, 0.002
_MOST_ASTRAY = 0.15  # between two microphones in a room, or copies 10 ms apart
_GAIN_PRIOR_FRAMES = 5  # a band with few frames takes the gain of the rest
_EVENT_BANDS, _EVENT_FRAMES = 2, 3  # the least that a word fills
_CLEARER = 0.02


def distinct_channels(source: Source) -> Iterator[tuple[int, Source]]:
    """Yield the number and the mono audio of each channel with a sound of its own: at least one, the clearest first.

    A long recording is surveyed while the first is read, so reading each before asking for the next saves a pass.
    """
    if source.channels == 1:
        yield 0, source
        return
    survey, blocks = _Survey(source), source.blocks()
    for index, block in enumerate(blocks):
        if survey.add(index, block):
            break
    chosen = survey.by_clarity()[:1]
    clearest = _Clearest(source, survey.weights(chosen[0], block), survey, [] if index else [chain([block], blocks)])
    yield chosen[0], clearest
    if not survey.complete:
        deque(clearest.blocks(), maxlen=0)
    for channel in survey.by_clarity():
        if not survey.covers[chosen, channel].any():
            chosen.append(channel)
            yield channel, source.channel(channel)


class _HasSnr(Protocol):
    @property
    def snr_db(self) -> Decibels | None: ...


_Measure = TypeVar("_Measure", bound=_HasSnr)


def at_best_snr(source: Source, measure: Callable[[Source], _Measure]) -> _Measure:
    """One figure for a recording: that of the channel with the clearest speech, which a mean of them would bury."""
    measures = (measure(mono) for _, mono in distinct_channels(source))
    return max(measures, key=lambda each: -np.inf if each.snr_db is None else each.snr_db)


class _Survey:
    def __init__(self, source: Source) -> None:
        self.covers = np.ones((source.channels, source.channels), bool)
        self.complete = False
        self._clarity = np.zeros(source.channels)
        self._thinning, self._blocks = source.sample_rate // LOWEST_RATE, 0

    def add(self, index: int, block: Samples) -> bool:
        """Take in the block unless it has been seen, and tell whether anything happens in it."""
        if index < self._blocks or len(block) < _EVENT_FRAMES * _FRAME * self._thinning:
            if not self._blocks:  # too short to judge, but a silent channel must not come first
                self._clarity = np.ptp(block, axis=0).astype(float)
            return False
        self._blocks = index + 1
        if index and self.covers.sum() == len(self.covers):
            return True
        if (block[:, 0] == block[:, -1]).all() and block.shape[1] == 2:  # mono saved as stereo, the usual case
            return bool(block.any())
        levels = _levels(self._thinned(block))
        rises = _rises(levels)
        self._clarity += _clarity(rises)
        for one, other in permutations(range(len(levels)), 2):
            if self.covers[one, other]:
                self.covers[one, other] = _covers(rises[one], rises[other], levels[other] - levels[one])
        return any(_has_event(each > _RISE) for each in rises)

    def by_clarity(self) -> list[int]:
        """Those that cover the most come first."""
        return np.lexsort((-self._clarity.round(2), -self.covers.sum(axis=1))).tolist()

    def weights(self, channel: int, block: Samples) -> Floats:
        """The channel alone, or its mean with its copies if that is clearer, as when each has noise of its own."""
        alone = np.eye(len(self.covers), dtype=np.float32)[channel]
        copies = self.covers[channel] & self.covers[:, channel]
        if copies.sum() == 1 or not self._blocks or not self._clarity.any():
            return alone
        thinned = self._thinned(block)
        if thinned.shape[1] < _FRAME:
            return alone
        signs = np.sign(np.diff(thinned) @ np.diff(thinned[channel]))
        mean = (signs * copies / copies.sum()).astype(np.float32)
        single, joint = _clarity(_rises(_levels(np.stack([alone, mean]) @ thinned)))
        return mean if joint > single + _CLEARER else alone

    def _thinned(self, block: Samples) -> Samples:
        """(channels, samples): sums of neighbours are filter enough to compare channels."""
        channels, step = block.shape[1], self._thinning
        sums = np.tile(np.eye(channels, dtype=np.float32), step)
        return sums @ block[: len(block) // step * step].reshape(-1, step * channels).T


class _Clearest(Source):
    def __init__(self, source: Source, weights: Floats, survey: _Survey, begun: list[Iterator[Samples]]) -> None:
        """The first reading goes on with one that has `begun`, if there is one."""
        self._source, self._weights, self._survey, self._begun = source, weights, survey, begun
        self.name, self.sample_rate, self.channels = source.name, source.sample_rate, 1

    def _blocks(self) -> Iterator[Samples]:
        (used,) = self._weights.nonzero()
        for index, block in enumerate(self._begun.pop() if self._begun else self._source.blocks()):
            self._survey.add(index, block)
            yield block[:, used[0], None].copy() if len(used) == 1 else (block @ self._weights)[:, None]
        self._survey.complete = True


def _levels(channels: Samples) -> Floats:
    """(channels, frames, bands)"""
    frames = channels[:, : channels.shape[1] // _FRAME * _FRAME].reshape(len(channels), -1, _FRAME)
    spectra = np.fft.rfft((frames - frames[..., :1]) * _WINDOW, norm="ortho")  # unscaled, NumPy works in float64
    used = np.ascontiguousarray(spectra[..., _FIRST_BIN : _FIRST_BIN + _BANDS * _BAND_BINS])
    parts = used.view(np.float32).reshape(*frames.shape[:2], _BANDS, -1)
    return np.log10(np.maximum(np.einsum("...i,...i", parts, parts), 10.0 ** (_SILENCE - 1)))


def _rises(levels: Floats) -> Floats:
    """Above each band's background, which digital silence is no part of."""
    rises = np.zeros_like(levels)
    for channel, each in enumerate(levels):
        if len(sounding := each[each.max(axis=1) > _SILENCE]):
            rises[channel] = each - np.sort(sounding, axis=0)[int(_BACKGROUND_QUANTILE * len(sounding))]
    return rises


def _covers(own_rises: Floats, other_rises: Floats, gains: Floats) -> bool:
    risen, lacking = other_rises > _RISE, own_rises < _TRACE
    if (count := risen.sum()) < _CHANCE_RISES:
        return True
    sums = (gains * risen).sum(axis=0)
    excess = gains - (sums + _GAIN_PRIOR_FRAMES * sums.sum() / count) / (risen.sum(axis=0) + _GAIN_PRIOR_FRAMES)
    if _has_event(risen & (lacking | (excess > _WIDEST_GAIN_SPREAD))):
        return False
    astray = risen & (lacking | (abs(excess) > _GAIN_SPREAD))
    return count < _CHANCE_SHARE * risen.size or astray.sum() <= _MOST_ASTRAY * count


def _clarity(rises: Floats) -> Floats:
    return np.maximum(rises - _TRACE, 0).mean(axis=(1, 2))


def _has_event(cells: np.ndarray) -> bool:
    filled = cells.sum(axis=1) >= _EVENT_BANDS
    return bool(np.convolve(filled, np.ones(_EVENT_FRAMES)).max() >= _EVENT_FRAMES)
