"""What `mmf adapt` gives `best`: it is given the first half of each noise, and tested in the second.

    python benchmarks/adapters.py [--part development]

One database learns all the noises, so the front end must tell them apart. The speech is AN4's digit strings, wide-band,
at −5, 0 and 5 dB. Set A's noises and clean speech, which get no adapter, show whether anything is lost.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from harness import publish, timed

import mmf
from mmf.audio import Noise, Speech, add_noise, resample, write_wav
from mmf.corpora import moodist, sentences, splits, voices
from mmf.corpora.location import corpus_folder
from mmf.experiments.real_voices import material
from mmf.formats.tables import to_markdown
from mmf.jobs.train import adapt
from mmf.lexicon import split_words
from mmf.scoring.bootstrap import compare

RATE, SNRS_DB, WORDS = 16_000, (-5, 0, 5), 1000
ENGINE = "-44"  # ESC-50's class


def scene(name, halves=("train", "test")):
    return [moodist.read_half(moodist.scenes(corpus_folder("moodist"))[name], half, RATE) for half in halves]


def halved(recordings):
    """Of several clips, the test hears other ones than the training."""
    return np.array_split(np.concatenate([each / each.std() for each in recordings]), 2)


def new_noises(part):
    tunes = [np.array_split(resample(each.samples, each.sample_rate, RATE), 2) for each in material.tunes(part)]
    noises = {"music": list(map(np.concatenate, zip(*tunes, strict=True)))}
    if part == "development":
        noises["engine"] = halved(each.samples for each in material.events(part) if each.id.endswith(ENGINE))
        return noises | {name: halved(scene(name, ["train"])) for name in splits.DEVELOPMENT_NOISES[::2]}
    unseen = sentences.noises("unseen", RATE)
    noises |= {name: halved(unseen[name]) for name in ("chainsaw", "helicopter")}
    return noises | {name: scene(name) for name in splits.SET_B}


def strings(part):
    for each in sentences.utterances(part, "an4"):
        words = split_words(each.text)
        if set(words) <= set(splits.DIGIT_WORDS) and (part == "test" or each.speaker in voices.AN4_TUNING_SPEAKERS):
            yield each.speaker, words, Speech.prepare(np.pad(each.open().mono(RATE), RATE // 5), RATE, "none")


def judged(recognizers, said, noises):
    """The columns for speech in each of `noises`, or for clean speech if there are none."""
    draws = range(max(round(WORDS / (len(SNRS_DB) * len(noises or "1") * sum(len(each[1]) for each in said))), 1))
    cases = product([Noise.prepare(each, RATE, "none") for each in noises], SNRS_DB, draws) if noises else [[None] * 3]
    rng, speakers, references, heard = np.random.default_rng(0), {}, {}, [{} for _ in recognizers]
    for number, ((noise, snr_db, _), (speaker, words, speech)) in enumerate(product(cases, said)):
        samples = add_noise(speech, noise, snr_db, rng).samples if noise else speech.samples
        speakers[key := str(number)], references[key] = speaker, " ".join(words)
        for texts, recognizer in zip(heard, recognizers, strict=True):
            texts[key] = recognizer.recognize(samples, RATE, describe=False).text
    before, after = (mmf.score(references, texts) for texts in heard)
    low, high = compare(after, before, speakers).difference_interval
    return {"words": before.words, "before": before.wer, "after": after.wer, "change, 95%": f"{low:.1f} to {high:.1f}"}


def main(part):
    noises, said = new_noises(part), list(strings(part))
    with tempfile.TemporaryDirectory() as scratch:
        seconds = {}
        for name, (first, _) in noises.items():
            write_wav(path := Path(scratch, f"{name}.wav"), [first / np.abs(first).max()], RATE)
            database, seconds[name] = timed(adapt, path, Path(scratch, "db"))
    recognizers = mmf.Recognizer.load(), mmf.Recognizer(database)
    rows = [
        {"noise": name, **judged(recognizers, said, [second]), "CPU s to adapt": round(seconds[name])}
        for name, (_, second) in noises.items()
    ]
    known = [scene(name)[part == "test"] for name in splits.SET_A]
    rows += [{"noise": name, **judged(recognizers, said, each)} for name, each in (("Set A", known), ("none", []))]
    publish("adapters", to_markdown(rows), keep=part == "test")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=("test", "development"), default="test")
    main(parser.parse_args().part)
