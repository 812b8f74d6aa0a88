"""The speech and noise on which SNR estimation and enhancement are trained, tuned and tested.

Tune by training on "train" and scoring on "development". A final model may train on both. "test" is for reporting.
"""

from collections.abc import Iterable
from pathlib import Path

from mmf.corpora import an4, esc10, librispeech, moodist, splits
from mmf.corpora.location import corpus_folder
from mmf.errors import check_choice
from mmf.formats.utterance import Utterance
from mmf.units import Hertz, Samples

PARTS = ("train", "development", "test")
NOISE_GROUPS = ("train", "development", "known", "unseen", "impulsive")
SPEECH_CORPORA = ("librispeech", "an4")

_LIBRISPEECH_DEVELOPMENT_STRIDE = 4  # the benchmark names none, so every fourth training speaker is held out


def folders() -> list[Path]:
    return [corpus_folder(name) for name in (*SPEECH_CORPORA, "moodist", "esc10")]


def utterances(part: str, corpus: str) -> list[Utterance]:
    """One part of one of `SPEECH_CORPORA`, split by speaker."""
    check_choice("part", part, PARTS)
    check_choice("speech corpus", corpus, SPEECH_CORPORA)
    test: Iterable[str]
    development: Iterable[str]
    if corpus == "an4":
        found = an4.utterances(corpus_folder(corpus))
        test, development = splits.AN4_TEST_SPEAKERS, splits.AN4_DEVELOPMENT_SPEAKERS
    else:
        found = librispeech.utterances(corpus_folder(corpus))
        test = splits.LIBRISPEECH_TEST_SPEAKERS
        development = sorted({str(each.speaker) for each in found} - set(test))[1::_LIBRISPEECH_DEVELOPMENT_STRIDE]
    part_of = dict.fromkeys(development, "development") | dict.fromkeys(test, "test")
    return [each for each in found if part_of.get(str(each.speaker), "train") == part]


def speech(part: str, corpus: str, sample_rate: Hertz) -> list[Samples]:
    """The audio of `utterances`, in the same order."""
    return [each.open().mono(sample_rate) for each in utterances(part, corpus)]


def noises(group: str, sample_rate: Hertz) -> dict[str, list[Samples]]:
    """The recordings of each noise type in one of `NOISE_GROUPS`.

    "train" and "development" are first halves of Moodist scenes. "known" (their second halves), "unseen" (second
    halves of Set B, and five ESC-10 classes) and "impulsive" (two more) are for reporting only.
    """
    check_choice("noise group", group, NOISE_GROUPS)
    if group == "impulsive":
        return _esc10(splits.ESC10_IMPULSIVE, sample_rate)
    scenes = moodist.scenes(corpus_folder("moodist"))
    if group == "unseen":
        set_b = {name: [moodist.read_half(scenes[name], "test", sample_rate)] for name in splits.SET_B}
        return set_b | _esc10(splits.ESC10_UNSEEN, sample_rate)
    if group == "known":
        names: Iterable[str] = [name for name in scenes if name not in splits.SET_B]
        return {name: [moodist.read_half(scenes[name], "test", sample_rate)] for name in names}
    held_out = (*splits.SET_B, *splits.DEVELOPMENT_NOISES)
    names = splits.DEVELOPMENT_NOISES if group == "development" else [name for name in scenes if name not in held_out]
    return {name: [moodist.read_half(scenes[name], "train", sample_rate)] for name in names}


def _esc10(names: Iterable[str], sample_rate: Hertz) -> dict[str, list[Samples]]:
    classes = esc10.classes(corpus_folder("esc10"))
    return {name: [esc10.read_clip(path, sample_rate) for path in classes[name]] for name in names}
