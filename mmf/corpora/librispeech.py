"""LibriSpeech: sentences read from audiobooks, at 16 kHz. The open corpora hold 169 of its quietest."""

from pathlib import Path

from mmf.formats.kaldi import read_table
from mmf.formats.utterance import Utterance


def utterances(folder: Path) -> list[Utterance]:
    return [
        Utterance(key, str(path), text.lower(), key.split("-")[0])
        for transcripts in sorted(folder.rglob("*.trans.txt"))
        for key, text in read_table(transcripts).items()
        if (path := transcripts.with_name(f"{key}.flac")).exists()
    ]
