"""Audio from outside the open benchmark's one room: strangers' lone words, children's digits, talk, sounds, music."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from mmf.audio import AudioFile, Noise, Speech, add_noise, resample
from mmf.corpora import common_voice, esc50, moodist, music, speech_commands, speechocean, splits
from mmf.corpora.digits import Split
from mmf.corpora.location import corpus_folder
from mmf.formats.utterance import Utterance
from mmf.lexicon.words import split_words
from mmf.runtime.seeds import seeded
from mmf.units import Hertz, Samples

Channel: TypeAlias = Literal["none", "g712"]

SNRS_DB = (0, 5, 10, 15, 20)
TEN_COMMANDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
_WIDE_RATE, _TELEPHONE_RATE = 16_000, 8000


class Clip(NamedTuple):
    id: str
    speaker: str
    text: str
    samples: Samples
    sample_rate: Hertz


def strangers(split: Split, words: Collection[str] = speech_commands.DIGITS) -> list[Utterance]:
    return [each for each in speech_commands.utterances(corpus_folder("speech-commands"), split) if each.text in words]


def children(split: Split) -> list[Utterance]:
    sentences = speechocean.utterances(corpus_folder("speechocean"), split)
    return [each for each in sentences if set(split_words(each.text or "")) <= set(splits.DIGIT_WORDS)]


def talk(split: Split) -> list[Utterance]:
    """Sentences with no digit word."""
    sentences = common_voice.utterances(corpus_folder("common-voice"), split)
    return [each for each in sentences if set(split_words(each.text or "")).isdisjoint(splits.DIGIT_WORDS)]


def events(split: Split) -> list[Clip]:
    folder = corpus_folder("esc50")
    names = esc50.clips(folder, corpus_folder("esc50-meta"), split)
    return [Clip(name, name, "", esc50.read_clip(folder, name, _WIDE_RATE), _WIDE_RATE) for name in names]


def tunes(split: Split) -> list[Clip]:
    tracks = music.tracks(corpus_folder("music"), split)
    return [Clip(each.stem, each.stem, "", AudioFile(each).mono(_TELEPHONE_RATE), _TELEPHONE_RATE) for each in tracks]


def clips(
    utterances: Sequence[Utterance], split: Split, *, noisy: bool, channel: Channel = "none", seed: int = 0
) -> list[Clip]:
    """Wide-band, or through G.712 at 8 kHz. The noises and `SNRS_DB` take turns, so each pair has an equal share."""
    noises, heard = _noises(split, channel) if noisy else [], []
    rate = _WIDE_RATE if channel == "none" else _TELEPHONE_RATE
    for position, each in enumerate(utterances):
        speech = Speech.prepare(each.open().mono(_WIDE_RATE), _WIDE_RATE, channel, each.path)
        samples = speech.samples
        if noises:
            turn, noise = divmod(position + 7 * seed, len(noises))
            samples = add_noise(speech, noises[noise], SNRS_DB[turn % len(SNRS_DB)], seeded(seed, each.id)).samples
        heard.append(Clip(each.id, each.speaker or each.id, each.text or "", resample(samples, _WIDE_RATE, rate), rate))
    return heard


@lru_cache(maxsize=2)
def _noises(split: Split, channel: Channel) -> list[Noise]:
    scenes = moodist.scenes(corpus_folder("moodist"))
    names = splits.SET_B if split == "test" else splits.DEVELOPMENT_NOISES
    halves = (moodist.read_half(scenes[name], "test" if split == "test" else "train", _WIDE_RATE) for name in names)
    return [Noise.prepare(half, _WIDE_RATE, channel) for half in halves]
