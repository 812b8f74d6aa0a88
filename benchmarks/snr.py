"""Speed and memory of SNR estimation, from files to results on one core. Writes results/snr.md.

    MMF_CORPORA=... python benchmarks/snr.py

Times are CPU seconds (user + system), the best of a few runs. "warm" is `estimate_snr` on each file in a running
process; "command" is the whole of `mmf filter --jobs 1`, start-up included, and gives the peak memory.
"""

import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
from harness import MMF, cpu_seconds, publish, run
from threadpoolctl import threadpool_limits

from mmf.audio import mix, resample
from mmf.corpora import sentences
from mmf.formats.tables import to_markdown
from mmf.snr import estimate_snr

RATE = 16_000
RUNS = {"default": 2, "regression": 1}
# Files, seconds in each, sample rate, format, and the estimators that read them.
WORKLOADS = [
    (1, 3600, 16_000, "wav", ["default", "regression"]),
    (1200, 3, 8_000, "wav", ["default", "regression"]),
    (1200, 3, 16_000, "wav", ["default"]),
    (300, 12, 16_000, "flac", ["default"]),
    (1, 3600, 48_000, "wav", ["default"]),
]


def noisy_speech() -> np.ndarray:
    speech = np.concatenate(sentences.speech("development", "librispeech", RATE))[: 240 * RATE]
    return mix(speech, sentences.noises("development", RATE)["road"][0], 10, RATE)


def write_files(folder: Path, audio: np.ndarray, count: int, seconds: int, rate: int, suffix: str) -> list[Path]:
    supply = cycle(resample(audio, RATE, rate).reshape(-1, rate))
    paths = [folder / f"{index}.{suffix}" for index in range(count)]
    for path in paths:
        with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as sound:
            for second in islice(supply, seconds):
                sound.write(second)
    return paths


def estimate_all(paths: list[Path], estimator: str) -> None:
    for path in paths:
        estimate_snr(path, estimator=estimator)


def measure(paths: list[Path], seconds: int, estimator: str) -> dict[str, float]:
    folder, runs = paths[0].parent, RUNS[estimator]
    warm = cpu_seconds(partial(estimate_all, paths, estimator), runs)
    options = ["--min-snr", 5, "--snr-estimator", estimator, "--jobs", 1, "--out", folder / "kept.csv"]
    command = min(run(*MMF, "filter", folder, *options) for _ in range(runs))
    return {
        "× real time, warm": seconds / warm,
        "× real time, command": seconds / command.cpu_seconds,
        "peak MB": command.peak_mb,
    }


def main() -> None:
    audio, rows = noisy_speech(), []
    for estimator in RUNS:
        estimate_snr(audio[:RATE], RATE, estimator=estimator)
    for count, seconds, rate, suffix, estimators in WORKLOADS:
        with tempfile.TemporaryDirectory() as name:
            paths = write_files(Path(name), audio, count, seconds, rate, suffix)
            files = f"{count} × {seconds} s, {rate // 1000} kHz {suffix.upper()}"
            rows += [
                {"estimator": each, "files": files, **measure(paths, count * seconds, each)} for each in estimators
            ]
    call = cpu_seconds(partial(estimate_snr, resample(audio[: 3 * RATE], RATE, 8000), 8000), 500)
    text = to_markdown(sorted(rows, key=lambda row: row["estimator"]), decimals=0)
    text += f"\nOne warm call of the default on an array of 3 s at 8 kHz: {1000 * call:.2f} ms.\n"
    publish("snr", text)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
