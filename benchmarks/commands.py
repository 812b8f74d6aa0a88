"""Typed grammars, beside PocketSphinx: coffee orders in a kitchen's noise, and strangers' one-word commands.

Each system is a whole process on one core, with the same JSGF file and the same audio. `mmf` has the default
threshold, and `mmf-forced` has none, as PocketSphinx has none. A rejected or empty result is an error.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import HERE, parts_parser, publish, run

import mmf
from mmf.audio import resample, write_wav
from mmf.corpora import coffee, speech_commands, splits
from mmf.corpora.location import corpus_folder
from mmf.experiments.real_voices import clips, strangers
from mmf.files.storage import write_file
from mmf.formats.tables import Row, to_markdown
from mmf.runtime.seeds import seeded
from mmf.units import Samples

RATE = coffee.SAMPLE_RATE
SYSTEMS = ("mmf", "mmf-forced", "pocketsphinx")
SPOKEN = speech_commands.DIGITS + speech_commands.OTHER_WORDS
COMMANDS = sorted({*SPOKEN, *splits.DIGIT_WORDS, "yes", "no", "on", "off", "stop"} - {"oh"})
NEVER_HEARD_ALONE = ("down", "go", "up")


@dataclass
class Cost:
    audio_seconds: float = 0
    cpu_seconds: float = 0
    peak_mb: float = 0

    def columns(self) -> Row:
        speed = self.audio_seconds / self.cpu_seconds
        return {"CPU s": self.cpu_seconds, "× real time": round(speed), "peak MB": round(self.peak_mb)}


@dataclass
class Contest:
    """Gives every system the same grammar and the same batches of audio, and adds up what each spends."""

    jsgf: str
    systems: list[str]
    database: Path | None
    costs: dict[str, Cost] = field(default_factory=dict)

    def hear(self, recordings: Iterable[Samples]) -> Iterator[tuple[str, list[dict]]]:
        grammar = mmf.Grammar.from_jsgf(self.jsgf)
        sounds = grammar.lexicon.pronounce_all(grammar.graph().words)
        with tempfile.TemporaryDirectory() as scratch:
            path, folder, seconds = Path(scratch, "grammar.gram"), Path(scratch, "audio"), 0.0
            write_file(path, self.jsgf)
            write_file(path.with_suffix(".json"), json.dumps({w: " ".join(s.variants[0]) for w, s in sounds.items()}))
            folder.mkdir()
            for index, samples in enumerate(recordings):
                write_wav(folder / f"{index:06}.wav", [samples / max(np.abs(samples).max(), 1)], RATE)
                seconds += len(samples) / RATE
            Path(scratch, "first.wav").hardlink_to(folder / "000000.wav")
            for system in self.systems:
                command = (sys.executable, HERE / "command_systems.py", system, path)
                database = [self.database] if self.database else []
                if system not in self.costs:
                    run(*command, scratch, *database)  # fills Numba's cache and the disk's
                done, cost = run(*command, folder, *database), self.costs.setdefault(system, Cost())
                cost.audio_seconds += seconds
                cost.cpu_seconds += done.cpu_seconds
                cost.peak_mb = max(cost.peak_mb, done.peak_mb)
                results = [json.loads(line) for line in done.output.splitlines()]
                # PocketSphinx returns only words, so the grammar's own parser finds its slots.
                yield system, [vars(grammar.meaning(each["text"].split())) | each for each in results]


def orders(arguments: argparse.Namespace) -> list[Row]:
    """The share of orders understood, in per cent, at each SNR."""
    folder = corpus_folder("coffee")
    chosen, noise = coffee.orders(folder)[:: arguments.every], coffee.kitchen(folder)
    contest = Contest(coffee.GRAMMAR.read_text(), arguments.systems, arguments.db)
    shares: dict[str, dict[str, float]] = {system: {} for system in arguments.systems}
    for snr_db in coffee.SNRS_DB:
        mixtures = (
            coffee.mix(each.utterance.open().mono(RATE), noise, snr_db, seeded(snr_db, each.utterance.id))
            for each in chosen
        )
        for system, results in contest.hear(mixtures):
            shares[system][f"{snr_db} dB"] = per_cent(
                order.is_understood(each["intent"], each["slots"]) for order, each in zip(chosen, results, strict=True)
            )
    return [
        {"system": system, "orders": len(chosen), **each, "mean": float(np.mean(list(each.values())))}
        | dict(contest.costs[system].columns())
        for system, each in shares.items()
    ]


def words(arguments: argparse.Namespace) -> list[Row]:
    """Errors in per cent. No lone down, go or up was trained on."""
    chosen, rows = strangers("test", SPOKEN)[:: arguments.every], []
    jsgf = f"#JSGF V1.0;\ngrammar commands;\npublic <command> = {' | '.join(COMMANDS)};\n"
    for channel in arguments.channels:
        for noisy in (False, True):
            contest = Contest(jsgf, arguments.systems, arguments.db)
            heard = clips(chosen, "test", noisy=noisy, channel=channel)
            for system, results in contest.hear(resample(each.samples, each.sample_rate, RATE) for each in heard):
                wrong = [(clip.text, each["text"] != clip.text) for clip, each in zip(heard, results, strict=True)]
                rows.append(
                    {
                        "channel": channel,
                        "noise": "0 to 20 dB" if noisy else "none",
                        "system": system,
                        "clips": len(heard),
                        "errors": per_cent(error for _, error in wrong),
                        "on down, go and up": per_cent(error for word, error in wrong if word in NEVER_HEARD_ALONE),
                        "rejected": per_cent(each["rejected"] for each in results),
                        **contest.costs[system].columns(),
                    }
                )
    return rows


def per_cent(flags: Iterable[bool]) -> float:
    return 100 * float(np.mean(list(flags)))


PARTS = (orders, words)

if __name__ == "__main__":
    parser = parts_parser(__doc__, PARTS)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth item")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--channels", nargs="+", choices=("none", "g712"), default=("none", "g712"), help="of `words`")
    parser.add_argument("--db", type=Path)
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        page = to_markdown(part(arguments), decimals=1)
        publish(f"typed-{part.__name__}", page, keep=arguments.systems == SYSTEMS and not arguments.db)
