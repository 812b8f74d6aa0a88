"""Streams, long files, grammars and alignment, on the open benchmark's material.

    python benchmarks/live.py [PART...] [--split development --db DIR] [--work DIR]

Without PART it runs all but `hours`, which writes a file of 580 MB. Each part of the test split writes its table into
benchmarks/results/. The development split is for tuning.
"""

import json
import os
from collections import defaultdict
from itertools import accumulate, product
from pathlib import Path

import numpy as np
from harness import MMF, WORK, cpu_seconds, parts_parser, publish, run, timed
from long_audio import LEVEL, RATE, Material, levelled

import mmf
from mmf.audio import Noise, Speech, add_noise, resample, write_wav
from mmf.corpora import coffee, fsdd
from mmf.corpora.location import corpus_folder
from mmf.files.storage import write_file
from mmf.formats.tables import Row, to_markdown
from mmf.recognition.results import Word
from mmf.runtime.seeds import seeded
from mmf.scoring import compare
from mmf.training.speech import Example

CHUNK = 160  # 20 ms, as a sound card delivers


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
    for kind in (material.scenes, material.joined, material.shuffled, material.crowds, material.babble):
        stream = kind()
        speakers = {str(index): each.example.speaker for index, each in enumerate(stream.spoken)}
        for example in {each.example.id: each.example for each in stream.spoken}.values():
            ends[example.id] = ends.get(example.id) or _end_of_speech(recognizers["best"], example)
        spoken_until = [each.start + ends[each.example.id] for each in stream.spoken]
        for name, recognizer in recognizers.items():
            if name != "best" and kind not in (material.scenes, material.crowds):
                continue
            alone = stream.score([recognizer.recognize(each, RATE).text for each in stream.utterances()])
            words, times = _listen(recognizer, stream.samples)
            live = stream.score(stream.texts(words))
            whole = stream.score(stream.texts(recognizer.recognize(stream.samples, RATE).words))
            last = dict(zip(stream.owners(words).tolist(), times, strict=True))
            delays = np.array([at - spoken_until[index] for index, at in last.items()])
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
                    **{f"delay {share}%, s": float(np.percentile(delays, share)) for share in (50, 95)},
                    "within 0.6 s, %": 100 * float(np.mean(delays <= 0.6)),
                }
            )
    return rows


def speed(material: Material) -> list[Row]:
    """Times real time, of one stream: five minutes of `scenes`, as 16-bit bytes."""
    recognizers, samples, rows = material.recognizers(), material.scenes().samples[: 300 * RATE], []
    for method, describe in (("best", False), ("best", True), ("paper", True), ("no network", True)):
        row = {"method": method, "environment": "yes" if describe else "no"}
        for rate, milliseconds in ((8000, 20), (8000, 100), (16_000, 20), (16_000, 100)):
            listener = recognizers[method].listen(rate, describe=describe)
            chunks = _pcm_chunks(resample(samples, RATE, rate), rate * milliseconds // 1000)
            spent = cpu_seconds(lambda listener=listener, chunks=chunks: list(listener.follow(chunks)), 3)
            row[f"{rate // 1000} kHz, {milliseconds} ms chunks"] = round(len(samples) / RATE / spent)
        rows.append(row)
    return rows


def _pcm_chunks(samples: np.ndarray, size: int) -> list[bytes]:
    pcm = np.round(samples.clip(-1, 1) * 32767).astype("<i2")
    return [pcm[first : first + size].tobytes() for first in range(0, len(pcm), size)]


def many(material: Material) -> list[Row]:
    """100 streams of coffee orders in the kitchen at 12 dB, which take turns on one core with 20 ms each."""
    folder, rate, count, seconds = corpus_folder("coffee"), coffee.SAMPLE_RATE, 100, 30
    recognizer, grammar = mmf.Recognizer.load(material.db), mmf.Grammar.load(coffee.GRAMMAR)
    noise, orders, feeds = coffee.kitchen(folder), coffee.orders(folder), []
    for number in range(count):
        rng = seeded(0, "many", number)
        said = [coffee.mix(each.utterance.open().mono(rate), noise, 12, rng) for each in orders[number::count]]
        feeds.append(_pcm_chunks(np.resize(np.concatenate(said), seconds * rate), rate // 50))
    list(recognizer.listen(rate, grammar=grammar).follow(feeds[0]))  # loads the compiled code
    before, listeners = _resident_mb(), [recognizer.listen(rate, grammar=grammar) for _ in feeds]
    turns = [timed(_hear_each, listeners, chunks) for chunks in zip(*feeds, strict=True)]
    accepted, spent = zip(*turns, strict=True)
    behind = list(accumulate(spent, lambda lag, turn: max(lag - 0.02, 0) + turn))
    row = {"streams": count, "orders accepted": sum(accepted), "share of a core, %": 100 * sum(spent) / seconds}
    return [row | {"longest wait, s": max(behind), "MB a stream": (_resident_mb() - before) / count}]


def _hear_each(listeners: list, chunks: tuple[bytes, ...]) -> int:
    """How many results were accepted."""
    results = (result for listener, chunk in zip(listeners, chunks, strict=True) for result in listener.process(chunk))
    return sum(result.final and bool(result.words) for result in results)


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def talk(material: Material) -> list[Row]:
    """Words a minute in sentences that hold no digit."""
    joined, rows = np.concatenate(material.talk), []
    minutes = len(joined) / RATE / 60
    for name, recognizer in material.recognizers().items():
        cut = sum(len(recognizer.recognize(each, RATE).words) for each in material.talk)
        live = sum(len(result.words) for result in recognizer.listen(RATE).follow([joined]) if result.final)
        rows.append({"method": name, "minutes": minutes, "as files": cut / minutes, "as a stream": live / minutes})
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
        near = list(each.example.words)
        text, count, place = " ".join(near), len(near), rng.integers(len(near))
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
    for name, recordings in (("other speech", material.talk), ("noise alone", material.noises.values())):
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
            for test in tests:
                tally(method, test, {recognizer.recognize(samples, RATE, grammar=test[2], describe=False).text} - {""})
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
    said = seeded(0, "splices").permutation(np.array(fsdd.utterances(corpus_folder("fsdd"), 10), object))
    clips = [levelled(each.open().mono(RATE)) for each in said]
    clips = [clip[slice(*(round(edge * RATE) for edge in _loud_span(clip, LEVEL)))] for clip in clips]
    noise, rows = Noise.prepare(np.concatenate(list(material.noises.values())), RATE, "g712"), []
    for talk_seconds, snr_db in product((0, 60), (20, 5)):
        rng, aside = seeded(0, "gaps"), np.concatenate(material.talk)[: talk_seconds * RATE]
        gaps = [np.zeros(round(rng.choice([0, 0.1, 0.5, 2]) * RATE), np.float32) for _ in clips]
        gaps[len(gaps) // 2] = np.pad(aside, RATE // 4)
        parts = [part for pair in zip(gaps, clips, strict=True) for part in pair]
        truth = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
        samples = add_noise(Speech(np.concatenate(parts), LEVEL), noise, snr_db, rng).samples
        for name, recognizer in list(material.recognizers().items())[:2]:
            words = recognizer.align(samples, RATE, text=" ".join(each.text for each in said)).words
            found = np.array([word[1:3] for word in words])
            errors, middles = np.abs(found - truth), found.mean(axis=1)
            rows.append(
                {
                    "untranscribed talk, s": talk_seconds,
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

    strings = [" ".join(rng.choice(words, 7)) for _ in range(100_000)]
    some = strings[:1000]
    tasks = {
        "live, 20 ms chunks": (live, lambda: theirs(f"{digit}+", 320)),
        "5 digits": (lambda: ours(mmf.Grammar(length=5)), lambda: theirs(" ".join([digit] * 5))),
        "1,000 phrases": (lambda: ours(mmf.Grammar(phrases=some)), lambda: theirs(" | ".join(some))),
        "100,000 phrases": (lambda: ours(mmf.Grammar(phrases=strings)), None),
        "alignment": (aligned, lambda: theirs(None)),
    }
    ours(mmf.Grammar(phrases=strings[:2]))  # loads the compiled code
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
        words = [Word(word["text"], word["start"], word["end"]) for word in json.loads(done.output)["words"]]
        row = {"command": command, "hours": copies * stream.seconds / 3600, "peak MB": round(done.peak_mb)}
        for name, copy in (("first", 0), ("last", copies - 1)):
            offset = copy * stream.seconds
            shifted = [Word(word.text, word.start - offset, word.end - offset) for word in words]
            own = [word for word in shifted if 0 <= word.start < stream.seconds]
            row[f"WER, {name} copy"] = stream.score(stream.texts(own)).wer
        rows.append(row | {"× real time": round(copies * stream.seconds / done.cpu_seconds)})
    path.unlink()
    return rows


PARTS = (streams, speed, many, talk, grammars, alignment, peers, hours)

if __name__ == "__main__":
    parser = parts_parser(__doc__, PARTS)
    parser.add_argument("--split", choices=("test", "development"), default="test")
    parser.add_argument("--db", type=Path)
    parser.add_argument("--work", type=Path, default=WORK)
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS[:-1]:
        page = to_markdown(part(Material(arguments.split, arguments.db, arguments.work.absolute())))
        publish(f"live-{part.__name__}", page, keep=arguments.split == "test" and not arguments.db)
