"""Calls one function on every utterance of a Kaldi directory, and prints the CPU seconds that the calls took.

    python benchmarks/calls.py NAME DATA_DIR NOISE_FILE

A first call on a second of audio loads the models and is not counted. interfaces.py runs this.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from harness import cpu_seconds

import mmf

Call = Callable[[str, str], object]  # of a file and its transcript


def on_file(function: Callable[[str], object]) -> Call:
    return lambda path, _: function(path)


def ignore(audio: np.ndarray, sample_rate: int) -> None: ...


def aligner() -> Call:
    recognizer = mmf.Recognizer.load()
    return lambda path, text: recognizer.align(path, text=text)


def listener() -> Call:
    recognizer = mmf.Recognizer.load()
    return lambda path, _: list(recognizer.listen(8000).follow(soundfile.blocks(path, 800, dtype="float32")))


def hook() -> Call:
    from mmf.integrations.hook import for_asr

    return on_file(for_asr)


def kaldi_mfcc() -> Call:
    from mmf.features.kaldi import kaldi_mfcc

    return on_file(kaldi_mfcc)


def wada() -> Call:
    """The few lines that people paste."""
    from mmf.snr.wada import TABLE_SNRS, table

    def estimate(path: str) -> float:
        sizes = np.maximum(np.abs(soundfile.read(path)[0]), 1e-10)
        return np.interp(np.log(sizes.mean()) - np.log(sizes).mean(), table(), TABLE_SNRS)

    return on_file(estimate)


def noisereduce() -> Call:
    from noisereduce import reduce_noise

    return on_file(lambda path: reduce_noise(*soundfile.read(path, dtype="float32"), stationary=True, n_fft=256))


def audiomentations() -> Call:
    from audiomentations import AddBackgroundNoise

    add = AddBackgroundNoise(sys.argv[3], min_snr_db=10, max_snr_db=10, p=1)
    return on_file(lambda path: add(*soundfile.read(path, dtype="float32")))


CALLS: dict[str, Callable[[], Call]] = {
    "Recognizer.recognize": lambda: on_file(mmf.Recognizer.load().recognize),
    "Recognizer.recognize, paper": lambda: on_file(mmf.Recognizer.load(method="paper").recognize),
    "Recognizer.listen": listener,
    "Recognizer.align": aligner,
    "FrontEnd": lambda: on_file(mmf.FrontEnd.load()),
    "Router": lambda: on_file(mmf.Router({("highway", 5): ignore}, default=ignore)),
    "estimate_snr": lambda: on_file(mmf.estimate_snr),
    "enhance": lambda: on_file(mmf.enhance),
    "for_asr": hook,
    "mix": lambda: on_file(lambda path: mmf.mix(path, sys.argv[3], 10)),
    "kaldi_mfcc": kaldi_mfcc,
    "score": lambda: lambda _, text: mmf.score(text, text.replace("two", "oh")).wer,
    "WADA": wada,
    "noisereduce": noisereduce,
    "audiomentations": audiomentations,
}

if __name__ == "__main__":
    call, data = CALLS[sys.argv[1]](), Path(sys.argv[2])
    paths, texts = (
        [line.split(" ", 1)[1] for line in (data / name).read_text().splitlines()] for name in ("wav.scp", "text")
    )
    call(str(data.parent / "clip/u00000.wav"), "one")

    def call_all() -> None:
        for path, text in zip(paths, texts, strict=True):
            call(path, text)

    print(cpu_seconds(call_all))
