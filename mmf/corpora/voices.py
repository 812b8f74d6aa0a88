"""All the speech and sounds that the bundled speech network may train on, and nothing that it is tested on."""

from collections.abc import Iterator
from dataclasses import replace

from mmf.audio import AudioFile
from mmf.corpora import (
    an4,
    common_voice,
    esc50,
    fsdd,
    librispeech,
    moodist,
    music,
    speech_commands,
    speechocean,
    splits,
)
from mmf.corpora.location import corpus_folder
from mmf.formats.utterance import Utterance
from mmf.units import Hertz, Samples

CORPORA = (
    "an4", "fsdd", "mini-librispeech", "common-voice", "speechocean", "speech-commands", "left-right",
    "moodist", "esc50", "esc50-meta", "music",
)  # fmt: skip
AN4_TUNING_SPEAKERS = splits.AN4_DEVELOPMENT_SPEAKERS[::2]  # the rest of the development speakers are trained on


def training_speech() -> dict[str, list[Utterance]]:
    """By corpus. An utterance of an unknown speaker is its own speaker."""
    unheard = {*splits.AN4_TEST_SPEAKERS, *AN4_TUNING_SPEAKERS, *splits.LIBRISPEECH_TEST_SPEAKERS}
    copies = (corpus_folder("speech-commands"), corpus_folder("left-right"))
    commands = {each.id: each for folder in copies for each in speech_commands.utterances(folder, "train")}
    found = {
        "an4": an4.utterances(corpus_folder("an4")),
        "fsdd": fsdd.utterances(corpus_folder("fsdd")),
        "librispeech": librispeech.utterances(corpus_folder("mini-librispeech")),
        "common-voice": common_voice.utterances(corpus_folder("common-voice"), "train"),
        "speechocean": speechocean.utterances(corpus_folder("speechocean"), "train"),
        "speech-commands": list(commands.values()),
    }
    return {
        corpus: [
            replace(each, speaker=f"{corpus}/{each.speaker or each.id}") for each in said if each.speaker not in unheard
        ]
        for corpus, said in found.items()
    }


def training_scenes(sample_rate: Hertz) -> Iterator[Samples]:
    for name, path in moodist.scenes(corpus_folder("moodist")).items():
        if name not in splits.SET_B + splits.DEVELOPMENT_NOISES:
            yield moodist.read_half(path, "train", sample_rate)


def training_events(sample_rate: Hertz) -> Iterator[Samples]:
    folder = corpus_folder("esc50")
    return (
        esc50.read_clip(folder, name, sample_rate) for name in esc50.clips(folder, corpus_folder("esc50-meta"), "train")
    )


def training_music(sample_rate: Hertz) -> Iterator[Samples]:
    return (AudioFile(path).mono(sample_rate) for path in music.tracks(corpus_folder("music"), "train"))
