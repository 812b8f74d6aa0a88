"""The noisy speech that enhancement and foreign recognizers are scored on, and the noises of all such tests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from typing import NamedTuple

import numpy as np

from mmf.audio import Mixture, Noise, add_noise
from mmf.corpora import digits, moodist, sentences
from mmf.corpora.location import corpus_folder
from mmf.errors import check_choice
from mmf.formats.utterance import Utterance
from mmf.runtime.seeds import seeded
from mmf.training.speech import prepare_speech
from mmf.units import Decibels, Hertz, Samples, Seconds

SENTENCE_RATE: Hertz = 16_000
WHITE = "white"
_WHITE_SECONDS = 60

noises_of = lru_cache(maxsize=4)(sentences.noises)


@lru_cache(maxsize=16)
def prepared_noise(group: str, name: str, sample_rate: Hertz, channel: str = "none") -> list[Noise]:
    """The recordings of one noise type in one of `sentences.NOISE_GROUPS`."""
    check_choice("noise", name, noises_of(group, sample_rate))
    return [Noise.prepare(each, sample_rate, channel, name) for each in noises_of(group, sample_rate)[name]]


def choose_utterances(part: str, corpus: str, count: int | None, seed: int) -> list[Utterance]:
    """Random utterances, from each speaker in turn; a larger `count` only adds to them. None takes all.

    AN4's spelt names are left out, since recognizers write letters in too many ways to be scored.
    """
    by_speaker = defaultdict(list)
    for each in sorted(sentences.utterances(part, corpus), key=lambda each: seeded(seed, each.id).random()):
        if corpus != "an4" or all(len(word) > 1 for word in (each.text or "").split()):
            by_speaker[each.speaker].append(each)
    return [each for turn in zip_longest(*by_speaker.values()) for each in turn if each][:count]


class Passage(NamedTuple):
    """One speaker's utterances, joined."""

    id: str
    speaker: str | None
    text: str
    samples: Samples


def passages(utterances: Sequence[Utterance], window: Seconds, spoken_share: float = 1) -> Iterator[Passage]:
    """Each holds as many as fit in `window`, or one. Pauses before and after them take the rest of `spoken_share`."""
    for speaker, said in groupby(sorted(utterances, key=lambda each: each.speaker or ""), lambda each: each.speaker):
        groups, room = list[list[tuple[Utterance, Samples]]](), 0.0
        for each in said:
            samples = each.open().mono(SENTENCE_RATE)
            if (needed := len(samples) / spoken_share) > room:
                groups.append([])
                room = window * SENTENCE_RATE
            groups[-1].append((each, np.pad(samples - samples.mean(), round((needed - len(samples)) / 2))))
            room -= needed
        for group in groups:
            text = " ".join(each.text or "" for each, _ in group)
            yield Passage(group[0][0].id, speaker, text, np.concatenate([samples for _, samples in group]))


def noisy_passage(passage: Passage, place: int, part: str, snr_db: Decibels | None, seed: int) -> tuple[str, Samples]:
    """The noise's name, and the passage in it. The noises take turns by `place`, from another start at each SNR."""
    speech = prepare_speech(passage.samples, SENTENCE_RATE, seeded(seed, passage.id), "none")
    if snr_db is None:
        return "none", speech.samples
    group, rng = "unseen" if part == "test" else "development", seeded(seed, passage.id, f"{snr_db:g}")
    names = list(noises_of(group, SENTENCE_RATE))
    name = names[(place + seeded(seed, f"{snr_db:g}").integers(len(names))) % len(names)]
    noises = prepared_noise(group, name, SENTENCE_RATE)
    return name, add_noise(speech, noises[rng.integers(len(noises))], snr_db, rng).samples


def noisy_digits(
    split: digits.Split, noise: str, snrs: tuple[Decibels, ...], seed: int
) -> dict[Decibels, list[Mixture]]:
    """Every digit string of the split at each SNR, through G.712. `noise` is a Moodist scene or `WHITE`."""
    recordings = moodist.scenes(corpus_folder("moodist"))
    check_choice("noise", noise, [*recordings, WHITE])
    if noise == WHITE:
        samples = np.random.default_rng(seed).standard_normal(_WHITE_SECONDS * digits.SAMPLE_RATE, np.float32)
    else:
        samples = moodist.read_half(recordings[noise], "test" if split == "test" else "train", digits.SAMPLE_RATE)
    background = Noise.prepare(samples, digits.SAMPLE_RATE, "g712", noise)
    examples = digits.test_examples(corpus_folder("an4"), split, "g712", seed)
    return {
        snr: [add_noise(each.speech, background, snr, seeded(seed, f"{each.id} {noise} {snr:g}")) for each in examples]
        for snr in snrs
    }
