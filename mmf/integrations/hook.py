"""Prepares audio for a recognizer that was trained elsewhere, such as Whisper or wav2vec2.

Such a recognizer suffers from enhancement's artefacts as well as from noise. So quiet audio passes untouched, and
noisy audio is enhanced and gets a share of the input back, which masks the artefacts.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import tee
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mmf.audio import AudioInput, Source, distinct_channels, open_audio
from mmf.audio.arrays import check_rate
from mmf.audio.pieces import split_evenly
from mmf.enhancement import enhance_blocks
from mmf.enhancement.stream import join_blocks
from mmf.errors import AudioError, SettingError
from mmf.frontend import Environment, FrontEnd
from mmf.integrations.clips import holds_clips, open_clip
from mmf.integrations.pauses import Cuts
from mmf.units import Decibels, Hertz, Samples, Seconds

Rule: TypeAlias = Callable[[Environment], float]

WINDOW: Seconds = 6
_FADE: Seconds = 0.25
_USUAL_RATE: Hertz = 16_000

# Chosen from recipes/asr-hook-development.toml. wav2vec2 would take less of the input, and Whisper more.
_SNRS: tuple[Decibels, ...] = (0, 5, 10, 14)
_SHARES = (0.2, 0.5, 0.6, 1)
_CROWD_MARGIN: Decibels = 2  # among other voices, the enhancer is least sure which sound to keep


class Blend(NamedTuple):
    """The output here is `input_share` of the input, and the rest enhanced: at 1, it is the input."""

    start: Seconds
    environment: Environment
    input_share: float


def input_share(environment: Environment) -> float:
    """The default rule: the quieter the noise, the more of the input comes back, and a crowd counts as quieter."""
    if environment.snr_db is None:
        return 1.0
    return float(np.interp(environment.snr_db + _CROWD_MARGIN * (environment.noise == "crowd"), _SNRS, _SHARES))


def decide(audio: AudioInput, sample_rate: Hertz | None = None, *, rule: Rule = input_share) -> list[Blend]:
    """What the hook does in each `WINDOW`. A window without speech is treated as the nearest one with speech is.

    Channels that hold different sounds are judged apart, and this is the clearest one.
    """
    _, clearest = next(distinct_channels(open_audio(audio, sample_rate)))
    windows = [(start, _analyze(window)) for start, window in split_evenly(clearest, WINDOW)]
    shares = {index: rule(heard) for index, (_, heard) in enumerate(windows) if heard.snr_db is not None}
    for share in shares.values():
        if not 0 <= share <= 1:
            raise SettingError(f"a rule must return a share between 0 and 1, got {share}")
    spoken, values = np.array(list(shares)), list(shares.values()) or [1.0]
    nearest = np.searchsorted((spoken[1:] + spoken[:-1]) / 2, range(len(windows)))
    return [Blend(*window, values[index]) for window, index in zip(windows, nearest, strict=True)]


def for_asr_blocks(source: Source, *, rule: Rule = input_share) -> Iterator[Samples]:
    """Yield the prepared audio as (samples, channels) blocks, so that a long file is never held in memory."""
    decided = {channel: decide(mono, rule=rule) for channel, mono in distinct_channels(source)}
    first = next(iter(decided.values()))
    yield from _blended(source, [decided.get(channel, first) for channel in range(source.channels)])


def for_asr(audio: AudioInput, sample_rate: Hertz | None = None, *, rule: Rule = input_share) -> Samples:
    """Return the audio that a recognizer should hear, in the form that `mmf.enhance` returns."""
    source = open_audio(audio, sample_rate)
    source.keep()
    return join_blocks(for_asr_blocks(source, rule=rule), audio)


class Hook:
    """Stands before `recognizer`, which is called with one float32 NumPy channel at `sample_rate`.

    The rate defaults to a transformers pipeline's own, and otherwise to Whisper's 16 kHz. With `speech_only`,
    long pauses are kept from it, and the times in its result are still those of the whole clip.
    """

    def __init__(
        self,
        recognizer: Callable[..., Any],
        sample_rate: Hertz | None = None,
        *,
        rule: Rule = input_share,
        speech_only: bool = False,
    ) -> None:
        if not callable(recognizer):
            raise SettingError(f"the recognizer must be a callable that takes samples, got {type(recognizer).__name__}")
        own_rate = getattr(getattr(recognizer, "feature_extractor", None), "sampling_rate", None)
        self.recognizer, self.rule, self.speech_only = recognizer, rule, speech_only
        self._is_pipeline = own_rate is not None
        self._known_rate = own_rate if sample_rate is None else sample_rate
        self.sample_rate = check_rate(_USUAL_RATE if self._known_rate is None else self._known_rate, "the recognizer")

    def __call__(self, audio: Any, sample_rate: Hertz | None = None, **options: Any) -> Any:
        """Return `recognizer(samples, **options)`. `audio` may also be anything that a pipeline takes, but a URL.

        A list of clips gives a list of results, and a generator or data set an iterator.
        """
        if not holds_clips(audio):
            clip, cuts = self._prepared(audio, sample_rate)
            return _restored(self.recognizer(clip, **options), cuts)
        eager = isinstance(audio, list | tuple)
        prepared = (self._prepared(each, sample_rate) for each in audio)
        if self._is_pipeline:
            results = self._batched(prepared, eager, options)
        else:
            results = (_restored(self.recognizer(clip, **options), cuts) for clip, cuts in prepared)
        return list(results) if eager and isinstance(results, Iterator) else results

    def _batched(self, prepared: Iterator[tuple[Any, Cuts | None]], eager: bool, options: dict[str, Any]) -> Any:
        """A pipeline makes its own batches."""
        prepared, later = tee(prepared) if self.speech_only else (prepared, None)
        clips = (clip for clip, _ in prepared)
        results = self.recognizer(list(clips) if eager else clips, **options)
        return results if later is None else map(_restored, results, (cuts for _, cuts in later))

    def _prepared(self, audio: Any, sample_rate: Hertz | None) -> tuple[Samples | dict[str, Any], Cuts | None]:
        source, stride, extras = open_clip(audio, self._known_rate if sample_rate is None else sample_rate)
        if stride and (self.speech_only or not self._is_pipeline):
            raise SettingError("only a transformers pipeline takes a `stride`, and only without `speech_only`")
        channels = [mono for _, mono in distinct_channels(source)]
        samples, cuts = self._mean_of_spoken(channels), Cuts(channels) if self.speech_only else None
        if cuts:
            samples = cuts.apply(samples, self.sample_rate)
        if stride:
            extras["stride"] = tuple(round(each * self.sample_rate / source.sample_rate) for each in stride)
        if extras and self._is_pipeline:
            return {"raw": samples, "sampling_rate": self.sample_rate, **extras}, cuts
        return samples, cuts

    def _mean_of_spoken(self, channels: list[Source]) -> Samples:
        sounds = [_Prepared(mono, decide(mono, rule=self.rule)) for mono in channels]
        spoken = [each.mono(self.sample_rate) for each in [each for each in sounds if each.has_speech] or sounds[:1]]
        return spoken[0] if len(spoken) == 1 else np.mean(spoken, axis=0)


def _restored(result: Any, cuts: Cuts | None) -> Any:
    return cuts.restore(result) if cuts else result


class _Prepared(Source):
    def __init__(self, mono: Source, stretches: list[Blend]) -> None:
        self._mono, self._stretches = mono, stretches
        self.name, self.sample_rate, self.channels = mono.name, mono.sample_rate, 1
        self.has_speech = any(each.environment.snr_db is not None for each in stretches)

    def _blocks(self) -> Iterator[Samples]:
        return _blended(self._mono, [self._stretches])


class _Noting(Source):
    """Notes the blocks that the enhancer takes, until its output for them comes."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.name, self.sample_rate, self.channels = source.name, source.sample_rate, source.channels
        self._held = np.empty((0, source.channels), np.float32)

    def _blocks(self) -> Iterator[Samples]:
        for block in self._source.blocks():
            self._held = np.concatenate([self._held, block])
            yield block

    def take(self, length: int) -> Samples:
        taken, self._held = np.split(self._held, [length])
        return taken


def _blended(source: Source, decisions: list[list[Blend]]) -> Iterator[Samples]:
    """There are stretches for each channel."""
    shares = np.array([[each.input_share for each in stretches] for stretches in decisions])
    if shares.min() == 1:
        yield from source.blocks()
        return
    fade_ends = np.add.outer([each.start for each in decisions[0][1:]], (-_FADE / 2, _FADE / 2)) * source.sample_rate
    corners, heights = np.r_[0, fade_ends.ravel()], np.repeat(shares, 2, axis=1)[:, :-1]
    heights = heights[:1] if (heights == heights[0]).all() else heights
    originals, position = _Noting(source), 0
    for enhanced in enhance_blocks(originals):
        original, places = originals.take(len(enhanced)), np.arange(position, position + len(enhanced))
        share = np.stack([np.interp(places, corners, each) for each in heights], axis=1, dtype=np.float32)
        position += len(original)
        yield share * original + (1 - share) * enhanced.reshape(original.shape)


def _analyze(window: Source) -> Environment:
    try:
        return _front_end().analyze(window)
    except AudioError:  # too short to judge, though a recognizer may still take it
        return Environment()


@cache
def _front_end() -> FrontEnd:
    return FrontEnd.load()
