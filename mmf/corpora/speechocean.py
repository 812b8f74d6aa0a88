"""speechocean762: 5,000 English sentences from 250 speakers of Mandarin, half of them children, at 16 kHz."""

from pathlib import Path

from mmf.corpora.splits import Part
from mmf.formats.kaldi import read_table
from mmf.formats.utterance import Utterance

_DEVELOPMENT_STRIDE = 8  # every eighth speaker of the publisher's training half is held out


def utterances(folder: Path, part: Part) -> list[Utterance]:
    half = folder / ("test" if part == "test" else "train")
    paths, texts, speakers = (read_table(half / name) for name in ("wav.scp", "text", "utt2spk"))
    held_out = sorted(set(speakers.values()))[::_DEVELOPMENT_STRIDE]
    return [
        Utterance(key, str(folder / path), texts[key].lower(), speakers[key])
        for key, path in paths.items()
        if part == "test" or (speakers[key] in held_out) == (part == "development")
    ]
