"""Words that the speech network never heard: typed English ones, and Arabic ones from a few examples."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from mmf.audio import write_wav
from mmf.corpora import arabic, common_voice, moodist, splits, voices
from mmf.corpora.digits import Split
from mmf.corpora.location import corpus_folder
from mmf.experiments.real_voices.material import clips, talk
from mmf.experiments.stages import Runner
from mmf.features.views import WIDE_RATE
from mmf.files.staging import scratch_folder
from mmf.formats.tables import Row
from mmf.formats.utterance import Utterance
from mmf.jobs.batch import Batch
from mmf.jobs.train import TrainSettings, train
from mmf.lexicon import split_words
from mmf.recognition.grammars import Grammar
from mmf.recognition.recognizer import Recognizer

_UNHEARD_WORDS = 50
_TEACHERS, _TAKES, _OTHER_EVERY = 5, 3, 4


def unheard_words(recognizer: Recognizer, split: Split) -> list[Row]:
    """Each is found in a held-out sentence, under a grammar of that sentence with any of the words in its place."""
    spoken = (each for corpus in voices.training_speech().values() for each in corpus)
    trained, found = {word for each in spoken for word in split_words(each.text or "")}, defaultdict(list)
    for each in common_voice.utterances(corpus_folder("common-voice"), split):
        for word in set(split_words(each.text or "")) - trained:
            found[word].append(each)
    words = sorted(found, key=lambda word: (found[word][0].id, word))[:_UNHEARD_WORDS]
    rows: list[Row] = []
    for noisy in (False, True):
        wrong = []
        for word, clip in zip(words, clips([found[word][0] for word in words], split, noisy=noisy), strict=True):
            said = split_words(clip.text)
            phrases = [" ".join(other if each == word else each for each in said) for other in words]
            result = recognizer.recognize(clip.samples, clip.sample_rate, grammar=Grammar(phrases=phrases, threshold=0))
            wrong.append(result.text != " ".join(said))
        rows.append({"noise": "0 to 20 dB" if noisy else "none", "words": len(words), "errors": sum(wrong)})
    return rows


def few_examples(split: Split, runner: Runner) -> list[Row]:
    """Trained as `mmf train` does, on one take by each of five speakers, with Set A's noises."""
    folder = corpus_folder("arabic")
    examples = arabic.utterances(folder, "train", 1)
    words, speakers = (sorted({getattr(each, name) for each in examples}) for name in ("text", "speaker"))
    others = set(words[_OTHER_EVERY - 1 :: _OTHER_EVERY])
    with scratch_folder(runner.root) as scratch:
        taught = [each for each in examples if each.text not in others and each.speaker in speakers[:_TEACHERS]]
        seconds = _train(taught, scratch, runner)
        recognizer = Recognizer.load(scratch / "database")
    rows: list[Row] = []
    for noisy in (False, True):
        wrong, accepted, grammar = [], [], Grammar(length=1)
        for clip in clips(arabic.utterances(folder, split, _TAKES), split, noisy=noisy):
            given = recognizer.recognize(clip.samples, clip.sample_rate, grammar=grammar, describe=False).text
            if clip.text in others:
                accepted.append(bool(given))
            else:
                wrong.append(given != " ".join(split_words(clip.text)))
        noise = "in noise" if noisy else "clean"
        rows.append({"measure": f"wrong or rejected, {noise}, %", "value": 100 * np.mean(wrong)})
        rows.append({"measure": f"other words accepted, {noise}, %", "value": 100 * np.mean(accepted)})
    sentences = clips(talk(split), split, noisy=False)
    strays = sum(len(recognizer.recognize(each.samples, each.sample_rate, describe=False).words) for each in sentences)
    minutes = sum(len(each.samples) / each.sample_rate for each in sentences) / 60
    rows.append({"measure": "words a minute in talk", "value": strays / minutes})
    return [*rows, {"measure": "seconds to train", "value": seconds}]


def _train(examples: list[Utterance], folder: Path, runner: Runner) -> float:
    scenes = moodist.scenes(corpus_folder("moodist"))
    (noises := folder / "noises").mkdir()
    for name in splits.SET_A:
        write_wav(noises / f"{name}.wav", [moodist.read_half(scenes[name], "train", WIDE_RATE)], WIDE_RATE)
    start = time.monotonic()
    train(Batch(folder, read=lambda *_: examples), TrainSettings(noises), folder / "database", runner.workers)
    return time.monotonic() - start
