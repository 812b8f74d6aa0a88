"""What the recognizer sees and what it makes of it, with one row for every frame of the audio."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from mmf.audio import AudioInput, open_audio, resample
from mmf.audio.pieces import at_least_shortest, split_at_pauses
from mmf.audio.source import Source
from mmf.features.mfcc import static_cepstra, with_deltas
from mmf.features.settings import FeatureSettings
from mmf.features.spectrum import frame_count
from mmf.features.views import STEP
from mmf.observation import Observation, enhanced_bands, observe_bands
from mmf.units import Floats, Hertz, Samples

if TYPE_CHECKING:
    from mmf.database import Database
    from mmf.recognition.phone_decoder import PhoneDecoder
    from mmf.recognition.recognizer import Recognizer

_RULED_OUT = -100  # nats; finite, so that the matrix can be compressed


def model_features(audio: AudioInput, sample_rate: Hertz | None = None, database: "Database | None" = None) -> Floats:
    """(frames, 39) cepstra, deltas and accelerations, relative to the speech's level so that gain does not matter."""
    return np.concatenate(list(feature_blocks(database, open_audio(audio, sample_rate))))


def state_log_likelihoods(recognizer: "Recognizer", audio: AudioInput, sample_rate: Hertz | None = None) -> Floats:
    """(frames, states), as the decoder gets them. Frames that it is not given count as certain silence."""
    return np.concatenate(list(log_likelihood_blocks(recognizer, open_audio(audio, sample_rate))))


def feature_blocks(database: "Database | None", source: Source) -> Iterator[Floats]:
    database = database or _bundled()
    return _by_piece(source, database.features, partial(_features, database.features, database.preprocessing))


@cache
def _bundled() -> "Database":
    from mmf.database import Database  # which Kaldi's own features need not wait for

    return Database.load()


def log_likelihood_blocks(recognizer: "Recognizer", source: Source) -> Iterator[Floats]:
    settings, decoder = recognizer.database.features, _phone_decoder(recognizer)
    return _by_piece(source, settings, partial(_phone_scores, decoder) if decoder else partial(_scores, recognizer))


def state_names(recognizer: "Recognizer") -> list[str]:
    """The columns of `state_log_likelihoods`: `WORD_1` and so on, then those of `sil`."""
    topology, decoder = recognizer.database.multi_style.topology, _phone_decoder(recognizer)
    models = decoder.named_states if decoder else [*topology.word_states.items(), ("sil", topology.silence_states)]
    return [f"{word}_{number + 1}" for word, states in models for number in range(len(states))]


def _phone_decoder(recognizer: "Recognizer") -> "PhoneDecoder | None":
    from mmf.recognition.phone_decoder import PhoneDecoder  # features alone start sooner without it

    return recognizer.decoder if isinstance(recognizer.decoder, PhoneDecoder) else None


def _by_piece(
    source: Source, settings: FeatureSettings, rows_of: Callable[[Samples, Hertz], Floats]
) -> Iterator[Floats]:
    """Long audio is cut at pauses, as for recognition. The frames across a cut repeat the one before it."""
    rows, done = None, 0
    for start, samples in split_at_pauses(at_least_shortest(source), source.sample_rate):
        if rows is not None:
            yield np.repeat(rows[-1:], missing := round(start / settings.hop_seconds) - done, axis=0)
            done += missing
        yield (rows := rows_of(samples, source.sample_rate))
        done += len(rows)


def _features(settings: FeatureSettings, preprocessing: str | None, samples: Samples, sample_rate: Hertz) -> Floats:
    bands = enhanced_bands(resample(samples, sample_rate, settings.sample_rate), settings, preprocessing)
    if (heard := observe_bands(bands, settings)) is None:
        return with_deltas(static_cepstra(bands, 1, settings), settings)
    return Observation(bands, np.arange(len(bands.mel)), heard.activity, settings).features


def _scores(recognizer: "Recognizer", samples: Samples, sample_rate: Hertz) -> Floats:
    settings, topology = recognizer.database.features, recognizer.database.multi_style.topology
    rows = np.full((_frames(settings, samples, sample_rate), topology.states), _RULED_OUT, np.float32)
    rows[:, topology.silence_states] = 0
    evidence = recognizer.decoder.weigh(samples, sample_rate)
    if evidence.observation is not None and evidence.frames is not None:
        frames, padding = evidence.observation.frames, evidence.observation.padding
        real = slice(padding, len(frames) - padding)
        rows[frames[real]] = evidence.frames.log_likelihoods[real]
    return rows


def _phone_scores(decoder: "PhoneDecoder", samples: Samples, sample_rate: Hertz) -> Floats:
    """The frames of a step share its score, so that a path's sum is the decoder's."""
    settings = decoder.database.features
    steps = decoder.weigh(samples, sample_rate, describe=False).frames
    assert steps is not None  # the network scores even silence
    share, columns = settings.hop_seconds / STEP, np.concatenate([states for _, states in decoder.named_states])
    rows = ((np.arange(_frames(settings, samples, sample_rate)) + 0.5) * share).astype(int)
    return steps.log_likelihoods[:, columns].take(rows, axis=0, mode="clip") * np.float32(share)


def _frames(settings: FeatureSettings, samples: Samples, sample_rate: Hertz) -> int:
    return frame_count(int(len(samples) * settings.sample_rate / sample_rate + 0.5), settings.frame, settings.hop)
