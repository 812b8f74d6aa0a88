"""Gives a trained network its calibration, and the other speech that a user's words will learn to reject."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from mmf.database import Database
from mmf.database.speech_network import Calibration, NetworkStream, SpeechNetwork
from mmf.experiments.speech_network.trials import Exercise, cut_words, match_trials, word_trials
from mmf.features.views import WIDE_RATE, band_meter
from mmf.frontend import DETECTOR, FrontEnd
from mmf.lexicon import Lexicon
from mmf.recognition.densities import ScoredFrames
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.runtime.progress import track
from mmf.training.calibration import Attempt, fit_weights, judge_matches, judge_words
from mmf.training.material import Material
from mmf.training.scenes import NoiseSource, SceneSettings, Simulator
from mmf.units import Floats

_INSERTION_PENALTY, _OTHER_COST = 0.3, 0.15
_WORD_WEIGHTS = {
    "lone digits": 1, "cut digits": 1, "children": 1, "strings": 1, "other words": 0.1, "talk": 0.3, "sounds": 6,
    "after quiet": 0.7,
}  # fmt: skip
_MATCH_WEIGHTS = {
    "commands": 1, "other commands": 0.8, "words": 0.7, "other words": 0.35, "sounds": 2, "sentences": 2,
    "other sentences": 1, "talk": 1, "strings": 1, "other lengths": 2, "scraps": 4,
    "longer words": 3, "phrases": 1.5, "other phrases": 0.5, "whole": 1, "more": 1, "fewer": 1,
    "long sentences": 4, "slots": 4, "other slots": 0.5, "parts": 0.3,
}  # fmt: skip
_MISHEARD_SENTENCE = 0.15  # one wrong word seldom changes a long command's meaning, and rejecting it loses all
_WORD_FIRMNESS, _MATCH_FIRMNESS = 2, 1
_REMEMBERED_SCENES, _REMEMBERED_FRAMES, _SILENT_EVERY = 180, 300, 6


def finished(network: SpeechNetwork, database: Database, material: Path) -> SpeechNetwork:
    """`database` has the digits."""
    blank = replace(network.calibration, insertion_penalty=_INSERTION_PENALTY, other_cost=_OTHER_COST)
    network = replace(network, remembered=network.remember(other_speech(Material.load(material))))

    def decoder_of(calibration: Calibration) -> PhoneDecoder:
        judging = replace(network, calibration=calibration)
        return PhoneDecoder(replace(database, network=judging), FrontEnd(database, snr_estimator=DETECTOR), judging)

    lone = cut_words(decoder := decoder_of(blank))
    words = judge_words(decoder, attempts(decoder, word_trials(lone), _WORD_WEIGHTS))
    of_words = replace(blank, word_weights=fit_weights(words, blank.word_weights, _WORD_FIRMNESS))
    decoder = decoder_of(of_words)  # a match's clues include its rivals' confidence
    matches = judge_matches(decoder, attempts(decoder, match_trials(lone), _MATCH_WEIGHTS))
    calibration = replace(of_words, match_weights=fit_weights(matches, blank.match_weights, _MATCH_FIRMNESS))
    return replace(network, calibration=calibration, trained_calibration=calibration)


def attempts(decoder: PhoneDecoder, trials: Iterable[Exercise], weights: dict[str, float]) -> Iterator[Attempt]:
    last, spell = None, lru_cache(1)(lambda graph: decoder.spell(graph, Lexicon()))
    for kind, clip, said, graph, slot_words in track(trials, "Calibrating"):
        if clip is not last:
            steps = NetworkStream(decoder.network, clip.sample_rate).push(clip.samples, last=True)
            last, frames = clip, ScoredFrames.of_steps(steps.scores)
        misheard = _MISHEARD_SENTENCE if kind == "sentences" else 1
        yield Attempt(frames, said, spell(graph) if graph else decoder.loop, weights[kind], misheard, slot_words)


def other_speech(material: Material) -> Floats:
    """(scenes, frames, bands) powers. The recorded places are left out, since they may not be passed on."""
    rng, length = np.random.default_rng(0), (_REMEMBERED_FRAMES + 3) * WIDE_RATE // 100
    noises = (material.events, material.crowds, material.machines, material.music)
    sources = [NoiseSource(*each) for each in zip(noises, (0.45, 0.2, 0.2, 0.15), strict=True)]
    simulator = Simulator(sources, material.events, SceneSettings(snrs_db=(3, 22), clean=0.4, loud_sound=0))
    sentences = rng.choice(np.flatnonzero(material.speech.lengths > length), _REMEMBERED_SCENES)
    voices = (
        material.speech.excerpt(each, length, rng) * bool(turn % _SILENT_EVERY) for turn, each in enumerate(sentences)
    )
    return np.stack([band_meter(WIDE_RATE)(simulator(each, rng).mixture)[:_REMEMBERED_FRAMES] for each in voices])
