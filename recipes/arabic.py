"""What a researcher brings to `arabic-digits.toml`: a front end, and, when this file is run, the data."""

import shutil
from pathlib import Path

import numpy as np
from scipy.signal import istft, stft

from mmf.corpora import arabic, moodist, splits
from mmf.corpora.location import corpus_folder
from mmf.formats.manifest import write_manifest

DATA = Path("exp/arabic-data")


def subtract(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Spectral subtraction, with each frequency's median power as the noise."""
    frame = sample_rate * 32 // 1000
    spectra = stft(samples, nperseg=frame)[2]
    power = np.abs(spectra) ** 2 + 1e-20
    gain = np.maximum(1 - np.median(power, axis=1, keepdims=True) / power, 0.1) ** 0.5
    return istft(spectra * gain, nperseg=frame)[1]


def main() -> None:
    scenes = moodist.scenes(corpus_folder("moodist"))
    for folder, names in (("known", splits.SET_A), ("unknown", splits.SET_B)):
        (DATA / folder).mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copyfile(scenes[name], DATA / folder / scenes[name].name)
    for part in ("train", "test"):
        said = arabic.utterances(corpus_folder("arabic"), part, takes=2)
        write_manifest(DATA / f"{part}.csv", [each for each in said if each.text in splits.DIGIT_WORDS])


if __name__ == "__main__":
    main()
