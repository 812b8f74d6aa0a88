"""Names the noise with one cepstral GMM a type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mmf.errors import AudioError, SettingError
from mmf.features.gaussians import GaussianMixtures
from mmf.features.mfcc import Bands, dct_matrix, log_mel, measure_bands
from mmf.features.settings import FeatureSettings
from mmf.units import Flags, Floats, Samples

_LEAST_TRAINING_FRAMES = 50
_MOST_TRAINING_FRAMES = 60_000
_COLOUR_DRIFT = 1.2  # a scene's spectrum drifts: c_k may move by this over k from its recording's
_FAMILIAR_MARGIN = 4.5  # nats a frame below the type's own recording; 95% of its unheard stretches stay within it


@dataclass(frozen=True)
class ClassifierSettings:
    components: int = 4
    frames: int = 10
    spread: bool = True  # the paper takes the first non-speech frames, but one passing sound can fill those

    def __post_init__(self) -> None:
        if not (1 <= self.components <= _LEAST_TRAINING_FRAMES and self.frames >= 1):
            raise SettingError(f"a classifier needs at least one frame, and 1 to {_LEAST_TRAINING_FRAMES} components")


class NoiseGuess(NamedTuple):
    noise: str
    familiar: bool
    scores: Floats  # each type's mean log-likelihood a frame


@dataclass(frozen=True, eq=False)
class NoiseClassifier:
    noises: tuple[str, ...]
    models: GaussianMixtures
    typical_scores: Floats  # of each type on its own recordings
    features: FeatureSettings
    settings: ClassifierSettings

    @classmethod
    def train(
        cls,
        recordings: Mapping[str, Sequence[Samples]],
        features: FeatureSettings,
        settings: ClassifierSettings | None = None,
        seed: int = 0,
    ) -> Self:
        """`recordings` holds each type's mono noise, at the features' rate."""
        from sklearn.mixture import GaussianMixture

        settings = settings or ClassifierSettings()
        drift = (_COLOUR_DRIFT * features.exponent / 2 / np.arange(1, features.filters)) ** 2
        mixtures, typical = [], []
        for name, clips in recordings.items():
            shapes = _training_shapes(name, clips, features)
            fitted = GaussianMixture(settings.components, covariance_type="diag", reg_covar=1e-3, random_state=seed)
            fitted.fit(shapes.astype(np.float64))
            parts = (fitted.weights_, fitted.means_, fitted.covariances_ + drift)
            mixtures.append(tuple(part.astype(np.float32) for part in parts))
            typical.append(GaussianMixtures.stack(mixtures[-1:]).log_likelihoods(shapes).mean())
        return cls(tuple(recordings), GaussianMixtures.stack(mixtures), np.array(typical), features, settings)

    def joined(self, other: "NoiseClassifier") -> Self:
        return replace(
            self,
            noises=self.noises + other.noises,
            models=GaussianMixtures.stack(self.models.unstack() + other.models.unstack()),
            typical_scores=np.concatenate((self.typical_scores, other.typical_scores)),
        )

    def classify(self, bands: Bands, noise_frames: Flags) -> NoiseGuess:
        (candidates,) = noise_frames.nonzero()
        count = min(self.settings.frames, len(candidates))
        stride = (len(candidates) - 1) / max(count - 1, 1) if self.settings.spread else 1
        chosen = bands.take(candidates[(np.arange(count) * stride).astype(int)])
        scores = self.models.log_likelihoods(_spectral_shapes(chosen, self.features)).sum(axis=0) / count
        best = int(scores.argmax())
        return NoiseGuess(self.noises[best], bool(scores[best] > self.typical_scores[best] - _FAMILIAR_MARGIN), scores)


def _training_shapes(name: str, clips: Sequence[Samples], features: FeatureSettings) -> Floats:
    measured = (measure_bands(clip, features) for clip in clips)
    audible = [bands.take(bands.telephone_power > 1e-20) for bands in measured]
    if sum(len(bands.mel) for bands in audible) < _LEAST_TRAINING_FRAMES:
        raise AudioError(f"the noise {name!r} has less than half a second of sound")
    shapes = np.concatenate([_spectral_shapes(bands, features) for bands in audible if len(bands.mel)])
    return shapes[:: len(shapes) // _MOST_TRAINING_FRAMES + 1]


def _spectral_shapes(bands: Bands, features: FeatureSettings) -> Floats:
    """Every cepstrum but c0, so that loudness plays no part."""
    level = float(bands.telephone_power.sum()) / len(bands.mel) + 1e-30
    return log_mel(bands, level, features) @ dct_matrix(features.filters, features.filters)[1:].T
