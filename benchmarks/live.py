"""Streams, long files, grammars and alignment, on the open benchmark's material.

    python benchmarks/live.py [PART...] [--split development --db DIR] [--work DIR]

Without PART it runs all but `hours`, which writes a file of 580 MB. Each part of the test split writes its table into
benchmarks/results/. The development split is for tuning, with a database that was trained without it.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import HERE, MMF, WORK, cpu_seconds, parts_parser, publish, run, timed
from mmf.recognition.words import Word

import mmf
from mmf.audio import Noise, Speech, add_noise, resample, write_wav
from mmf.corpora import digits, fsdd, moodist, splits
from mmf.corpora.location import corpus_folder
from mmf.experiments.digits.benchmarks import OpenBenchmark
from mmf.experiments.digits.data_stages import load_examples, load_noise
from mmf.experiments.digits.plan import DigitRecipe
from mmf.experiments.stages import Runner
from mmf.files.storage import write_file
from mmf.formats.tables import Row, to_markdown
from mmf.runtime.parallel import Workers
from mmf.runtime.seeds import seeded
from mmf.scoring import compare
from mmf.training.speech import Example

RATE = 8000
CHUNK = 160  # 20 ms, as a sound card delivers
LEVEL = -26  # the benchmark's mean speech level, dBov


class Spoken(NamedTuple):
    example: Example
    snr_db: float
    start: float  # of the benchmark's utterance, with its padding
    end: float


@dataclass(frozen=True)
class Stream:
    samples: np.ndarray
    spoken: list[Spoken]

    @classmethod
    def join(cls, parts: Sequence["Stream"]) -> "Stream":
        offsets = accumulate((part.seconds for part in parts), initial=0)
        spoken = [
            each._replace(start=each.start + offset, end=each.end + offset)
            for part, offset in zip(parts, offsets, strict=False)
            for each in part.spoken
        ]
        return cls(np.concatenate([part.samples for part in parts]), spoken)

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def utterances(self) -> list[np.ndarray]:
        return [self.samples[round(each.start * RATE) : round(each.end * RATE)] for each in self.spoken]

    def owners(self, words: Sequence[Word]) -> np.ndarray:
        """The utterance nearest in time to each word, so that a word with wrong times counts as an error."""
        borders = [(each.end + later.start) / 2 for each, later in zip(self.spoken, self.spoken[1:], strict=False)]
        return np.searchsorted(borders, [(word.start + word.end) / 2 for word in words])

    def texts(self, words: Sequence[Word]) -> list[str]:
        heard: list[list[str]] = [[] for _ in self.spoken]
        for word, owner in zip(words, self.owners(words), strict=True):
            heard[owner].append(word.text)
        return [" ".join(each) for each in heard]

    def score(self, texts: Sequence[str]) -> mmf.scoring.Score:
        said = {str(index): " ".join(each.example.words) for index, each in enumerate(self.spoken)}
        return mmf.score(said, dict(zip(said, texts, strict=True)))


@dataclass(frozen=True)
class Material:
    split: digits.Split
    db: Path | None
    work: Path

    def recognizers(self) -> dict[str, mmf.Recognizer]:
        database = mmf.Database.load(self.db)
        return {
            "best": mmf.Recognizer(database),
            "paper": mmf.Recognizer(database, "paper"),
            "paper, no network": mmf.Recognizer(replace(database, neural=None), "paper"),
        }

    def conditions(self, count: int) -> Iterator[tuple[list[Example], Noise, float, np.random.Generator]]:
        """Sets A and B from 20 to 0 dB in a shuffled order, each with the next `count` utterances."""
        recipe = DigitRecipe(OpenBenchmark(self.split))
        runner, conditions = Runner((HERE.parent / "exp/stages").absolute(), Workers(1)), recipe.conditions(sets="AB")
        examples = load_examples(runner.run([recipe.benchmark.test_speech("g712")]))
        examples = [examples[index] for index in seeded(0, "speech").permutation(len(examples))]
        for turn, index in enumerate(seeded(0, "order").permutation(len(conditions))):
            condition = conditions[index]
            noise = _noise(runner.run([recipe.benchmark.test_audio(condition)["noise"]])[0])
            chosen = [examples[(turn * count + each) % len(examples)] for each in range(count)]
            yield chosen, noise, condition.snr_db, seeded(0, condition)

    def scenes(self) -> Stream:
        """The noise runs on through pauses of up to 3 s, and changes after 13 utterances."""
        parts = []
        for examples, noise, snr_db, rng in self.conditions(13):
            gaps = [Stream(np.zeros(round(rng.uniform(0, 2.5) * RATE), np.float32), []) for _ in examples]
            said = [_alone(each, each.speech.samples, snr_db) for each in examples]
            clean = Stream.join([part for pair in zip(gaps, said, strict=True) for part in pair])
            parts.append(replace(clean, samples=add_noise(Speech(clean.samples, LEVEL), noise, snr_db, rng).samples))
        return Stream.join(parts)

    def mixtures(self, count: int) -> list[Stream]:
        return [
            _alone(each, add_noise(each.speech, noise, snr_db, rng).samples, snr_db)
            for examples, noise, snr_db, rng in self.conditions(count)
            for each in examples
        ]

    def joined(self) -> Stream:
        """The benchmark's noisy utterances end to end, a condition at a time."""
        return Stream.join(self.mixtures(13))

    def shuffled(self) -> Stream:
        """The same in any order, so that the noise and its level jump at every utterance."""
        parts = self.mixtures(8)
        return Stream.join([parts[index] for index in seeded(0, "shuffle").permutation(len(parts))])

    def noises(self) -> list[np.ndarray]:
        scenes, test = moodist.scenes(corpus_folder("moodist")), self.split == "test"
        names = splits.SET_A + splits.SET_B if test else splits.DEVELOPMENT_NOISES
        return [moodist.read_half(scenes[name], "test" if test else "train", RATE) for name in names]


@cache
def _noise(folder: Path) -> Noise:
    return Noise.prepare(load_noise(folder), RATE, "g712")


def _alone(example: Example, samples: np.ndarray, snr_db: float) -> Stream:
    return Stream(samples, [Spoken(example, snr_db, 0, len(samples) / RATE)])


def _loud_span(samples: np.ndarray, level: float) -> tuple[float, float]:
    """From the first to the last 10 ms of clean speech that is within 25 dB of its level."""
    power = np.square(samples[: len(samples) // 80 * 80]).reshape(-1, 80).mean(axis=1)
    loud = np.flatnonzero(power > 10 ** ((level - 25) / 10))
    return loud[0] / 100, (loud[-1] + 1) / 100


def _end_of_speech(recognizer: mmf.Recognizer, example: Example) -> float:
    """By the clean recording's energy. Alignment only keeps a later click or breath from counting."""
    last = recognizer.align(example.speech.samples, RATE, text=" ".join(example.words)).words[-1]
    return _loud_span(example.speech.samples[: round(last.end * RATE)], example.speech.level)[1]


def _listen(recognizer: mmf.Recognizer, samples: np.ndarray) -> tuple[list[Word], list[float]]:
    """The final words, and when each came: the audio's time, plus the CPU time of the call that gave it."""
    listener, words, times = recognizer.listen(RATE), [], []
    padded = np.pad(samples, (0, RATE))
    for first in range(0, len(padded), CHUNK):
        results, spent = timed(listener.process, padded[first : first + CHUNK])
        final = [word for result in results if result.final for word in result.words]
        words += final
        times += [(first + CHUNK) / RATE + spent] * len(final)
    return words, times


def streams(material: Material) -> list[Row]:
    """WER live and as one file, beside that of the same audio cut at the true utterances; and the delay."""
    recognizers, rows, ends = material.recognizers(), [], {}
    for kind in (material.scenes, material.joined, material.shuffled):
        stream = kind()
        speakers = {str(index): each.example.speaker for index, each in enumerate(stream.spoken)}
        for example in {each.example.id: each.example for each in stream.spoken}.values():
            ends[example.id] = ends.get(example.id) or _end_of_speech(recognizers["best"], example)
        for name, recognizer in recognizers.items():
            if name != "best" and kind != material.scenes:
                continue
            alone = stream.score([recognizer.recognize(each, RATE).text for each in stream.utterances()])
            (words, times), spent = timed(_listen, recognizer, stream.samples)
            live = stream.score(stream.texts(words))
            whole = stream.score(stream.texts(recognizer.recognize(stream.samples, RATE).words))
            last = dict(zip(stream.owners(words).tolist(), times, strict=True))
            delays = np.array(
                [at - stream.spoken[index].start - ends[stream.spoken[index].example.id] for index, at in last.items()]
            )
            low, high = compare(live, alone, speakers).difference_interval
            rows.append(
                {
                    "stream": kind.__name__,
                    "method": name,
                    "words": alone.words,
                    "WER, utterances": alone.wer,
                    "WER, live": live.wer,
                    "difference, 95%": f"({low:.1f}, {high:.1f})",
                    "WER, one file": whole.wer,
                    **{f"delay {share}%, s": float(np.percentile(delays, share)) for share in (50, 90, 95, 99)},
                    "within 0.6 s, %": 100 * float(np.mean(delays <= 0.6)),
                    "× real time": round(stream.seconds / spent),
                }
            )
    return rows


def grammars(material: Material) -> list[Row]:
    """The share of utterances in percent, at the default threshold."""
    rng, stream, words = seeded(0, "grammars"), material.joined(), mmf.Database.load(material.db).words
    listed = {" ".join(rng.choice(words, rng.choice([3, 4, 5, 7, 10]))) for _ in range(1000)}
    listed -= (said := {" ".join(each.example.words) for each in stream.spoken})
    without, within = mmf.Grammar(phrases=sorted(listed)), mmf.Grammar(phrases=sorted(listed | said))
    counted = {count: mmf.Grammar(length=count) for count in range(1, 12)}
    trials = []  # audio, and the name, grammar and right answer of each test on it
    for samples, each in zip(stream.utterances(), stream.spoken, strict=True):
        text, count, place = (
            " ".join(each.example.words),
            len(each.example.words),
            rng.integers(len(each.example.words)),
        )
        near = list(each.example.words)
        near[place] = rng.choice([word for word in words if word != near[place]])
        tests = [
            ("right length", counted[count], text),
            ("listed phrase", within, text),
            ("a digit too few", counted[count + 1], None),
            ("a digit too many", counted[count - 1], None),
            ("unlisted string", without, None),
            ("a digit off a phrase", mmf.Grammar(phrases=[" ".join(near)]), None),
        ]
        noise = "20 to 10 dB" if each.snr_db >= 10 else "5 and 0 dB"
        trials.append((samples, [(name, noise, *rest) for name, *rest in tests]))
    folders = corpus_folder("an4"), corpus_folder("librispeech")
    sentences = [each.open().mono(RATE) for each in digits.other_sentences(*folders, material.split, held_out=True)]
    for name, recordings in (("other speech", sentences), ("noise alone", material.noises())):
        tests = [(f"{name}, as {label}", "", counted[count], None) for label, count in (("a PIN", 4), ("one digit", 1))]
        for recording in recordings:
            trials += [(clip, tests) for clip in np.array_split(recording, max(len(recording) // (3 * RATE), 1))]
    outcomes: dict[tuple[str, str, str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    recognizers = material.recognizers()

    def tally(method: str, test: tuple, heard: set[str]) -> None:
        name, noise, _, right = test
        if right:
            outcomes["rejected", name, noise][method].append(not heard)
        outcomes["misheard" if right else "accepted", name, noise][method].append(bool(heard - {right}))

    for method, recognizer in recognizers.items():
        for samples, tests in trials:
            evidence = recognizer.weigh(samples, RATE)
            for test in tests:
                tally(method, test, {recognizer.interpret(evidence, test[2]).text} - {""})
    for samples, tests in trials[::4]:
        for test in tests:
            results = recognizers["best"].listen(RATE, grammar=test[2]).follow([samples])
            tally("best, live, every 4th", test, {result.text for result in results if result.final} - {""})
    return [
        {"error": error, "audio": name, "SNR": noise, "trials": len(found["best"])}
        | {method: 100 * float(np.mean(each)) for method, each in found.items()}
        for (error, name, noise), found in sorted(outcomes.items())
    ]


def alignment(material: Material) -> list[Row]:
    """600 FSDD digits, trimmed and spliced into one recording. The bundled models have heard these voices."""
    rng, clips, times, length = seeded(0, "splices"), [], [], 0
    said = rng.permutation(np.array(fsdd.utterances(corpus_folder("fsdd"), 10), object))
    for each in said:
        speech = Speech.prepare(each.open().mono(RATE), RATE, "g712")
        first, last = (round(edge * RATE) for edge in _loud_span(speech.samples, speech.level))
        gap = round(rng.choice([0, 0.1, 0.5, 2]) * RATE)
        clips.append(np.pad(speech.samples[first:last] * 10 ** ((LEVEL - speech.level) / 20), (gap, 0)))
        times.append((length + gap, length := length + len(clips[-1])))
    clean, noise = Speech(np.concatenate(clips), LEVEL), Noise.prepare(np.concatenate(material.noises()), RATE, "g712")
    truth, text, rows = np.array(times) / RATE, " ".join(each.text for each in said), []
    for snr_db in (20, 5):
        samples = add_noise(clean, noise, snr_db, rng).samples
        for name, recognizer in list(material.recognizers().items())[:2]:
            found = np.array([word[1:3] for word in recognizer.align(samples, RATE, text=text).words])
            errors, middles = np.abs(found - truth), found.mean(axis=1)
            rows.append(
                {
                    "SNR, dB": snr_db,
                    "method": name,
                    "on the right word, %": 100 * float(np.mean((truth[:, 0] < middles) & (middles < truth[:, 1]))),
                    "median error, ms": round(1000 * np.median(errors)),
                    "90% error, ms": round(1000 * np.percentile(errors, 90)),
                }
            )
    return rows


def peers(material: Material) -> list[Row]:
    """Times real time beside PocketSphinx, whose model is a general one, on 16 kHz audio at 15 dB or better."""
    from pocketsphinx import Decoder

    chosen = [part for part in material.mixtures(2) if part.spoken[0].snr_db >= 15]
    clips = [(resample(part.samples, RATE, 16000) * 32767).astype(np.int16) for part in chosen]
    said = [" ".join(part.spoken[0].example.words) for part in chosen]
    recognizer, decoder = mmf.Recognizer.load(material.db), Decoder(lm=None, loglevel="FATAL", bestpath=False)
    words, rng = recognizer.database.words, seeded(0, "peers")
    digit = f"({' | '.join(words)})"

    def theirs(rule: str | None, size: int | None = None) -> None:
        if rule:
            decoder.add_jsgf_string("rule", f"#JSGF V1.0; grammar rule; public <rule> = {rule};")
            decoder.activate_search("rule")
        for clip, text in zip(clips, said, strict=True):
            if not rule:
                decoder.set_align_text(text)
            decoder.start_utt()
            for first in range(0, len(clip), size or len(clip)):
                decoder.process_raw(clip[first : first + (size or len(clip))].tobytes(), full_utt=not size)
            decoder.end_utt()

    def ours(grammar: mmf.Grammar) -> None:
        for clip in clips:
            recognizer.recognize(clip, 16000, grammar=grammar)

    def live() -> None:
        list(recognizer.listen(16000).follow(np.array_split(joined := np.concatenate(clips), len(joined) // 320)))

    def aligned() -> None:
        for clip, text in zip(clips, said, strict=True):
            recognizer.align(clip, 16000, text=text)

    many = [" ".join(rng.choice(words, 7)) for _ in range(100_000)]
    tasks = {
        "live, 20 ms chunks": (live, lambda: theirs(f"{digit}+", 320)),
        "5 digits": (lambda: ours(mmf.Grammar(length=5)), lambda: theirs(" ".join([digit] * 5))),
        "1,000 phrases": (lambda: ours(mmf.Grammar(phrases=many[:1000])), lambda: theirs(" | ".join(many[:1000]))),
        "100,000 phrases": (lambda: ours(mmf.Grammar(phrases=many)), None),
        "alignment": (aligned, lambda: theirs(None)),
    }
    ours(mmf.Grammar(phrases=many[:2]))  # loads the compiled code
    seconds = sum(map(len, clips)) / 16000
    return [
        {
            "task": name,
            "mmf": round(seconds / cpu_seconds(own)),
            "PocketSphinx": peer and round(seconds / cpu_seconds(peer)),
        }
        for name, (own, peer) in tasks.items()
    ]


def hours(material: Material) -> list[Row]:
    """The commands on `scenes`, repeated. Words are scored where their times put them."""
    stream, path, rows = material.scenes(), material.work / "long.wav", []
    text, db = " ".join(word for each in stream.spoken for word in each.example.words), material.db
    for command, length in (("recognize", 1), ("recognize", 10), ("align", 1)):
        copies = int(np.ceil(length * 3600 / stream.seconds))
        write_wav(path, [stream.samples] * copies, RATE)
        write_file(path.with_suffix(".txt"), f"{text}\n" * copies)
        done = run(*MMF, command, path, "--format", "jsonl", *(("--db", db) if db else ()))
        words = [Word(**word) for word in json.loads(done.output)["words"]]
        row = {"command": command, "hours": copies * stream.seconds / 3600, "peak MB": round(done.peak_mb)}
        for name, copy in (("first", 0), ("last", copies - 1)):
            offset = copy * stream.seconds
            shifted = [Word(word.text, word.start - offset, word.end - offset) for word in words]
            own = [word for word in shifted if 0 <= word.start < stream.seconds]
            row[f"WER, {name} copy"] = stream.score(stream.texts(own)).wer
        rows.append(row | {"× real time": round(copies * stream.seconds / done.cpu_seconds)})
    path.unlink()
    return rows


PARTS = (streams, grammars, alignment, peers, hours)

if __name__ == "__main__":
    parser = parts_parser(__doc__, PARTS)
    parser.add_argument("--split", choices=("test", "development"), default="test")
    parser.add_argument("--db", type=Path)
    parser.add_argument("--work", type=Path, default=WORK)
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS[:-1]:
        page = to_markdown(part(Material(arguments.split, arguments.db, arguments.work.absolute())))
        publish(f"live-{part.__name__}", page, keep=arguments.split == "test" and not arguments.db)
