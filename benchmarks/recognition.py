"""Recognition, training and scoring beside their peers, in one run, on the open benchmark's material.

    python benchmarks/recognition.py [PART...] --kaldi-digits SCRIPT [--work DIR]

SCRIPT is a Kaldi recipe for whole-word digit models: `SCRIPT train|decode DATA_DIR MODEL_DIR`, with BEAM in
the environment and Kaldi's programs on PATH. Each part writes its table into benchmarks/results/.
"""

import itertools
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import jiwer
import numpy as np
import soundfile
from harness import HERE, MMF, WORK, parts_parser, publish, run, timed

import mmf
from mmf.audio import add_noise, resample, write_wav
from mmf.corpora import an4, moodist, splits
from mmf.corpora.location import corpus_folder
from mmf.experiments.digits.data_stages import load_examples, load_noise
from mmf.experiments.digits.evaluation import noisy_copies
from mmf.experiments.digits.plan import DigitRecipe
from mmf.experiments.stages import Runner, Stage
from mmf.files.storage import write_file
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import write_directory
from mmf.formats.tables import Row, to_markdown
from mmf.formats.utterance import Utterance
from mmf.runtime.parallel import Workers
from mmf.training.builder import join_noise

RATE = 8000
RECIPE = DigitRecipe()
RUNNER = Runner((HERE.parent / "exp/stages").absolute(), Workers())
TRAINING_SECONDS = 5570
TRAIN_ONE_SET = """
import sys, mmf
from pathlib import Path
from mmf.audio import Speech
from mmf.formats.inputs import read_input
from mmf.training.model_sets import TrainingSet, train_from_flat_start
from mmf.training.settings import Listening, Schedule
from mmf.runtime.seeds import seeded
from mmf.training.speech import Example, hear
from mmf.training.vocabulary import choose_topology

utterances = read_input(Path(sys.argv[1]))
examples = [Example(each.id, tuple(each.text.split()), Speech(each.open().mono(), 0)) for each in utterances]
listening, bundled = Listening(), mmf.Database.load()
data = TrainingSet(choose_topology(examples, 16, listening.features), hear(examples, None, 0, listening, seeded(0)))
mmf.Database(listening.features, bundled.classifier, train_from_flat_start(data, Schedule())).save(sys.argv[2])
"""


def data_directory(folder: Path, recordings: Iterable[tuple[str, np.ndarray]]) -> Path:
    if not (folder / "wav.scp").exists():
        listed = []
        for index, (text, samples) in enumerate(recordings):
            listed.append(Utterance(f"u{index:05}", str(folder / f"u{index:05}.wav"), text))
            write_wav(Path(listed[-1].path), [samples], RATE)
        write_directory(folder, listed)
    return folder


def test_data(work: Path) -> Path:
    """One draw of every averaged condition: about 10,000 s."""

    def recordings() -> Iterable[tuple[str, np.ndarray]]:
        for condition in RECIPE.conditions():
            audio = RECIPE.benchmark.test_audio(condition) | {"draws": 1}
            audio |= {name: RUNNER.run([stage])[0] for name, stage in audio.items() if isinstance(stage, Stage)}
            yield from ((" ".join(example.words), samples) for _, example, samples in noisy_copies(**audio))

    return data_directory(work / "test", recordings())


def training_data(work: Path) -> Path:
    """Multi-style: clean and Set A at 20 to 5 dB, in equal shares."""

    def recordings() -> Iterable[tuple[str, np.ndarray]]:
        examples, rng = load_examples(RUNNER.run(RECIPE.benchmark.training_speech())), np.random.default_rng(0)
        folders = RUNNER.run(RECIPE.benchmark.training_noise(name) for name in splits.SET_A)
        noises = itertools.cycle([join_noise([load_noise(folder)], RATE) for folder in folders])
        order, seconds = itertools.cycle(rng.permutation(len(examples))), 0.0
        for index, noise, snr_db in zip(order, noises, itertools.cycle((None, 20, 15, 10, 5)), strict=False):
            speech = examples[index].speech
            yield (
                " ".join(examples[index].words),
                add_noise(speech, noise, snr_db, rng).samples if snr_db else speech.samples,
            )
            if (seconds := seconds + len(speech.samples) / RATE) > TRAINING_SECONDS:
                return

    return data_directory(work / "train", recordings())


def wer(data: Path, output: str) -> float:
    hypotheses = dict((line + " ").split(" ", 1) for line in output.splitlines())
    return mmf.score({each.id: each.text for each in read_input(data)}, hypotheses).wer


def training(work: Path, kaldi: Path) -> list[Row]:
    data, test = training_data(work), test_data(work)
    ours = run(sys.executable, "-c", TRAIN_ONE_SET, data, work / "one-set")
    theirs = run(kaldi, "train", data, work / "kaldi")
    outputs = (
        run(*MMF, "recognize", test, "--db", work / "one-set", "--method", "mtr", "--jobs", 1).output,
        run(kaldi, "decode", test, work / "kaldi").output,
    )
    return [
        {
            "trainer": name,
            "CPU s": each.cpu_seconds,
            "× Kaldi": theirs.cpu_seconds / each.cpu_seconds,
            "WER": wer(test, output),
        }
        for name, each, output in zip(("mmf", "Kaldi"), (ours, theirs), outputs, strict=True)
    ]


def kaldi_model(work: Path, kaldi: Path) -> Path:
    if not (work / "kaldi/HCLG.fst").exists():
        run(kaldi, "train", training_data(work), work / "kaldi")
    return work / "kaldi"


def decoding(work: Path, kaldi: Path) -> list[Row]:
    test = test_data(work)
    seconds = sum(soundfile.info(each.path).duration for each in read_input(test))
    run(*MMF, "demo")  # compiles
    runs = {"Kaldi, BEAM=6": run(kaldi, "decode", test, kaldi_model(work, kaldi), BEAM="6")}
    for method in ("mtr", "paper", "best"):
        runs[method] = run(*MMF, "recognize", test, "--method", method, "--jobs", 1)
    return [
        {
            "system": name,
            "audio s": round(seconds),
            "CPU s": each.cpu_seconds,
            "wall s": each.wall_seconds,
            "× real time": round(seconds / each.cpu_seconds),
            "× Kaldi": runs["Kaldi, BEAM=6"].cpu_seconds / each.cpu_seconds,
            "peak MB": round(each.peak_mb),
            "WER": wer(test, each.output),
        }
        for name, each in runs.items()
    ]


def invariance(work: Path, _kaldi: Path) -> list[Row]:
    """The share of utterances whose words stay the same in a 16-bit copy."""
    audio = [each.open().mono() for each in read_input(test_data(work))[::3]]
    changes = {
        "−30 dB, %": lambda samples: (samples * 10**-1.5, RATE),
        "44.1 kHz stereo, %": lambda samples: (np.stack([resample(samples, RATE, 44100)] * 2), 44100),
    }

    def same(recognizer: mmf.Recognizer, text: str, samples: np.ndarray, rate: int) -> bool:
        return recognizer.recognize(np.round(samples * 32768).clip(-32768, 32767).astype(np.int16), rate).text == text

    rows = []
    for method in ("paper", "best"):
        recognizer = mmf.Recognizer.load(method=method)
        pairs = [(recognizer.recognize(samples, RATE).text, samples) for samples in audio]
        shares = {
            name: [same(recognizer, text, *change(each)) for text, each in pairs] for name, change in changes.items()
        }
        rows.append(
            {"method": method, "utterances": len(audio), **{name: 100 * np.mean(each) for name, each in shares.items()}}
        )
    return rows


def scoring(work: Path, _kaldi: Path) -> list[Row]:
    """100,000 synthetic pairs, with about one word in seven wrong."""
    rng, vocabulary = np.random.default_rng(0), np.array([f"w{index}" for index in range(5000)])
    said = [rng.choice(vocabulary, rng.integers(3, 20)).tolist() for _ in range(100_000)]
    heard = [
        [word if draw > 0.15 else "xx" for word in words if (draw := rng.random()) > 0.03] or ["xx"] for words in said
    ]
    texts = [[" ".join(words) for words in side] for side in (said, heard)]
    for name, side in zip(("ref", "hyp"), texts, strict=True):
        write_file(work / f"{name}.kaldi", "".join(f"u{index} {text}\n" for index, text in enumerate(side)))
        write_file(work / f"{name}.plain", "".join(f"{text} \n" for text in side))
    rows = []
    for name, rate, command in (
        ("mmf", lambda: mmf.score(*texts).wer, [*MMF, "score", work / "ref.kaldi", work / "hyp.kaldi"]),
        ("jiwer", lambda: 100 * jiwer.wer(*texts), ["jiwer", "-r", work / "ref.plain", "-h", work / "hyp.plain"]),
    ):
        found, spent = timed(rate)
        rows.append({"scorer": name, "WER": found, "function, s": spent, "command, s": run(*command).cpu_seconds})
    return rows


def vocabulary(work: Path, _kaldi: Path) -> list[Row]:
    """`mmf train` and `mmf recognize` on all of AN4's words: the 56 training speakers, then the 28 test speakers."""
    utterances, scenes = an4.utterances(corpus_folder("an4")), moodist.scenes(corpus_folder("moodist"))
    for name, tested in (("an4-train", False), ("an4-clean", True)):
        write_directory(
            work / name, [each for each in utterances if (each.speaker in splits.AN4_TEST_SPEAKERS) == tested]
        )
    for name, half in [*((name, "train") for name in splits.SET_A), ("highway", "test"), ("cafe", "test")]:
        write_wav(work / f"noise-{half}/{name}.wav", [moodist.read_half(scenes[name], half, RATE)], RATE)
    for name in ("highway", "cafe"):
        noise = work / f"noise-test/{name}.wav"
        run(*MMF, "mix", work / "an4-clean", "--noise", noise, "--snr", 10, "--out", work / f"an4-{name}")
    options = ("--noise", work / "noise-train", "--network-steps", 0, "--jobs", 1)
    trained = run(*MMF, "train", work / "an4-train", *options, "--out", work / "an4-db")
    rows = []
    for method in ("mtr", "paper"):
        row = {
            "method": method,
            "words": len(mmf.Database.load(work / "an4-db").words),
            "training, CPU s": round(trained.cpu_seconds),
        }
        for label, name in (("clean", "clean"), ("highway 10 dB (known)", "highway"), ("cafe 10 dB (unknown)", "cafe")):
            data = work / f"an4-{name}"
            row[label] = wer(data, run(*MMF, "recognize", data, "--db", work / "an4-db", "--method", method).output)
        rows.append(row)
    return rows


def peers(work: Path, _kaldi: Path) -> list[Row]:
    """Every 17th test file, with "oh" and "zero" merged, through general recognizers."""
    subset = read_input(test_data(work))[::17]
    write_directory(work / "subset", subset)
    seconds = sum(soundfile.info(each.path).duration for each in subset)
    commands = {
        name: (sys.executable, HERE / "other_recognizers.py", name) for name in ("whisper-base", "pocketsphinx")
    }
    commands |= {name: (*MMF, "recognize", "--method", name) for name in ("paper", "best")}
    rows = []
    for name, command in commands.items():
        done = run(*command, work / "subset")
        hypotheses = dict((line.replace(" oh", " zero") + " ").split(" ", 1) for line in done.output.splitlines())
        scored = mmf.score({each.id: each.text.replace("oh", "zero") for each in subset}, hypotheses)
        rows.append(
            {"system": name, "files": len(subset), "WER": scored.wer, "× real time": seconds / done.cpu_seconds}
        )
    return rows


def main(description: str, parts: list[Callable[[Path, Path], list[Row]]]) -> None:
    parser = parts_parser(description, parts)
    parser.add_argument("--kaldi-digits", type=Path, default=shutil.which("kaldi-digits"))
    parser.add_argument("--work", type=Path, default=WORK)
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        publish(part.__name__, to_markdown(part(arguments.work.absolute(), arguments.kaldi_digits)))


if __name__ == "__main__":
    main(__doc__, [training, decoding, invariance, scoring, vocabulary, peers])
