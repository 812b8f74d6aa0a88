"""Endless new training utterances: aligned words spliced into strings, in varied noise and channels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmf.audio import Noise, Speech, add_noise
from mmf.hmm import ModelSet, transcript_network, viterbi
from mmf.neural_density import network_inputs
from mmf.observation import PADDING_FRAMES, listen, observe, observe_bands
from mmf.training.augmentation import change_speed, log_uniform, reverberate
from mmf.training.settings import Listening, NetworkSettings
from mmf.training.speech import Example
from mmf.units import Floats, Integers, Samples, amplitude

_LEVEL = -26
_EMPTY_SHARE, _OTHER_SPEECH_SHARE, _CLEAN_SHARE, _ROOM_SHARE = 0.06, 0.1, 0.1, 0.15
_SHORTEST_WORD_HOPS = 20
_SNRS_DB = (-4, 22)


class Aligned(NamedTuple):
    hops: Samples  # (hops, samples a hop), at the common level
    states: Integers  # one a hop
    words: list[tuple[str, int, int]]  # with the first hop, and the hop after the last


class Scene(NamedTuple):
    inputs: Floats
    classes: Integers  # one a frame
    words: tuple[str, ...]


def align(example: Example, model: ModelSet, listening: Listening) -> Aligned | None:
    samples, hop = example.speech.samples * amplitude(_LEVEL - example.speech.level), listening.features.hop
    observation = observe(samples, listening.features, listening.preprocessing)
    if observation is None:
        return None
    network = transcript_network(model.topology, example.words)
    path = viterbi(network, network.weights(model.transitions), model.densities.log_likelihoods(observation.features))
    if path is None:
        return None
    hops = samples[hop : len(samples) // hop * hop].reshape(-1, hop)  # a frame's centre lies in its second hop
    return Aligned(hops[observation.frames], path.states, path.words)


class SceneMaker:
    def __init__(
        self,
        examples: Sequence[Example],
        model: ModelSet,
        noises: Sequence[Noise],
        other_speech: Sequence[Example],
        listening: Listening,
        settings: NetworkSettings,
    ) -> None:
        self._noises, self._other_speech, self._listening, self._settings = noises, other_speech, listening, settings
        self._silence, self._other = model.topology.silence_states[1], model.topology.states
        speakers: dict[str | None, list[tuple[Aligned, int]]] = defaultdict(list)
        ids: dict[str | None, set[tuple[str, int]]] = defaultdict(set)
        for example in examples:
            if (aligned := align(example, model, listening)) and aligned.words:
                speakers[example.speaker] += [(aligned, position) for position in range(len(aligned.words))]
                ids[example.speaker] |= {(example.id, position) for position in range(len(aligned.words))}
        self._speakers = list(speakers.values())
        shares = np.sqrt(
            [len(ids[speaker]) for speaker in speakers]
        )  # a few talkative speakers must not outweigh the many
        self._shares = shares / shares.sum()

    def scene(self, frames: int, rng: np.random.Generator) -> Scene:
        features, perturb = self._listening.features, self._settings.perturb
        speed = log_uniform(rng, 0.86, 1.18) if perturb else 1  # it moves the formants too, as another voice would
        count = frames - 2 * PADDING_FRAMES
        hops, classes, words = self._speech(int(count * speed), rng)
        samples = np.concatenate(
            (np.zeros(features.hop, np.float32), hops.ravel(), np.zeros(4 * features.frame, np.float32))
        )
        samples = (change_speed(samples, speed) if perturb else samples)[: (count - 1) * features.hop + features.frame]
        if perturb and rng.random() < _ROOM_SHARE:
            samples = reverberate(samples, features.sample_rate, rng)
        bands = listen(self._in_noise(samples, bool(words), rng), features, self._listening.preprocessing)
        if perturb:
            bands = replace(bands, mel=bands.mel * _channel(features.filters, rng))
        observation = observe_bands(bands, features)
        if observation is None:
            return self.scene(frames, rng)
        heard = observation.frames[observation.padding : len(observation.frames) - observation.padding]
        positions = np.clip(((heard + 1.25) * speed - 1).astype(int), 0, len(classes) - 1)
        labels = np.full(frames, self._silence)
        labels[observation.padding :][: len(heard)] = classes[positions]
        # Whichever way it ends, its last frames are background, and repeats of them fill the batch's length.
        inputs, last = network_inputs(observation), len(observation.frames) - 1
        columns = np.concatenate((np.arange(last + 1), last - np.arange(frames - last - 1) % PADDING_FRAMES))
        return Scene(inputs[:, :, columns], labels, words)

    def _speech(self, length: int, rng: np.random.Generator) -> tuple[Samples, Integers, tuple[str, ...]]:
        """`length` hops: runs of one speaker's words with pauses among them, other speech, or nothing."""
        hop = self._listening.features.hop
        hops, classes = np.zeros((length, hop), np.float32), np.full(length, self._silence)
        draw = rng.random()
        if draw < _EMPTY_SHARE:
            return hops, classes, ()
        if self._other_speech and draw < _EMPTY_SHARE + _OTHER_SPEECH_SHARE:
            speech = self._other_speech[int(rng.integers(len(self._other_speech)))].speech
            first = int(rng.integers(max(len(speech.samples) - hops.size, 0) + 1))
            stretch = speech.samples[first : first + hops.size]
            hops.ravel()[: len(stretch)] = stretch * amplitude(_LEVEL - speech.level)
            classes[np.square(hops).mean(axis=1) > amplitude(_LEVEL - 20) ** 2] = self._other
            return hops, classes, ()
        tokens = self._speakers[rng.choice(len(self._speakers), p=self._shares)]
        words: list[str] = []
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
        return hops, classes, tuple(words)

    def _in_noise(self, samples: Samples, has_words: bool, rng: np.random.Generator) -> Samples:
        clean = has_words and rng.random() < _CLEAN_SHARE
        snr_db = rng.uniform(25, 55) if clean else rng.uniform(*_SNRS_DB)
        noise = self._noises[int(rng.integers(len(self._noises)))]
        return add_noise(Speech(samples, _LEVEL), noise, snr_db, rng).samples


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
