"""Enhancement of a stream, and of whole recordings as one."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio import AudioInput, Source, like_input, open_audio
from mmf.audio.arrays import as_chunk, check_stream, like_kind
from mmf.audio.source import holds_samples
from mmf.enhancement.channel import ChannelFilter
from mmf.enhancement.settings import Settings
from mmf.units import Hertz, Samples, Seconds


class Enhancer:
    """Enhances audio that arrives in chunks of any size. `options` are the fields of `Settings`.

    The results of `process`, and then of `flush`, join to the samples that `enhance` gives.
    They are 1-D for one channel, and (samples, channels) for more. Each channel is enhanced on its own.
    Tensors give tensors.
    """

    def __init__(self, sample_rate: Hertz, channels: int = 1, **options: Any) -> None:
        self.sample_rate, self.channels = check_stream(sample_rate, channels)
        self.settings = Settings(**options)
        self._filters = self._new_filters()
        self._kind: object = None  # an empty array or tensor like the last chunk

    @property
    def latency_samples(self) -> int:
        """The most samples that can have gone in and not yet come out."""
        return self._filters[0].latency

    @property
    def latency(self) -> Seconds:
        return self.latency_samples / self.sample_rate

    def process(self, chunk: ArrayLike) -> Samples:
        """Take (samples,) or (samples, channels), and return the samples that are ready, which may be none."""
        samples = as_chunk(chunk, self.channels)
        self._kind = like_kind(np.empty(0, np.float32), chunk)
        return like_kind(self._run(samples, last=False), chunk)

    def flush(self) -> Samples:
        """Return the rest. The next chunk starts a new stream."""
        rest = self._run(np.empty((0, self.channels), np.float32), last=True)
        self._filters = self._new_filters()
        return like_kind(rest, self._kind)

    def _run(self, samples: Samples, last: bool) -> Samples:
        outputs = [each(channel, last) for each, channel in zip(self._filters, samples.T, strict=True)]
        return outputs[0] if self.channels == 1 else np.stack(outputs, axis=1)

    def _new_filters(self) -> list[ChannelFilter]:
        return [self.settings.channel_filter(self.sample_rate) for _ in range(self.channels)]


def enhance_blocks(source: Source, **options: Any) -> Iterator[Samples]:
    """Yield the enhanced audio as `Enhancer` returns it, in memory that does not grow with its length."""
    enhancer = Enhancer(source.sample_rate, source.channels, **options)
    blocks = source.blocks()
    block = next(blocks)
    for following in blocks:
        yield enhancer._run(block, last=False)
        block = following
    yield enhancer._run(block, last=True)


def enhance(audio: AudioInput, sample_rate: Hertz | None = None, *, method: str = "best", **options: Any) -> Samples:
    """Return float32 audio with less noise, at the input's rate, length, gain and layout, with no delay.

    `audio` is a path, or an array with its rate. A file comes back as (samples,) or (samples, channels), and a
    tensor as a tensor of its own float type. `options` are the other fields of `Settings`.
    """
    return join_blocks(enhance_blocks(open_audio(audio, sample_rate), method=method, **options), audio)


def join_blocks(blocks: Iterable[Samples], original: AudioInput) -> Samples:
    """Processed blocks as one array in the layout of `original`, or as a tensor if that is one."""
    joined = np.concatenate(list(blocks))
    channels = joined.reshape(len(joined), -1)
    if not holds_samples(original):
        return channels[:, 0] if channels.shape[1] == 1 else channels
    return like_input(channels, cast(ArrayLike, original))
