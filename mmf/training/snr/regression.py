"""Trains the regression paper's estimator: examples for each noise, a linear model of each, and the selector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmf.audio import Noise, resample
from mmf.errors import AudioError, SettingError
from mmf.runtime.seeds import seeded
from mmf.snr.contours import SAMPLE_RATE
from mmf.snr.pieces import SHORTEST
from mmf.snr.regression import RegressionEstimator, features
from mmf.training.augmentation import change_speed, excerpt, log_uniform, recolour
from mmf.training.snr.mixtures import PAPER_SNRS, mix_globally
from mmf.training.snr.selector import train_selector
from mmf.units import Floats, Samples, Seconds

RIDGE = 3.0  # dB², for each example: the regressors are nearly collinear
SPEECH_SECONDS = (2, 16)  # longer recordings are cut to a length in this range
_LONGEST_SILENCE: Seconds = 60
_FORMS = ((SAMPLE_RATE, "none"), (8000, "g712"), (SAMPLE_RATE, "none"), (8000, "none"))
_VARIATIONS = 12  # altered copies of a noise, so that a short recording is not learnt by heart
_DRAWS = 100


@dataclass(frozen=True)
class ExampleSettings:
    """The defaults suit what users bring. The paper's are `as_in_paper`, with 3 to 10 s of silence."""

    count: int = 800  # for each noise
    silence: tuple[Seconds, Seconds] = (0, 10)
    as_in_paper: bool = False  # wide-band only, at its six SNRs, with every length of silence as likely
    seed: int = 0

    def __post_init__(self) -> None:
        if self.count < len(PAPER_SNRS):
            raise SettingError(f"each noise needs at least {len(PAPER_SNRS)} examples, got {self.count}")
        if not 0 <= self.silence[0] <= self.silence[1] <= _LONGEST_SILENCE:
            raise SettingError(f"silence must run from a least to a most, within 0 to {_LONGEST_SILENCE} s")


class Examples(NamedTuple):
    """One row a noisy clip."""

    ratios: Floats
    percentiles: Floats
    targets: Floats


def make_examples(speech: Sequence[Samples], noise: Samples, settings: ExampleSettings, name: str) -> Examples:
    """Mix clean utterances with one noise type, all at 16 kHz."""
    if len(noise) < SHORTEST * SAMPLE_RATE:
        raise AudioError(f"{name}: a noise must last at least {SHORTEST} s")
    rng = seeded(settings.seed, name.encode(errors="replace"))
    forms = _FORMS[:1] if settings.as_in_paper else _FORMS
    versions = [noise, *(_variation(noise, rng) for _ in range(_VARIATIONS))]
    noises = {
        form: [Noise.prepare(resample(each, SAMPLE_RATE, form[0]), *form, name) for each in versions]
        for form in set(forms)
    }
    least, most = settings.silence
    rows = []
    for index in range(settings.count):
        rate, channel = forms[index % len(forms)]
        if settings.as_in_paper:
            snr, silence = float(PAPER_SNRS[index % len(PAPER_SNRS)]), rng.uniform(least, most)
        else:
            snr, silence = rng.uniform(-12, 28), least + (most - least) * rng.random() ** 4
        spoken = resample(_sentence(speech, rng), SAMPLE_RATE, rate)
        clip = mix_globally(spoken, noises[rate, channel][rng.integers(len(versions))], channel, snr, silence, rng)
        rows.append((*features(clip.samples - clip.samples.mean(), rate), clip.targets))
    return Examples(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


def fit_weights(ratios: Floats, targets: Floats, ridge: float) -> Floats:
    """(regressors + 1, targets) by least squares, with the intercept last. A `ridge` of 0 is the paper's."""
    from sklearn.linear_model import Ridge

    model = Ridge(ridge * len(ratios), solver="svd").fit(ratios.astype(np.float64), targets)
    return np.vstack([model.coef_.T, model.intercept_]).astype(np.float32)


def train_regression(examples: Mapping[str, Examples], seed: int = 0) -> RegressionEstimator:
    weights = np.array([fit_weights(each.ratios, each.targets, RIDGE) for each in examples.values()])
    selector = train_selector([each.percentiles for each in examples.values()], seed)
    return RegressionEstimator(tuple(examples), weights, selector)


def _variation(noise: Samples, rng: np.random.Generator) -> Samples:
    """The same kind of noise on another day: a stretch of it at a slightly different speed and colour."""
    stretch = excerpt(noise, min(round(log_uniform(rng, 2, 30) * SAMPLE_RATE), len(noise)), rng)
    return recolour(change_speed(stretch, log_uniform(rng, 0.8, 1.25)), SAMPLE_RATE, rng, depth_db=3)


def _sentence(speech: Sequence[Samples], rng: np.random.Generator) -> Samples:
    """An utterance, or a stretch of a long one that is not a pause."""
    recording = speech[int(rng.integers(len(speech)))]
    length = round(log_uniform(rng, *SPEECH_SECONDS) * SAMPLE_RATE)
    if len(recording) > length:
        least = 0.1 * recording.var()
        for _ in range(_DRAWS):
            if (stretch := excerpt(recording, length, rng)).var() > least:
                return stretch
    return recording
