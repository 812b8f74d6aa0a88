"""Words where there should be none, and whether confidence means what it says."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mmf.corpora import digits, esc10, esc50, moodist, splits
from mmf.corpora.location import corpus_folder
from mmf.experiments.digits.benchmarks import TestAudio
from mmf.experiments.digits.evaluation import noisy_copies
from mmf.experiments.multiple_model import MultipleModelRecipe
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.files.storage import write_file
from mmf.formats.tables import Row
from mmf.recognition.recognizer import Recognizer
from mmf.scoring import score
from mmf.units import Samples

CONFIDENT = 0.5
_CLIP = 3 * digits.SAMPLE_RATE
_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97, 1)
_FOUND = "found.json"


def report_rejection(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    database, split = recipe.best_database(), recipe.open_benchmark.split
    corpora = {name: corpus_folder(name) for name in ("an4", "librispeech", "moodist", "esc10")}
    stages = [Stage(stray_words, database=database, corpora=corpora, split=split)]
    stages += [
        Stage(confidences, database=database, audio=recipe.benchmark.test_audio(each)) for each in recipe.conditions()
    ]
    strays, *words = (json.loads((folder / _FOUND).read_bytes()) for folder in runner.run(stages))
    report.table("rejection", f"Audio with no digits; a confident word is above {CONFIDENT}", strays)
    confidence, right = np.concatenate([np.reshape(each, (-1, 2)) for each in words]).T
    bins = np.digitize(confidence, _EDGES[1:-1])
    rows = [
        {
            "confidence": f"{_EDGES[index]} to {_EDGES[index + 1]}",
            "words": int((bins == index).sum()),
            "mean confidence": float(confidence[bins == index].mean()),
            "share right": float(right[bins == index].mean()),
        }
        for index in np.unique(bins)
    ]
    report.table("calibration", "Confidence against correctness, from 20 to 0 dB", rows, decimals=3)
    error = np.abs(np.bincount(bins, confidence - right)).sum() / len(bins)
    report.text(f"The expected calibration error is {error:.3f}.")


def confidences(out: Path, database: Path, audio: TestAudio) -> None:
    recognizer, found = Recognizer.load(database), []
    for _, example, samples in noisy_copies(**audio):
        result = recognizer.recognize(samples, digits.SAMPLE_RATE)
        pairs = [pair for pair in score(" ".join(example.words), result.text).utterances[0].alignment() if pair[1]]
        found += [(word.confidence, said == heard) for word, (said, heard) in zip(result.words, pairs, strict=True)]
    write_file(out / _FOUND, json.dumps(found))


def stray_words(out: Path, database: Path, corpora: dict[str, Path], split: digits.Split) -> None:
    recognizer, rate, scenes = Recognizer.load(database), digits.SAMPLE_RATE, moodist.scenes(corpora["moodist"])
    if split == "test":
        recordings = [moodist.read_half(scenes[name], "test", rate) for name in splits.SET_A + splits.SET_B]
        events = {
            "ESC-10": [
                esc10.read_clip(path, rate) for paths in esc10.classes(corpora["esc10"]).values() for path in paths
            ]
        }
    else:
        recordings = [moodist.read_half(scenes[name], "train", rate) for name in splits.DEVELOPMENT_NOISES]
        folder = corpus_folder("esc50")
        names = esc50.clips(folder, corpus_folder("esc50-meta"), split)
        events = {"ESC-50": [esc50.read_clip(folder, name, rate) for name in names]}
    clips = [each[first : first + _CLIP] for each in recordings for first in range(0, len(each) - _CLIP, _CLIP)]
    sentences = digits.other_sentences(corpora["an4"], corpora["librispeech"], split, held_out=True)
    speech = {
        f"{name} sentences": [
            each.open().mono(rate) for each in sentences if Path(each.path).is_relative_to(corpora[name])
        ]
        for name in ("an4", "librispeech")
    }
    groups = {"scenes, in 3 s clips": clips, **events, **speech}
    write_file(out / _FOUND, json.dumps([_strays(recognizer, name, audio) for name, audio in groups.items() if audio]))


def _strays(recognizer: Recognizer, name: str, audio: Iterable[Samples]) -> Row:
    clips = [np.pad(samples, (0, max(digits.SAMPLE_RATE - len(samples), 0))) for samples in audio]
    results = [recognizer.recognize(samples, digits.SAMPLE_RATE) for samples in clips]
    words = [word for result in results for word in result.words]
    minutes = sum(map(len, clips)) / digits.SAMPLE_RATE / 60
    return {
        "audio": name,
        "clips": len(clips),
        "with no words, %": 100 * sum(not result.words for result in results) / len(clips),
        "words a minute": len(words) / minutes,
        "confident words a minute": sum((word.confidence or 0) > CONFIDENT for word in words) / minutes,
    }
