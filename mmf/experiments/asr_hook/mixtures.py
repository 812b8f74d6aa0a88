"""The wide-band speech that the recognizers hear, clean and in noise."""

from collections import defaultdict
from functools import lru_cache
from itertools import zip_longest

from mmf.audio import Noise, add_noise
from mmf.corpora import sentences
from mmf.formats.utterance import Utterance
from mmf.runtime.seeds import seeded
from mmf.training.speech import prepare_speech
from mmf.units import Decibels, Hertz, Samples

SAMPLE_RATE: Hertz = 16_000


def choose_utterances(part: str, corpus: str, count: int | None, seed: int) -> list[Utterance]:
    """Random utterances, from each speaker in turn; a larger `count` only adds to them. None takes all.

    AN4's spelt names are left out, since recognizers write letters in too many ways to be scored.
    """
    by_speaker = defaultdict(list)
    for each in sorted(sentences.utterances(part, corpus), key=lambda each: seeded(seed, each.id).random()):
        if corpus != "an4" or all(len(word) > 1 for word in (each.text or "").split()):
            by_speaker[each.speaker].append(each)
    return [each for turn in zip_longest(*by_speaker.values()) for each in turn if each][:count]


def hear(utterance: Utterance, place: int, part: str, snr_db: Decibels | None, seed: int) -> tuple[str, Samples]:
    """The noise's name, and the utterance in it. The noises take turns by `place`, from another start at each SNR."""
    speech = prepare_speech(utterance.open().mono(SAMPLE_RATE), SAMPLE_RATE, seeded(seed, utterance.id), "none")
    if snr_db is None:
        return "none", speech.samples
    noises, rng = _noises(part), seeded(seed, utterance.id, f"{snr_db:g}")
    name = list(noises)[(place + seeded(seed, f"{snr_db:g}").integers(len(noises))) % len(noises)]
    return name, add_noise(speech, noises[name][rng.integers(len(noises[name]))], snr_db, rng).samples


@lru_cache(maxsize=1)
def _noises(part: str) -> dict[str, list[Noise]]:
    recordings = sentences.noises("unseen" if part == "test" else "development", SAMPLE_RATE)
    return {name: [Noise.prepare(clip, SAMPLE_RATE, name=name) for clip in clips] for name, clips in recordings.items()}
