"""Sets the penalty and the confidence of a user's words by cross-validation, and reports what to expect of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmf.database import Database
from mmf.database.speech_network import Calibration, SpeechNetwork, TrainedWords
from mmf.frontend import DETECTOR, FrontEnd
from mmf.hmm.phones import SILENCE
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon
from mmf.recognition.confidence import chance
from mmf.recognition.densities import Evidence, ScoredFrames
from mmf.recognition.grammars import DEFAULT_THRESHOLD
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.recognition.results import texts
from mmf.scoring import score
from mmf.training.calibration import Attempt, Judged, fit_weights, judge_matches, judge_words
from mmf.training.own_words.hearing import Hearing, Recording
from mmf.units import Floats

_MOST_FOLDS, _FEWEST_SPEAKERS, _MOST_TESTED = 4, 3, 700
_PENALTIES = (4, 8, 0, 14)  # the first wins a tie
_OTHER_WEIGHT, _UNKNOWN_WEIGHT = 0.5, 1.25  # words that were left out are few, and the hardest to reject
_FIRMNESS = 30  # any less, and the hidden units learn the few speakers


@dataclass(frozen=True)
class HeldOut:
    """Percentages under a grammar of the words, in simulated rooms and noise."""

    speakers_apart: bool
    errors: float
    others_accepted: float


class _Fold(NamedTuple):
    network: SpeechNetwork
    tests: list[tuple[ScoredFrames, tuple[str, ...], float]]  # with the words, or none for other speech, and a weight


def cross_validate(
    database: Database,
    network: SpeechNetwork,
    recordings: Sequence[Recording],
    heard: list[Hearing],
    other: list[Hearing],
    learn: Callable[[Sequence[Hearing]], TrainedWords],
) -> tuple[Calibration, HeldOut | None]:
    """With too few examples to hold any out, the calibration is the usual one."""
    (places, apart), usual = _places(recordings), network.trained_calibration
    lone, front_end = all(len(each.words) == 1 for each in recordings), FrontEnd(database, snr_estimator=DETECTOR)
    folds = list(_folds(network, database.words if lone else (), places, heard, other, learn))
    if not any(said for fold in folds for _, said, _ in fold.tests):
        return usual, None

    def decoder_of(fold: _Fold, penalty: float) -> PhoneDecoder:
        return PhoneDecoder(replace(database, network=fold.network), front_end, fold.network, penalty)

    # Lone words cannot show a penalty to be too high.
    penalties = _PENALTIES[:1] if lone else _PENALTIES
    penalty = min(penalties, key=lambda each: sum(_errors(decoder_of(fold, each), fold) for fold in folds))
    words: list[Judged] = []
    matches: dict[bool, list[list[Judged]]] = {True: [], False: []}  # of each test, by whether it has the words
    for fold in folds:
        decoder = decoder_of(fold, penalty)
        spelt = decoder.spell(WordGraph.loop(database.words, 1, 1 if lone else None), Lexicon())
        for frames, said, weight in fold.tests:
            attempt = Attempt(frames, said, spelt, weight)
            words += judge_words(decoder, [attempt._replace(spelt=decoder.loop)])
            matches[bool(said)].append(judge_matches(decoder, [attempt]))
    weights = fit_weights(
        [each for test in matches[True] + matches[False] for each in test], usual.match_weights, _FIRMNESS
    )
    report = HeldOut(apart, 100 - _accepted(matches[True], weights, True), _accepted(matches[False], weights, False))
    return Calibration(fit_weights(words, usual.word_weights, _FIRMNESS), weights, penalty, usual.other_cost), report


def _places(recordings: Sequence[Recording]) -> tuple[list[int], bool]:
    """Each recording's fold, and whether that goes by its speaker. If not, a transcript's recordings take turns."""
    speakers = sorted({each.speaker or "" for each in recordings})
    if len(speakers) >= _FEWEST_SPEAKERS:
        numbers = {speaker: number % _MOST_FOLDS for number, speaker in enumerate(speakers)}
        return [numbers[each.speaker or ""] for each in recordings], True
    turns: Counter[tuple[str, ...]] = Counter()
    places: list[int] = []
    for each in recordings:
        turns[each.words] += 1
        places.append((turns[each.words] if len(each.words) == 1 else len(places)) % _MOST_FOLDS)
    return places, False


def _folds(
    network: SpeechNetwork,
    lone_words: Sequence[str],
    places: Sequence[int],
    heard: list[Hearing],
    other: list[Hearing],
    learn: Callable[[Sequence[Hearing]], TrainedWords],
) -> Iterator[_Fold]:
    """Each leaves out some lone words too, which then stand for words that the user never trained."""
    for fold in sorted(set(places)):
        unknown = set(lone_words[fold :: _MOST_FOLDS + 1] if len(lone_words) > _MOST_FOLDS else ())
        taught = [each for each in heard if places[each.recording] != fold and unknown.isdisjoint(each.words)]
        tested = [each for each in heard if places[each.recording] == fold and (each.words or not unknown)]
        if (known := {word for each in taught for word in each.words}) and tested:
            trained = replace(network, trained=learn(taught + other[1::2]))
            tested = tested[:: len(tested) // _MOST_TESTED + 1] + other[2 * fold :: 2 * _MOST_FOLDS]
            yield _Fold(trained, [(_frames(trained, each), *_expected(each.words, known)) for each in tested])


def _expected(words: tuple[str, ...], known: set[str]) -> tuple[tuple[str, ...], float]:
    if not words:
        return (), _OTHER_WEIGHT
    return (words, 1) if known.issuperset(words) else ((), _UNKNOWN_WEIGHT)


def _frames(network: SpeechNetwork, heard: Hearing) -> ScoredFrames:
    """The phones' scores are not needed, since every word is a trained one."""
    phones = np.zeros((len(heard.hidden), network.other + 1), np.float32)
    phones[:, SILENCE] = heard.silence
    return ScoredFrames.of_steps(network.with_trained_states(phones, heard.hidden))


def _errors(decoder: PhoneDecoder, fold: _Fold) -> int:
    pairs = [(said, texts(decoder.free_words(Evidence(frames=frames)))) for frames, said, _ in fold.tests if said]
    return sum(score(" ".join(said), " ".join(given)).errors for said, given in pairs)


def _accepted(tests: list[list[Judged]], weights: Floats, right: bool) -> float:
    passed = (each for test in tests for each in test if chance(each.clues, weights) >= DEFAULT_THRESHOLD)
    return 100 * sum(each.right == right for each in passed) / max(len(tests), 1)
