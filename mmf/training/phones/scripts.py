"""Endless new clean speech with timed phones: stretches of sentences, words cut out of them, and digit strings."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mmf.hmm.phones import halves
from mmf.training.phones.alignment import TimedWord, Timing
from mmf.training.sounds import Sounds
from mmf.units import Floats, Integers, Samples, amplitude

_DOUBTFUL_SHARE = 0.03  # of each corpus: the utterances that fit their transcripts worst are left out
_SPLICED = 0.4  # of a sentence's runs, which are a few words long, or the sentences would be learnt by heart
_LONE_FRAMES = 28  # a shorter word is too slurred to stand alone
_FRAME_OFFSET = 0.75  # in hops, from a frame's start to the hop that it stands for
_FADE = 48  # samples


class Token(NamedTuple):
    """A spoken word, with the pauses beside it in frames."""

    utterance: int
    word: TimedWord
    halves: Integers
    before: int
    after: int
    joined: bool  # whether the next token follows it in the recording


class Script(NamedTuple):
    samples: Samples
    halves: Integers  # (phones, 2)
    spans: Floats  # (phones, 2): each one's start and end, in frames


class ScriptWriter:
    """`shares` weighs the kinds of script: a corpus's name for its sentences, "words" and "digits/" with a corpus."""

    def __init__(
        self,
        speech: Sounds,
        timings: Sequence[Timing],
        speakers: Sequence[str],
        digits: Collection[str],
        shares: Mapping[str, float],
    ) -> None:
        """Speakers are named `corpus/speaker`."""
        self._speech, self._hop, self._digits = speech, speech.sample_rate // 100, set(digits)
        self._tokens: list[Token] = []
        groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index in _credible(timings, speakers):
            corpus = speakers[index].partition("/")[0]
            for token in _tokens(index, timings[index].words, int(speech.lengths[index]) // self._hop - 1):
                edges, kinds = token.word.edges, [corpus]
                if edges[-1] - edges[0] >= _LONE_FRAMES and len(timings[index].words) > 1:
                    kinds += ["words"] * (3 if token.after > 5 else 1)  # before a pause, a word sounds as if alone
                if token.word.text in digits and edges[-1] - edges[0] >= _LONE_FRAMES // 2:
                    kinds.append(f"digits/{corpus}")
                for kind in kinds:
                    groups[kind][speakers[index]].append(len(self._tokens))
                self._tokens.append(token)
        self._kinds = [kind for kind in shares if kind in groups]
        self._groups = {kind: list(groups[kind].values()) for kind in self._kinds}
        self._shares = np.cumsum([shares[kind] for kind in self._kinds])
        # A few talkative speakers must not outweigh the many.
        self._weights = {kind: np.cumsum([len(each) ** 0.7 for each in self._groups[kind]]) for kind in self._kinds}

    def __call__(self, frames: int, rng: Generator) -> Script:
        samples, placed = np.zeros((frames + 3) * self._hop, np.float32), []
        kind = self._kinds[_draw(self._shares, rng)]
        group = self._groups[kind][_draw(self._weights[kind], rng)]
        filled, misses = int(rng.integers(min(frames // 3, 60) + 1)) if rng.random() < 0.8 else 0, 0
        while misses < 3 and frames - filled > 15:
            first = group[rng.integers(len(group))]
            run = self._run(first, kind, frames - filled, rng)
            if not run:
                misses += 1
                continue
            before, after = rng.integers(40, size=2) * (rng.random(2) < 0.75)
            start, end = run[0].word.edges[0], run[-1].word.edges[-1]
            start -= min(run[0].before, before, frames - filled - (end - start)) if filled else 0
            end = min(end + min(run[-1].after, after), start + frames - filled)
            self._copy(run[0].utterance, start, end, samples, filled, rng)
            placed += [(token, filled - start) for token in run]
            filled += end - start + (int(rng.exponential(22)) if rng.random() < 0.6 else 0)
            if len(group) < 12 or rng.random() < 0.15:
                group = self._groups[kind][_draw(self._weights[kind], rng)]
        if not placed:
            return self(frames, rng)
        edges = [np.array(token.word.edges) + shift for token, shift in placed]
        spans = np.concatenate([np.stack((each[:-1], each[1:]), axis=1) for each in edges])
        return Script(samples, np.concatenate([token.halves for token, _ in placed]), spans)

    def _run(self, first: int, kind: str, room: int, rng: Generator) -> list[Token]:
        """As many tokens from `first` on as suit the kind and fit in `room` frames."""
        tokens, only_digits = self._tokens, kind.startswith("digits/")
        most = rng.geometric(0.8) if kind == "words" else rng.geometric(0.3) if only_digits else room
        if most == room and rng.random() < _SPLICED:
            most = rng.geometric(0.35)
        if most == room and rng.random() < 0.4:  # begin where the speaker did
            while first and tokens[first - 1].joined and tokens[first].before < 10:
                first -= 1
        run: list[Token] = []
        for token in tokens[first : first + most]:
            if token.word.edges[-1] - tokens[first].word.edges[0] > room:
                break
            if only_digits and token.word.text not in self._digits:
                break
            run.append(token)
            if not token.joined:
                break
        return run

    def _copy(self, utterance: int, start: int, end: int, samples: Samples, place: int, rng: Generator) -> None:
        first, last, target = (round((frame + _FRAME_OFFSET) * self._hop) for frame in (start, end, place))
        piece = self._speech.part(utterance, first, last) * np.float32(amplitude(rng.normal(0, 2)))
        ramp = np.linspace(0, 1, _FADE, dtype=np.float32)
        piece[:_FADE] *= ramp
        piece[-_FADE:] *= ramp[::-1]
        samples[target : target + len(piece)] = piece


def _draw(cumulative: Floats, rng: Generator) -> int:
    return int(np.searchsorted(cumulative, rng.random() * cumulative[-1]))


def _credible(timings: Sequence[Timing], speakers: Sequence[str]) -> list[int]:
    kept = []
    for _, group in groupby(range(len(timings)), lambda index: speakers[index].partition("/")[0]):
        ranked = sorted(group, key=lambda index: timings[index].shortfall)
        kept += sorted(ranked[: round(len(ranked) * (1 - _DOUBTFUL_SHARE))])
    return kept


def _tokens(utterance: int, words: Sequence[TimedWord], frames: int) -> list[Token]:
    ends, starts = [0, *(word.edges[-1] for word in words)], [*(word.edges[0] for word in words), frames]
    return [
        Token(
            utterance,
            word,
            halves(word.phones),
            starts[index] - ends[index],
            max(starts[index + 1] - ends[index + 1], 0),
            index + 1 < len(words) and bool(words[index + 1].phones),
        )
        for index, word in enumerate(words)
        if word.phones
    ]
