"""Times every phone of the training speech, with Gaussian phone models trained on that speech from a flat start."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from mmf.audio import resample
from mmf.features.gaussians import GaussianMixtures
from mmf.features.mfcc import mfcc
from mmf.features.settings import FeatureSettings
from mmf.hmm import ModelSet, Topology, WordNetwork, viterbi
from mmf.hmm.baum_welch import accumulate, reestimate, split_gaussians
from mmf.hmm.network import NetworkBuilder
from mmf.hmm.phones import PHONES
from mmf.runtime.progress import track
from mmf.training.sounds import Sounds
from mmf.units import Floats

Pronounce: TypeAlias = Callable[
    [str], Sequence[Sequence[str]]
]  # gives nothing for a word that is not in the dictionary

_FEATURES = FeatureSettings(16_000, 400, 160, filters=30, low_hz=80, high_hz=7600, floor_db=-42, delta_window=2)
_TOPOLOGY = Topology(PHONES, (3,) * len(PHONES))
_GAUSSIANS = (1, 1, 1, 1, 1, 2, 2, 3, 4, 4, 6, 8, 8, 12, 12, 15)  # of a state, in each pass
_TRAINING_FRAMES, _SHORT_FRAMES = 1_300_000, 700  # a flat start finds its way in short utterances
_ANY_PHONES = (("AH",), ("S",), ("T",), ("N",), ("IY",), ("R",), ("AA",), ("K",), ("L",), ("EH",))


class TimedWord(NamedTuple):
    text: str
    phones: tuple[str, ...]  # none for a word that the dictionary lacks
    edges: tuple[int, ...]  # in frames of 10 ms: where each phone begins, then where the last ends


class Timing(NamedTuple):
    words: list[TimedWord]
    shortfall: float  # in nats a frame, of the transcript's states below the best ones: a wrong transcript's is high


def align_phones(
    speech: Sounds, transcripts: Sequence[Sequence[str]], speakers: Sequence[str], pronounce: Pronounce
) -> list[Timing]:
    """An utterance that cannot be aligned has no words."""
    features = _normalised_features(speech, speakers)
    networks = [_network(words, pronounce) for words in transcripts]
    order = [each for each in np.random.default_rng(0).permutation(len(speech)) if len(features[each]) < _SHORT_FRAMES]
    count = np.searchsorted(np.cumsum([len(features[each]) for each in order]), _TRAINING_FRAMES)
    model = _train([(networks[each][0], features[each]) for each in order[:count]])
    utterances = list(zip(networks, features, transcripts, strict=True))
    return [_timing(model, *network, frames, words) for network, frames, words in track(utterances, "Aligning phones")]


def _normalised_features(speech: Sounds, speakers: Sequence[str]) -> list[Floats]:
    """Less each speaker's mean cepstrum in speech, which hides the microphone."""
    rates = (speech.sample_rate, _FEATURES.sample_rate)
    features = [mfcc(resample(speech[index], *rates), _FEATURES) for index in track(range(len(speech)), "Features")]
    spoken = defaultdict(list)
    for speaker, frames in zip(speakers, features, strict=True):
        cepstra = frames[:, : _FEATURES.cepstra]
        spoken[speaker].append(cepstra[cepstra[:, 0] >= (cepstra[:, 0].min() + cepstra[:, 0].max()) / 2])
    means = {speaker: np.concatenate(parts).mean(axis=0) for speaker, parts in spoken.items()}
    for speaker, frames in zip(speakers, features, strict=True):
        frames[:, : _FEATURES.cepstra] -= means[speaker]
    return features


def _network(words: Sequence[str], pronounce: Pronounce) -> tuple[WordNetwork, list[int], list[bool]]:
    """With the first node of each word, and whether the dictionary has it."""
    builder, firsts, known = NetworkBuilder(_TOPOLOGY), [], []
    builder.bypass(builder.junction(), here := builder.junction())
    for word in words:
        builder.silence(here, here)
        firsts.append(builder.nodes)
        known.append(bool(variants := pronounce(word)))
        end = builder.junction()
        for phones in variants or _ANY_PHONES:
            builder.words(phones, here, end)
        if not variants:
            for phones in _ANY_PHONES:
                builder.words(phones, end, end)
        here = end
    builder.silence(here, here)
    builder.bypass(here, builder.junction())
    return builder.build(), firsts, known


def _train(utterances: list[tuple[WordNetwork, Floats]]) -> ModelSet:
    frames = np.concatenate([features for _, features in utterances])
    variance, quiet = frames.var(axis=0), frames[:, 0] < np.quantile(frames[:, 0], 0.3)
    speech, silence = (
        (np.ones(1, np.float32), part.mean(axis=0)[None], variance[None]) for part in (frames[~quiet], frames[quiet])
    )
    states = [silence if state in _TOPOLOGY.silence_states else speech for state in range(_TOPOLOGY.states)]
    transitions = np.tile([0.6, 0.4, 0], (_TOPOLOGY.states + 2, 1))
    transitions[_TOPOLOGY.silence_states] = 0.8, 0.2, 0
    model = ModelSet(_TOPOLOGY, GaussianMixtures.stack(states), transitions)
    for count in track(_GAUSSIANS, "Training phone models"):
        sizes = [count * (3 if state in _TOPOLOGY.silence_states else 1) for state in range(_TOPOLOGY.states)]
        model = replace(model, densities=split_gaussians(model.densities, sizes))
        model = reestimate(model, accumulate(model, utterances), 0.01 * variance, 10)
    return model


def _timing(
    model: ModelSet, network: WordNetwork, firsts: list[int], known: list[bool], features: Floats, words: Sequence[str]
) -> Timing:
    scores = model.densities.log_likelihoods(features)
    if (path := viterbi(network, network.weights(model.transitions), scores)) is None:
        return Timing([], np.inf)
    spans = defaultdict(list)
    for phone, first, end in path.words:
        spans[int(np.searchsorted(firsts, path.nodes[first], "right")) - 1].append((phone, first, end))
    timed = [
        TimedWord(
            words[index],
            tuple(phone for phone, _, _ in found if known[index]),
            (*(first for _, first, _ in found), found[-1][2]),
        )
        for index, found in spans.items()
    ]
    shortfalls = scores.max(axis=1) - scores[np.arange(len(scores)), path.states]
    return Timing(timed, float(shortfalls.sum() / np.count_nonzero(path.states < _TOPOLOGY.silence_states.start)))
