"""Feature export and archive reading beside Kaldi's programs, on one core.

    python benchmarks/features.py DATA_DIR

DATA_DIR is a Kaldi directory of 8 kHz WAV files, such as the `test` that recognition.py makes.
"""

import sys
import tempfile
from pathlib import Path

import kaldi_native_io
import numpy as np
from harness import MMF, cpu_seconds, publish, run

from mmf.audio import resample, write_wav
from mmf.features.kaldi import kaldi_mfcc
from mmf.formats.archives import read_features
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import write_directory
from mmf.formats.tables import Row, to_markdown
from mmf.formats.utterance import Utterance

REPEATS = 3


def one_file(folder: Path, samples: np.ndarray, rate: int) -> Path:
    write_wav(folder / "audio.wav", [resample(samples, 8000, rate)], rate)
    write_directory(folder, [Utterance("audio", str(folder / "audio.wav"))])
    return folder


def export(name: str, data: Path, rate: int, out: Path) -> Row:
    paths, options = [each.path for each in read_input(data)], (f"--sample-frequency={rate}", "--dither=0")
    function = cpu_seconds(lambda: [kaldi_mfcc(path) for path in paths], REPEATS)
    ours = run(*MMF, "features", data, "--kind", "kaldi-mfcc", "--jobs", 1, "--out", out)
    theirs = run("compute-mfcc-feats", "--verbose=-1", *options, f"scp:{data}/wav.scp", f"ark:{out}/kaldi.ark")
    expected = dict(read_features(out / "kaldi.ark"))
    error = max(
        (np.linalg.norm(matrix - expected[key], axis=1) / np.linalg.norm(expected[key], axis=1)).max()
        for key, matrix in read_features(out)
    )
    return {
        "input": name,
        "compute-mfcc-feats, s": theirs.cpu_seconds,
        "command, s": ours.cpu_seconds,
        "function, s": function,
        "worst frame's relative error": f"{error:.0e}",
    }


def reading(name: str, archive: Path) -> Row:
    def natively() -> None:
        with kaldi_native_io.SequentialFloatMatrixReader(f"ark:{archive}") as reader:
            for _ in reader:
                pass

    ours = cpu_seconds(lambda: sum(1 for _ in read_features(archive)), REPEATS)
    return {"archive": name, "kaldi-native-io, s": cpu_seconds(natively, REPEATS), "read_features, s": ours}


if __name__ == "__main__":
    data = Path(sys.argv[1])
    utterances = read_input(data)
    audio = np.concatenate([each.open().mono() for each in utterances])
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        inputs = {
            f"{len(utterances):,} files, {len(audio) // 8000:,} s, 8 kHz": (data, 8000),
            "one hour, 16 kHz": (one_file(work / "hour", np.resize(audio, 3600 * 8000), 16000), 16000),
            "3 s, 8 kHz": (one_file(work / "clip", audio[: 3 * 8000], 8000), 8000),
        }
        exports = [export(label, *each, work / str(index)) for index, (label, each) in enumerate(inputs.items())]
        run("copy-feats", "--compress", f"ark:{work}/0/kaldi.ark", f"ark:{work}/compressed.ark")
        readings = [reading("plain", work / "0/kaldi.ark"), reading("compressed", work / "compressed.ark")]
    publish("features", f"{to_markdown(exports, 4)}\n{to_markdown(readings, 3)}")
