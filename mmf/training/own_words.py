"""Teaches the speech network a user's words, in any language, and measures how well on examples that it has not seen.

The network itself stays as it is, so typed words and earlier trained words keep their scores. Other speech needs no
recordings: the network remembers some, and the user's own words played backwards are more.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmf.audio import resample
from mmf.database import Database
from mmf.database.speech_network import Calibration, NetworkStream, SpeechNetwork, TrainedWords, WordLayer
from mmf.errors import DataError
from mmf.features.views import FRAMES_A_STEP, WIDE_RATE, band_meter
from mmf.frontend import DETECTOR, FrontEnd
from mmf.hmm import ModelSet
from mmf.hmm.phones import SILENCE
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon
from mmf.recognition.confidence import chance
from mmf.recognition.densities import Evidence, ScoredFrames
from mmf.recognition.grammars import DEFAULT_THRESHOLD
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.runtime.progress import track
from mmf.runtime.seeds import seeded
from mmf.scoring import score
from mmf.training.augmentation import change_speed, log_uniform
from mmf.training.backgrounds import crowds, machines
from mmf.training.calibration import Attempt, Judged, fit_weights, judge_matches, judge_words
from mmf.training.scenes import NoiseSource, SceneSettings, Simulator
from mmf.training.settings import Listening, NetworkSettings
from mmf.training.sounds import Sounds
from mmf.training.word_states import align_states
from mmf.units import Floats, Integers, Samples

_SCENES = SceneSettings(snrs_db=(0, 22), clean=0.3, telephone=0.15, loud_sound=0, damaged=0.04)
_SECONDS, _MOST_COPIES = 5400, 40  # of simulated audio in all, and of one recording
_BACKWARDS_EVERY = 4
_STATES_A_GAUSSIAN_STATE = 0.42  # a state for every 60 ms
_MOST_FOLDS, _MOST_HELD_OUT = 4, 700
_PENALTIES = (4, 8, 0, 14)  # the first wins a tie
_OTHER_WEIGHT, _FIRMNESS = 0.5, 3
_HOP = WIDE_RATE // 100


class Recording(NamedTuple):
    words: tuple[str, ...]
    samples: Samples  # at 16 kHz
    speaker: str | None = None


@dataclass(frozen=True)
class HeldOut:
    """Percentages under a grammar of the words, in simulated rooms and noise."""

    recordings: int
    speakers_apart: bool
    errors: float
    others_accepted: float


class _Heard(NamedTuple):
    recording: int
    words: tuple[str, ...]  # none, if it was played backwards
    hidden: np.ndarray
    silence: Floats
    classes: Integers


def train_words(
    database: Database,
    network: SpeechNetwork,
    recordings: Sequence[Recording],
    noises: Sequence[Samples],
    settings: NetworkSettings,
    seed: int,
) -> tuple[TrainedWords, HeldOut | None]:
    """`database` holds the words' Gaussians, which show where each state lies. `noises` are at 16 kHz."""
    topology = database.multi_style.topology
    sizes = (max(round(count * _STATES_A_GAUSSIAN_STATE), 3) for count in topology.state_counts)
    counts = dict(zip(topology.words, sizes, strict=True))
    heard = list(_simulate(network, recordings, noises, database, counts, seed))
    if not heard:
        raise DataError("no utterance can be aligned with its transcript")
    other = _remembered_speech(network)
    calibration, held_out = _calibrate(database, network, recordings, heard, other, counts, settings, seed)
    return TrainedWords(counts, _fit(heard + other, counts, settings, seed), calibration), held_out


def _simulate(
    network: SpeechNetwork,
    recordings: Sequence[Recording],
    noises: Sequence[Samples],
    database: Database,
    counts: dict[str, int],
    seed: int,
) -> Iterator[_Heard]:
    speech, places = (
        Sounds.of_speech((each.samples for each in recordings), WIDE_RATE),
        Sounds.of_noise(noises, WIDE_RATE),
    )
    sources = [
        NoiseSource(places, 0.7),
        NoiseSource(machines(WIDE_RATE, 30), 0.2),
        NoiseSource(crowds(speech, 10), 0.1),
    ]
    simulator, listening = Simulator(sources, places, _SCENES), Listening(database.features, database.preprocessing)
    copies = int(np.clip(_SECONDS * WIDE_RATE / speech.lengths.sum(), 2, _MOST_COPIES))
    for index in track(range(len(speech)), "Hearing the words in noise"):
        words, rng = recordings[index].words, seeded(seed, "words", index)
        if (classes := _classes(speech[index], words, database.multi_style, listening, counts)) is None:
            continue
        for copy in range(copies):
            backwards, speed = (copy + index) % _BACKWARDS_EVERY == 0, log_uniform(rng, 0.85, 1.2)
            hop, before = (
                round(_HOP * log_uniform(rng, 0.8, 1.25) / speed),
                int(rng.integers(30)) * (rng.random() < 0.6),
            )
            played = np.pad(speech[index][:: -1 if backwards else 1], (before * _HOP, int(rng.integers(1, 20)) * _HOP))
            bands = band_meter(WIDE_RATE, hop)(simulator(change_speed(played, speed), rng).mixture)
            steps = NetworkStream(network).push_bands(bands, last=True)
            frames = ((np.arange(len(steps.hidden)) + 0.5) * FRAMES_A_STEP * hop * speed / _HOP).astype(int) - before
            labels = classes[frames.clip(-1, len(classes) - 1)] * (not backwards)
            yield _Heard(index, () if backwards else words, steps.hidden, steps.scores[:, SILENCE].copy(), labels)


def _classes(
    samples: Samples, words: Sequence[str], model: ModelSet, listening: Listening, counts: dict[str, int]
) -> Integers | None:
    """One for each 10 ms, and a last one for the silence around the recording."""
    features = listening.features
    if (aligned := align_states(resample(samples, WIDE_RATE, features.sample_rate), words, model, listening)) is None:
        return None
    firsts, classes = np.cumsum([1, *counts.values()]), np.zeros(len(samples) // _HOP + 1, np.int64)
    pairs = zip(firsts, counts.values(), model.topology.state_counts, strict=False)
    table = np.concatenate([*(first + np.arange(many) * few // many for first, few, many in pairs), [0, 0, 0]])
    classes[(aligned.frames * features.hop_seconds * 100).round().astype(int)] = table[aligned.states]
    return classes


def _remembered_speech(network: SpeechNetwork) -> list[_Heard]:
    scenes = [NetworkStream(network).push_bands(bands, last=True) for bands in network.remembered_scenes()]
    return [
        _Heard(-1, (), each.hidden, each.scores[:, SILENCE].copy(), np.zeros(len(each.hidden), int)) for each in scenes
    ]


def _fit(heard: Sequence[_Heard], counts: dict[str, int], settings: NetworkSettings, seed: int) -> WordLayer:
    from mmf.training.word_layer import fit_word_layer

    hidden, classes = np.concatenate([each.hidden for each in heard]), np.concatenate([each.classes for each in heard])
    return fit_word_layer(hidden, classes, sum(counts.values()), settings.steps, settings.width, seed)


def _calibrate(
    database: Database,
    network: SpeechNetwork,
    recordings: Sequence[Recording],
    heard: list[_Heard],
    other: list[_Heard],
    counts: dict[str, int],
    settings: NetworkSettings,
    seed: int,
) -> tuple[Calibration, HeldOut | None]:
    """Each fold leaves out some speakers, and some words too, which then stand for words that the user never trained."""
    speakers = sorted({each.speaker or "" for each in recordings})
    apart, turns = len(speakers) >= 3, Counter[tuple[str, ...]]()
    folds = min(len(speakers), _MOST_FOLDS) if apart else _MOST_FOLDS
    places = [
        speakers.index(each.speaker or "") if apart else turns.update([each.words]) or turns[each.words]
        for each in recordings
    ]
    lone = all(len(each.words) == 1 for each in recordings)
    usual, front_end = network.trained_calibration, FrontEnd(database, snr_estimator=DETECTOR)
    trials: list[tuple[Database, list[tuple[ScoredFrames, tuple[str, ...]]]]] = []
    for fold in range(folds):
        unknown = set(list(counts)[fold :: _MOST_FOLDS + 1]) if lone and len(counts) > _MOST_FOLDS else set()
        taught = [each for each in heard if places[each.recording] % folds != fold and unknown.isdisjoint(each.words)]
        known = {word for each in taught for word in each.words}
        tested = [each for each in heard if places[each.recording] % folds == fold and (each.words or not unknown)]
        if not (known and tested):
            continue
        trained = TrainedWords(counts, _fit(taught + other[1::2], counts, settings, seed), usual)
        tested = tested[:: len(tested) // _MOST_HELD_OUT + 1] + other[:: 2 * folds]
        scored = [
            (_frames(network, trained, each), each.words if known.issuperset(each.words) else ()) for each in tested
        ]
        trials.append((replace(database, network=replace(network, trained=trained)), scored))
    if not any(said for _, scored in trials for _, said in scored):
        return usual, None

    def decoders(penalty: float) -> Iterator[tuple[PhoneDecoder, list[tuple[ScoredFrames, tuple[str, ...]]]]]:
        return ((PhoneDecoder(each, front_end, each.network or network, penalty), scored) for each, scored in trials)

    def errors(penalty: float) -> int:
        pairs = [
            (" ".join(said), " ".join(word.text for word in decoder.free_words(Evidence(frames=frames))))
            for decoder, scored in decoders(penalty)
            for frames, said in scored
            if said
        ]
        return score(*map(list, zip(*pairs, strict=True))).errors

    # Lone words cannot show a penalty to be too high, so they keep the usual one.
    penalty, words, matches, expected = _PENALTIES[0] if lone else min(_PENALTIES, key=errors), [], [], []
    for decoder, scored in decoders(penalty):
        spelt = decoder.spell(WordGraph.loop(counts, 1, 1 if lone else None), Lexicon())
        words += judge_words(
            decoder, (Attempt(*each, decoder.loop, 1 if each[1] else _OTHER_WEIGHT) for each in scored)
        )
        for frames, said in scored:
            judged = judge_matches(decoder, [Attempt(frames, said, spelt, 1 if said else _OTHER_WEIGHT)])
            matches, expected = matches + judged, [*expected, (bool(said), judged)]
    weights = fit_weights(words, usual.word_weights, _FIRMNESS), fit_weights(matches, usual.match_weights, _FIRMNESS)
    return Calibration(*weights, penalty, usual.other_cost), _held_out(expected, weights[1], len(recordings), apart)


def _frames(network: SpeechNetwork, trained: TrainedWords, heard: _Heard) -> ScoredFrames:
    """The phones' scores are not needed, since every word is a trained one."""
    phones = np.zeros((len(heard.hidden), network.other + 1), np.float32)
    phones[:, SILENCE] = heard.silence
    return ScoredFrames.of_steps(np.hstack((phones, trained.layer(heard.hidden))))


def _held_out(expected: list[tuple[bool, list[Judged]]], weights: Floats, recordings: int, apart: bool) -> HeldOut:
    def share(words: bool) -> float:
        outcomes = [
            any(chance(each.clues, weights) >= DEFAULT_THRESHOLD and each.right == words for each in judged)
            for has_words, judged in expected
            if has_words == words
        ]
        return 100 * sum(outcomes) / max(len(outcomes), 1)

    return HeldOut(recordings, apart, 100 - share(True), share(False))
