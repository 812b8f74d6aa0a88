"""Audio of a usable length: too little is refused, and long audio is cut into pieces with one environment each."""

from collections.abc import Iterable, Iterator

import numpy as np

from mmf.audio.arrays import LOWEST_RATE, resample
from mmf.audio.source import AudioArray, Source
from mmf.errors import AudioError
from mmf.units import Hertz, Samples, Seconds

SHORTEST: Seconds = 0.1
LONGEST_PIECE: Seconds = 20
_EARLIEST_CUT, _LATEST_CUT = 8, 18  # seconds; what is left after a cut is never a scrap
_STEPS_A_SECOND = 20
_PAUSE_STEPS = 8


def at_least_shortest(source: Source) -> Iterator[Samples]:
    """Yield the source's mono blocks, then refuse it if it is too short to hold a word."""
    length = 0
    for block in source.mono_blocks():
        length += len(block)
        yield block
    if (seconds := length / source.sample_rate) < SHORTEST:
        raise AudioError(f"{source.name}: too short ({seconds:.3f} s; the least is {SHORTEST} s)")


def opening(blocks: Iterator[Samples], length: int) -> Samples:
    """Join blocks until they hold more than `length` samples, or end."""
    held = []
    for block in blocks:
        held.append(block)
        if (length := length - len(block)) < 0:
            break
    return _joined(held)


def split_at_pauses(blocks: Iterable[Samples], sample_rate: Hertz) -> Iterator[tuple[Seconds, Samples]]:
    """Yield the start and the mono samples of each piece."""
    start, held = 0, np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate((held, block)) if len(held) else block
        while len(held) > LONGEST_PIECE * sample_rate:
            first = _EARLIEST_CUT * sample_rate
            cut = first + _quietest_point(held[first : _LATEST_CUT * sample_rate], sample_rate)
            yield start / sample_rate, held[:cut]
            start, held = start + cut, held[cut:]
    yield start / sample_rate, held


def cut_evenly(blocks: Iterable[Samples], length: int, overlap: int = 0, longest: float = 1.5) -> Iterator[Samples]:
    """Yield windows that start `length` apart. So that no stub stands alone, the last may be `longest` times that."""
    held: list[Samples] = []
    count = 0
    for block in blocks:
        held.append(block)
        if (count := count + len(block)) >= longest * length:
            rest = _joined(held)
            while len(rest) >= longest * length:
                yield rest[: length + overlap]
                rest = rest[length:]
            held, count = [rest], len(rest)
    if count:
        yield _joined(held)


def split_evenly(source: Source, seconds: Seconds) -> Iterator[tuple[Seconds, Source]]:
    """Yield the start and the audio of each window. A remainder under half a window joins the last."""
    length = round(seconds * source.sample_rate)
    for index, window in enumerate(cut_evenly(source.blocks(), length)):
        yield index * length / source.sample_rate, AudioArray.like(source, window)


def _joined(blocks: list[Samples]) -> Samples:
    return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]


def _quietest_point(samples: Samples, sample_rate: Hertz) -> int:
    changes = np.diff(resample(samples, sample_rate, LOWEST_RATE))  # hiss, rumble and offset must not decide
    step = LOWEST_RATE // _STEPS_A_SECOND
    energies = np.square(changes[: len(changes) // step * step]).reshape(-1, step).sum(axis=1)
    quietest = int(np.convolve(energies, np.ones(_PAUSE_STEPS), "valid").argmin()) + _PAUSE_STEPS // 2
    return quietest * sample_rate // _STEPS_A_SECOND
