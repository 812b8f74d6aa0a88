"""The noisy speech that the comparison scores."""

from pathlib import Path

import numpy as np

from mmf.audio import Mixture, Noise, add_noise
from mmf.corpora import digits, moodist
from mmf.corpora.digits import SAMPLE_RATE, Split
from mmf.errors import check_choice
from mmf.runtime.seeds import seeded
from mmf.units import Decibels

WHITE = "white"
_WHITE_SECONDS = 60


def noisy_digits(
    an4: Path, scenes: Path, split: Split, noise: str, snrs: tuple[Decibels, ...], seed: int
) -> dict[Decibels, list[Mixture]]:
    """Every digit string of the split at each SNR, through G.712. `noise` is a Moodist scene or `WHITE`."""
    recordings = moodist.scenes(scenes)
    check_choice("noise", noise, [*recordings, WHITE])
    if noise == WHITE:
        samples = np.random.default_rng(seed).standard_normal(_WHITE_SECONDS * SAMPLE_RATE, np.float32)
    else:
        samples = moodist.read_half(recordings[noise], "test" if split == "test" else "train", SAMPLE_RATE)
    background = Noise.prepare(samples, SAMPLE_RATE, "g712", noise)
    examples = digits.test_examples(an4, split, "g712", seed)
    return {
        snr: [add_noise(each.speech, background, snr, seeded(seed, f"{each.id} {noise} {snr:g}")) for each in examples]
        for snr in snrs
    }
