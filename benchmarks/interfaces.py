"""Every command and function on small and large inputs, start-up, two cores, and growth with size.

    python benchmarks/interfaces.py [PART...] --kaldi-digits SCRIPT [--work DIR]

The options are recognition.py's. It needs pip install noisereduce audiomentations, SoX and Kaldi's programs.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import HERE, MMF, Run, interleaved, run
from recognition import RATE, data_directory, kaldi_model, main, test_data

import mmf
from mmf.audio import write_wav
from mmf.corpora import fsdd, moodist
from mmf.corpora.location import corpus_folder
from mmf.database import Condition, NoisySet
from mmf.features.gaussians import GaussianMixtures
from mmf.files.storage import write_file
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import write_directory
from mmf.formats.tables import Row
from mmf.hmm import ModelSet, Topology


def joined(work: Path, name: str, seconds: int) -> Path:
    """One file of the test utterances, which changes noise as it goes."""
    parts, words = [], []
    for each in read_input(test_data(work)):
        if sum(map(len, parts)) >= seconds * RATE:
            break
        parts.append(each.open().mono())
        words.append(each.text)
    return data_directory(work / name, [(" ".join(words), np.concatenate(parts))])


def inputs(work: Path) -> dict[str, Path]:
    digits = fsdd.utterances(corpus_folder("fsdd"))
    write_directory(work / "fsdd", digits)
    clip = data_directory(
        work / "clip", [(digits[0].text, mmf.mix(one_second(digits[0].open().mono()), road(work), 10, RATE))]
    )
    return {"1 s": clip, "3,000 files": work / "fsdd", "1 hour": joined(work, "hour", 3600)}


def one_second(word: np.ndarray) -> np.ndarray:
    return np.pad(word, RATE // 4).take(range(RATE), mode="clip")


def road(work: Path) -> Path:
    if not (path := work / "road.wav").exists():
        write_wav(path, [moodist.read_half(moodist.scenes(corpus_folder("moodist"))["road"], "train", RATE)], RATE)
    return path


def timings(tasks: dict[str, Callable[[Path], tuple[float, Run]]], data: dict[str, Path]) -> list[Row]:
    rows = []
    for name, task in tasks.items():
        seconds, runs = zip(*map(task, data.values()), strict=True)
        cells = {f"{label}, s": f"{each:.3g}" for label, each in zip(data, seconds, strict=True)}
        rows.append({"": name, **cells, "peak MB": round(max(each.peak_mb for each in runs))})
    return rows


def commands(work: Path, kaldi: Path) -> list[Row]:
    """CPU seconds of whole processes. Each peer follows the commands that it compares with."""
    out, noise = work / "out", road(work)

    def timed(command: Callable[[Path], list], **variables: str) -> Callable[[Path], tuple[float, Run]]:
        def task(data: Path) -> tuple[float, Run]:
            shutil.rmtree(out, ignore_errors=True)
            done = run(*command(data), **variables)
            return done.cpu_seconds, done

        return task

    def ours(name: str, *options: object) -> Callable[[Path], tuple[float, Run]]:
        return timed(lambda data: [*MMF, name, data, *options, "--jobs", 1])

    sox = (
        'mkdir "$2"; while read -r id file; do sox -m "$file" "$1" "$2/$id.wav" trim 0 "$(soxi -D "$file")"; done <"$0"'
    )
    mfcc = ["compute-mfcc-feats", "--verbose=-1", f"--sample-frequency={RATE}", "--dither=0"]
    tasks = {
        "recognize": ours("recognize"),
        "recognize --method paper": ours("recognize", "--method", "paper"),
        "align": ours("align"),
        "peer: Kaldi's decoder, BEAM=6": timed(
            lambda data: [kaldi, "decode", data, kaldi_model(work, kaldi)], BEAM="6"
        ),
        "analyze": ours("analyze"),
        "filter": ours("filter", "--min-snr", -20, "--out", out),
        "route": ours("route", "--out", out),
        "enhance": ours("enhance", "--out", out),
        "enhance --for-asr": ours("enhance", "--for-asr", "--out", out),
        "mix": ours("mix", "--noise", noise, "--snr", 10, "--out", out),
        "peer: SoX, which sets no SNR": timed(lambda data: ["sh", "-c", sox, data / "wav.scp", noise, out]),
        "features --kind kaldi-mfcc": ours("features", "--kind", "kaldi-mfcc", "--out", out),
        "peer: compute-mfcc-feats": timed(lambda data: [*mfcc, f"scp:{data}/wav.scp", f"ark:{work}/feats.ark"]),
        "score": timed(lambda data: [*MMF, "score", data, data / "text"]),
        "peer: compute-wer": timed(lambda data: ["compute-wer", "--verbose=-1", "--text", *[f"ark:{data}/text"] * 2]),
    }
    return timings(tasks, inputs(work))


def functions(work: Path, _kaldi: Path) -> list[Row]:
    """CPU seconds of warm calls on files."""
    from calls import CALLS

    def task(name: str) -> Callable[[Path], tuple[float, Run]]:
        def timed(data: Path) -> tuple[float, Run]:
            done = run(sys.executable, HERE / "calls.py", name, data, road(work), OPENBLAS_NUM_THREADS="1")
            return float(done.output), done

        return timed

    return timings({name: task(name) for name in CALLS}, inputs(work))


def startup(work: Path, _kaldi: Path) -> list[Row]:
    """Wall-clock seconds, the median of five; CPU seconds for the warm calls."""
    clip = next(samples for each in read_input(test_data(work)) if len(samples := each.open().mono()) >= 3 * RATE)
    write_wav(path := work / "one.wav", [clip := clip[: 3 * RATE]], RATE)

    def wall(*arguments: object) -> float:
        return float(np.median([run(*MMF, *arguments).wall_seconds for _ in range(5)]))

    def warm(method: str) -> float:
        recognizer = mmf.Recognizer.load(method=method)
        return float(np.median(interleaved([lambda: recognizer.recognize(clip, RATE)], 200)))

    with tempfile.TemporaryDirectory() as empty:
        first = run(*MMF, "recognize", path, NUMBA_CACHE_DIR=empty).wall_seconds
        adapted = run(*MMF, "adapt", "--noise", road(work), "--out", Path(empty, "db"))
    seconds = {
        "mmf --help": wall("--help"),
        "mmf recognize one.wav, 3 s": wall("recognize", path),
        "the same with --method paper": wall("recognize", path, "--method", "paper"),
        "the same as the first run, which compiles": first,
        "mmf demo": wall("demo"),
        "mmf adapt": adapted.wall_seconds,
        "a warm call on 3 s": warm("best"),
        "a warm call on 3 s, paper": warm("paper"),
    }
    return [{"": name, "seconds": f"{each:.3g}"} for name, each in seconds.items()]


def cores(work: Path, _kaldi: Path) -> list[Row]:
    """Wall-clock seconds of mmf recognize on the test files; the best of three."""
    rows: list[Row] = []
    for method in ("paper", "best"):
        command = (*MMF, "recognize", test_data(work), "--method", method, "--jobs")
        one, two = (min(run(*command, jobs, cores=jobs).wall_seconds for _ in range(3)) for jobs in (1, 2))
        rows.append({"method": method, "one core, s": one, "two cores, s": two, "speed-up": one / two})
    return rows


def repeated_words(model: ModelSet, copies: int) -> ModelSet:
    topology, count = model.topology, sum(model.topology.state_counts)
    words = tuple(f"{word}{copy}" for copy in range(copies) for word in topology.words)
    mixtures, rows = model.densities.unstack(), model.transitions
    densities = GaussianMixtures.stack(mixtures[:count] * copies + mixtures[count:])
    return ModelSet(
        Topology(words, topology.state_counts * copies), densities, np.vstack([rows[:count]] * copies + [rows[count:]])
    )


def growth(work: Path, _kaldi: Path) -> list[Row]:
    """CPU seconds of whole commands, at one size and at ten times that. Larger databases repeat the bundled models."""
    bundled, minutes, data = (
        replace(mmf.Database.load(), network=None, exemplars=None),
        joined(work, "minutes", 360),
        inputs(work),
    )
    sets = {key: NoisySet(repeated_words(each.model, 10), each.noise_cepstrum) for key, each in bundled.sets.items()}
    replace(bundled, word_models=repeated_words(bundled.multi_style, 10), sets=sets).save(work / "more-words")
    classifier, sets = bundled.classifier, dict(bundled.sets)
    for copy in range(9):
        classifier = classifier.joined(
            replace(bundled.classifier, noises=tuple(f"{name}{copy}" for name in bundled.classifier.noises))
        )
        sets |= {Condition(f"{noise}{copy}", snr_db): each for (noise, snr_db), each in bundled.sets.items()}
    replace(bundled, classifier=classifier, sets=sets).save(work / "more-noises")
    for index in range(10):
        write_file(work / f"noises/{index}.wav", road(work).read_bytes())
    digits = read_input(data["3,000 files"])
    write_directory(few := work / "few", digits[::20])
    write_directory(many := work / "many", digits[::2])
    write_directory(some := work / "some", read_input(test_data(work))[::10])
    paper = ("recognize", some, "--method", "paper")
    train = ("--network-steps", 0, "--snr", 10, "--out", work / "trained", "--noise")
    pairs = {
        "recognize: 6 minutes in one file": (("recognize", minutes), ("recognize", data["1 hour"])),
        "recognize: 325 files": (("recognize", some), ("recognize", test_data(work))),
        "recognize --method paper: 11 words": (paper, (*paper, "--db", work / "more-words")),
        "recognize --method paper: 4 noise types": (paper, (*paper, "--db", work / "more-noises")),
        "train: 150 files": (("train", few, *train, road(work)), ("train", many, *train, road(work))),
        "train: 1 noise type": (("train", few, *train, road(work)), ("train", few, *train, work / "noises")),
    }
    rows = []
    for name, pair in pairs.items():
        small, large = (run(*MMF, *arguments, "--jobs", 1).cpu_seconds for arguments in pair)
        rows.append({"": name, "seconds": small, "with ten times as much": large, "ratio": large / small})
    return rows


if __name__ == "__main__":
    main(__doc__, [commands, functions, startup, cores, growth])
