"""Endless new training utterances: aligned words spliced into strings, in varied noise and channels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmf.audio import Noise, Speech, add_noise
from mmf.database.neural_density import network_inputs
from mmf.features.mfcc import Bands
from mmf.features.settings import FeatureSettings
from mmf.hmm import ModelSet, Topology, transcript_network, viterbi
from mmf.observation import PADDING_FRAMES, enhanced_bands, observe, observe_bands
from mmf.training.augmentation import change_speed, log_uniform, reverberate
from mmf.training.settings import Listening, NetworkSettings
from mmf.training.speech import NOISY_SNR, Example
from mmf.units import Decibels, Floats, Integers, Samples, amplitude

SPEECH_LEVEL = -26
_EMPTY_SHARE, _EVENT_SHARE, _OTHER_SPEECH_SHARE = 0.04, 0.07, 0.12  # of all scenes
_INTERRUPTED_SHARE, _CLEAN_SHARE, _ROOM_SHARE = 0.06, 0.1, 0.15
_TRIMMED_SHARE, _TRIMMED_FRAMES = 0.35, 100  # of the scenes this short
_TRIMMED_CLEAN_SHARE = 0.6
_REVERSED_SHARE = 0.25  # of other speech, which then holds sounds that no recording has
_SHORTEST_WORD_HOPS = 20
_SNRS_DB = (-4, 22)


class Aligned(NamedTuple):
    hops: Samples  # (hops, samples a hop), at the common level
    states: Integers  # one a hop
    words: list[tuple[str, int, int]]  # with the first hop, and the hop after the last
    background: Samples  # the hops between its words, if the recording is noisy


class Scene(NamedTuple):
    inputs: Floats
    classes: Integers  # one a frame
    words: tuple[str, ...]


def align(example: Example, model: ModelSet, listening: Listening) -> Aligned | None:
    samples, hop = example.speech.samples * amplitude(SPEECH_LEVEL - example.speech.level), listening.features.hop
    observation = observe(samples, listening.features, listening.preprocessing)
    if observation is None:
        return None
    network = transcript_network(model.topology, example.words)
    path = viterbi(network, network.weights(model.transitions), model.densities.log_likelihoods(observation.features))
    if path is None:
        return None
    hops = samples[hop : len(samples) // hop * hop].reshape(-1, hop)  # a frame's centre lies in its second hop
    hops = hops[observation.frames]
    pauses = hops[path.states >= model.topology.silence_states.start]
    noisy = len(pauses) and np.quantile(np.square(pauses).mean(axis=1), 0.25) > amplitude(SPEECH_LEVEL - NOISY_SNR) ** 2
    return Aligned(hops, path.states, path.words, pauses if noisy else pauses[:0])


class SceneMaker:
    def __init__(
        self,
        examples: Sequence[Example],
        model: ModelSet,
        noises: Sequence[Noise],
        events: Sequence[Noise],
        other_speech: Sequence[Example],
        listening: Listening,
        settings: NetworkSettings,
    ) -> None:
        self._noises, self._other_speech, self._listening, self._settings = noises, other_speech, listening, settings
        self._events, self._topology = events, model.topology
        lengths = np.array([len(example.speech.samples) for example in other_speech])
        self._other_shares = lengths / max(lengths.sum(), 1)
        self._silence, self._other = model.topology.silence_states[1], model.topology.states
        speakers: dict[str | None, list[tuple[Aligned, int]]] = defaultdict(list)
        ids: dict[str | None, set[tuple[str, int]]] = defaultdict(set)
        for example in examples:
            if (aligned := align(example, model, listening)) and aligned.words:
                speakers[example.speaker] += [(aligned, position) for position in range(len(aligned.words))]
                ids[example.speaker] |= {(example.id, position) for position in range(len(aligned.words))}
        self._speakers = list(speakers.values())
        # A few talkative speakers must not outweigh the many.
        shares = np.sqrt([len(ids[speaker]) for speaker in speakers])
        self._shares = shares / shares.sum()

    def scene(self, frames: int, rng: np.random.Generator) -> Scene:
        trimmed = frames <= _TRIMMED_FRAMES and rng.random() < _TRIMMED_SHARE
        samples, classes, words, noises = self.sound(frames - 2 * PADDING_FRAMES, rng, trimmed=trimmed)
        snr_db = draw_snr(rng, _TRIMMED_CLEAN_SHARE if trimmed else _CLEAN_SHARE * samples.any())
        mixture = add_noise(Speech(samples, SPEECH_LEVEL), noises[int(rng.integers(len(noises)))], snr_db, rng)
        features, channels = self._listening.features, rng if self._settings.perturb else None
        bands = enhanced_bands(mixture.samples, features, self._listening.preprocessing)
        return observe_scene(bands, classes, words, frames, self._topology, features, channels) or self.scene(
            frames, rng
        )

    def sound(
        self, frames: int, rng: np.random.Generator, *, trimmed: bool = False
    ) -> tuple[Samples, Integers, tuple[str, ...], Sequence[Noise]]:
        """Clean samples, each frame's class, the words, and the noises to hear them in. `trimmed` ones are shorter."""
        features, perturb = self._listening.features, self._settings.perturb
        speed = log_uniform(rng, 0.86, 1.18) if perturb else 1  # it moves the formants too, as another voice would
        hops, classes, words, noises = self._content(int(frames * speed), rng)
        if trimmed and words:
            first, last = np.flatnonzero(classes < self._topology.silence_states.start)[[0, -1]]
            hops, classes = hops[first : last + 1], classes[first : last + 1]
            frames = min(max(int(len(hops) / speed), 1), frames)
        samples = np.pad(hops.ravel(), (features.hop, 4 * features.frame))
        samples = (change_speed(samples, speed) if perturb else samples)[: (frames - 1) * features.hop + features.frame]
        if perturb and rng.random() < _ROOM_SHARE:
            samples = reverberate(samples, features.sample_rate, rng)
        positions = np.clip(((np.arange(frames) + 1.25) * speed - 1).astype(int), 0, len(classes) - 1)
        return samples, classes[positions], words, noises

    def _content(
        self, length: int, rng: np.random.Generator
    ) -> tuple[Samples, Integers, tuple[str, ...], Sequence[Noise]]:
        """`length` hops of words, other speech, both or nothing, and the noises to hear them in."""
        hops = np.zeros((length, self._listening.features.hop), np.float32)
        classes, draw = np.full(length, self._silence), rng.random()
        if draw < _EMPTY_SHARE:
            return hops, classes, (), self._noises
        if self._events and draw < _EMPTY_SHARE + _EVENT_SHARE:
            return hops, classes, (), self._events
        if self._other_speech and draw > 1 - _OTHER_SPEECH_SHARE:
            self._add_other_speech(hops, classes, rng)
            return hops, classes, (), self._noises
        spoken = slice(None)
        if self._other_speech and rng.random() < _INTERRUPTED_SHARE:
            cut = int(rng.integers(length // 3, 2 * length // 3))
            spoken, other = (slice(cut), slice(cut, None))[:: rng.choice([1, -1])]
            self._add_other_speech(hops[other], classes[other], rng)
        return hops, classes, self._add_words(hops[spoken], classes[spoken], rng), self._noises

    def _add_other_speech(self, hops: Samples, classes: Integers, rng: np.random.Generator) -> None:
        speech = self._other_speech[int(rng.choice(len(self._other_speech), p=self._other_shares))].speech
        first = int(rng.integers(max(len(speech.samples) - hops.size, 0) + 1))
        stretch = speech.samples[first : first + hops.size][:: -1 if rng.random() < _REVERSED_SHARE else 1]
        hops.ravel()[: len(stretch)] = stretch * amplitude(SPEECH_LEVEL - speech.level)
        classes[np.square(hops).mean(axis=1) > amplitude(SPEECH_LEVEL - 20) ** 2] = self._other

    def _add_words(self, hops: Samples, classes: Integers, rng: np.random.Generator) -> tuple[str, ...]:
        """Runs of one speaker's words, with pauses among them."""
        length = len(hops)
        tokens = self._speakers[rng.choice(len(self._speakers), p=self._shares)]
        words: list[str] = []
        background = None
        filled = int(rng.integers(min(length // 4, 45) + 1)) if rng.random() < 0.85 else 0
        for _ in range(length // 20):
            if length - filled < _SHORTEST_WORD_HOPS:
                break
            aligned, position = tokens[rng.integers(len(tokens))]
            count = rng.geometric(0.5) if self._settings.splice else len(aligned.words)
            before, after = rng.integers(12, size=2) * (rng.random(2) < 0.6)
            first, last, run = _run(aligned, position, count, before, after, length - filled)
            if run:
                end = filled + last - first
                hops[filled:end] = aligned.hops[first:last] * amplitude(rng.normal(0, 2))
                classes[filled:end] = aligned.states[first:last]
                words += run
                filled = end + (int(rng.exponential(25)) if rng.random() < 0.3 else 0)
            if run and len(aligned.background):
                background = aligned.background
        if background is not None:  # or the network would learn that words begin where noise does
            gaps = ~hops.any(axis=1)
            hops[gaps] = np.resize(background, (gaps.sum(), hops.shape[1]))
        return tuple(words)


def draw_snr(rng: np.random.Generator, clean_share: float = _CLEAN_SHARE) -> Decibels:
    return rng.uniform(25, 55) if rng.random() < clean_share else rng.uniform(*_SNRS_DB)


def observe_scene(
    bands: Bands,
    classes: Integers,
    words: tuple[str, ...],
    frames: int,
    topology: Topology,
    features: FeatureSettings,
    channels: np.random.Generator | None,
) -> Scene | None:
    """`frames` of the network's input, through a channel drawn from `channels`. None for digital silence."""
    if channels:
        bands = replace(bands, mel=bands.mel * _channel(features.filters, channels))
    if (observation := observe_bands(bands, features)) is None:
        return None
    heard = observation.frames[observation.padding : len(observation.frames) - observation.padding]
    labels = np.full(frames, topology.silence_states[1])
    labels[observation.padding :][: len(heard)] = classes[heard]
    return Scene(network_inputs(observation, frames), labels, words)


def _run(aligned: Aligned, position: int, count: int, before: int, after: int, room: int) -> tuple[int, int, list[str]]:
    """Up to `count` words that fit in `room` hops, with some of the pause on each side."""
    spans = aligned.words
    first = max(spans[position][1] - before, spans[position - 1][2] if position else 0)
    run = [word for word, _, end in spans[position : position + count] if end - first <= room]
    following = position + len(run)
    limit = spans[following][1] if following < len(spans) else len(aligned.states)
    return first, min(spans[following - 1][2] + after, limit, first + room), run


def _channel(filters: int, rng: np.random.Generator) -> Floats:
    """Power gains: a tilt and ripples, and sometimes a narrower band."""
    place, orders = (np.arange(filters) + 0.5) / filters, np.arange(1, 7)
    level = rng.normal(0, 3.5 / orders) * rng.uniform(0.2, 1.4) @ np.cos(np.pi * np.outer(orders, place))
    level += rng.uniform(-15, 6) * np.exp(-place * 12) * (rng.random() < 0.5)
    level += rng.uniform(-15, 3) * np.exp((place - 1) * 15) * (rng.random() < 0.3)
    return (10 ** (level / 10)).astype(np.float32)
