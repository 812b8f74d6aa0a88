"""Speed and memory of SNR estimation, from files to results on one core.

    MMF_CORPORA=... python benchmarks/snr.py [ESTIMATOR ...]

Times are CPU seconds (user + system). "warm" is `estimate_snr` on each file in a running process; "command" is the
whole of `mmf filter --jobs 1`, start-up included, and gives the peak memory.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from mmf.audio import mix, resample
from mmf.corpora import sentences
from mmf.formats.tables import to_markdown
from mmf.snr import ESTIMATORS, estimate_snr

RATE = 16_000
# Files, seconds in each, sample rate, format.
WORKLOADS = [
    (1, 3600, 16_000, "wav"),
    (1200, 3, 8_000, "wav"),
    (1200, 3, 16_000, "wav"),
    (300, 12, 16_000, "flac"),
    (1, 3600, 48_000, "wav"),
]
# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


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


def warm_seconds(paths: list[Path], estimator: str, audio: np.ndarray) -> float:
    estimate_snr(audio[:RATE], RATE, estimator=estimator)
    began = time.process_time()
    for path in paths:
        estimate_snr(path, estimator=estimator)
    return time.process_time() - began


def command_seconds_and_megabytes(folder: Path, estimator: str) -> list[float]:
    options = ["--min-snr", "5", "--snr-estimator", estimator, "--jobs", "1", "--out", os.fspath(folder / "kept.csv")]
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "mmf", "filter", os.fspath(folder), *options]
    return [float(figure) for figure in subprocess.check_output(command).split()]


def main(estimators: list[str]) -> None:
    audio, rows = noisy_speech(), []
    for index, (count, seconds, rate, suffix) in enumerate(WORKLOADS):
        with tempfile.TemporaryDirectory() as name:
            paths = write_files(Path(name), audio, count, seconds, rate, suffix)
            # The others are slow enough for two workloads to tell.
            for estimator in (each for each in estimators if each == "default" or index < 2):
                warm = warm_seconds(paths, estimator, audio)
                command, megabytes = command_seconds_and_megabytes(Path(name), estimator)
                rows.append(
                    {
                        "estimator": estimator,
                        "files": f"{count} × {seconds} s, {rate // 1000} kHz {suffix.upper()}",
                        "× real time, warm": count * seconds / warm,
                        "× real time, command": count * seconds / command,
                        "peak MB": megabytes,
                    }
                )
    print(to_markdown(sorted(rows, key=lambda row: estimators.index(row["estimator"])), decimals=0), end="")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or list(ESTIMATORS))
