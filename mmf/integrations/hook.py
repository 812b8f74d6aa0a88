"""Prepares audio for a recognizer that was trained elsewhere, such as Whisper or wav2vec2.

Such a recognizer suffers from enhancement's artefacts as well as from noise. So quiet audio passes untouched, and
noisy audio is enhanced and gets a share of the input back, which masks the artefacts.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mmf.audio import AudioArray, AudioInput, Source, open_audio
from mmf.audio.arrays import check_rate
from mmf.audio.pieces import split_evenly
from mmf.enhancement import enhance_blocks
from mmf.enhancement.stream import join_blocks
from mmf.errors import AudioError, SettingError
from mmf.frontend import Environment, FrontEnd
from mmf.units import Decibels, Hertz, Samples, Seconds

Rule: TypeAlias = Callable[[Environment], float]

WINDOW: Seconds = 6
_FADE: Seconds = 0.25
_USUAL_RATE: Hertz = 16_000

# Chosen from recipes/asr-hook-development.toml. wav2vec2 would take less of the input, and Whisper more.
_SNRS: tuple[Decibels, ...] = (0, 5, 10, 14)
_SHARES = (0.2, 0.5, 0.6, 1)
_CROWD_MARGIN: Decibels = 2  # among other voices, the enhancer is least sure which sound to keep


class Stretch(NamedTuple):
    """The output here is `input_share` of the input, and the rest enhanced: at 1, it is the input."""

    start: Seconds
    environment: Environment
    input_share: float


def input_share(environment: Environment) -> float:
    """The default rule: the quieter the noise, the more of the input comes back, and a crowd counts as quieter."""
    if environment.snr_db is None:
        return 1.0
    return float(np.interp(environment.snr_db + _CROWD_MARGIN * (environment.noise == "crowd"), _SNRS, _SHARES))


def decide(audio: AudioInput, sample_rate: Hertz | None = None, *, rule: Rule = input_share) -> list[Stretch]:
    """What the hook does in each `WINDOW`. A window without speech is treated as the nearest one with speech is."""
    windows = [(start, _analyze(window)) for start, window in split_evenly(open_audio(audio, sample_rate), WINDOW)]
    shares = {index: rule(heard) for index, (_, heard) in enumerate(windows) if heard.snr_db is not None}
    for share in shares.values():
        if not 0 <= share <= 1:
            raise SettingError(f"a rule must return a share between 0 and 1, got {share}")
    spoken, values = np.array(list(shares)), list(shares.values()) or [1.0]
    nearest = np.searchsorted((spoken[1:] + spoken[:-1]) / 2, range(len(windows)))
    return [Stretch(*window, values[index]) for window, index in zip(windows, nearest, strict=True)]


def for_asr_blocks(source: Source, *, rule: Rule = input_share) -> Iterator[Samples]:
    """Yield the prepared audio as (samples, channels) blocks, so that a long file is never held in memory."""
    starts, _, shares = zip(*decide(source, rule=rule), strict=True)
    if min(shares) == 1:
        yield from source.blocks()
        return
    fade_ends = (np.add.outer(starts[1:], (-_FADE / 2, _FADE / 2)) * source.sample_rate).ravel()
    curve = np.r_[0, fade_ends], np.repeat(shares, 2)[:-1]
    originals, held, position = source.blocks(), np.empty((0, source.channels), np.float32), 0
    for enhanced in enhance_blocks(source):
        while len(held) < len(enhanced):
            held = np.concatenate([held, next(originals)])
        original, held = np.split(held, [len(enhanced)])
        share = np.interp(np.arange(position, position + len(original)), *curve).astype(np.float32)[:, None]
        position += len(original)
        yield share * original + (1 - share) * enhanced.reshape(original.shape)


def for_asr(audio: AudioInput, sample_rate: Hertz | None = None, *, rule: Rule = input_share) -> Samples:
    """Return the audio that a recognizer should hear, in the form that `mmf.enhance` returns."""
    return join_blocks(for_asr_blocks(open_audio(audio, sample_rate), rule=rule), audio)


class Hook:
    """Stands before `recognizer`, which is called with one float32 NumPy channel at `sample_rate`.

    The rate defaults to a transformers pipeline's own, and otherwise to Whisper's 16 kHz.
    """

    def __init__(
        self, recognizer: Callable[..., Any], sample_rate: Hertz | None = None, *, rule: Rule = input_share
    ) -> None:
        if not callable(recognizer):
            raise SettingError(f"the recognizer must be a callable that takes samples, got {type(recognizer).__name__}")
        own_rate = getattr(getattr(recognizer, "feature_extractor", None), "sampling_rate", _USUAL_RATE)
        self.recognizer, self.rule = recognizer, rule
        self.sample_rate = check_rate(own_rate if sample_rate is None else sample_rate, "the recognizer")

    def __call__(self, audio: AudioInput | Mapping[str, Any], sample_rate: Hertz | None = None, **options: Any) -> Any:
        """Return `recognizer(samples, **options)`. `audio` may also be a dictionary of the kind that pipelines take."""
        source = _from_mapping(audio) if isinstance(audio, Mapping) else open_audio(audio, sample_rate)
        return self.recognizer(_Prepared(source, self.rule).mono(self.sample_rate), **options)


class _Prepared(Source):
    def __init__(self, source: Source, rule: Rule) -> None:
        self._source, self._rule = source, rule
        self.name, self.sample_rate, self.channels = source.name, source.sample_rate, source.channels

    def _blocks(self) -> Iterator[Samples]:
        return for_asr_blocks(self._source, rule=self._rule)


def _analyze(window: Source) -> Environment:
    try:
        return _front_end().analyze(window)
    except AudioError:  # too short to judge, though a recognizer may still take it
        return Environment()


@cache
def _front_end() -> FrontEnd:
    return FrontEnd.load()


def _from_mapping(audio: Mapping[str, Any]) -> Source:
    samples = audio.get("raw", audio.get("array"))
    if samples is None or "sampling_rate" not in audio:
        raise AudioError("audio: a dictionary needs 'sampling_rate', and the samples as 'raw' or 'array'")
    return AudioArray(samples, audio["sampling_rate"])
