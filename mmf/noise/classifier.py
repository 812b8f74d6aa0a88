"""Names the noise with one cepstral GMM a type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mmf.errors import AudioError
from mmf.features.mfcc import Bands, dct_matrix, log_mel, measure_bands
from mmf.features.settings import FeatureSettings
from mmf.gaussians import GaussianMixtures
from mmf.units import Flags, Floats, Samples

PAPER_COMPONENTS = 4
PAPER_FRAMES = 10
_LEAST_TRAINING_FRAMES = 50
_MOST_TRAINING_FRAMES = 60_000
_COLOUR_DRIFT = 0.9  # a scene's spectrum drifts: c_k may move by this over k from its recording's
_FAMILIAR_MARGIN = 2.0  # nats a frame below the type's own recording


class NoiseGuess(NamedTuple):
    noise: str
    familiar: bool
    scores: Floats  # each type's mean log-likelihood a frame


@dataclass(frozen=True, eq=False)
class NoiseClassifier:
    """It scores the first `frames` frames of every non-speech segment, or of the first alone."""

    noises: tuple[str, ...]
    models: GaussianMixtures
    typical_scores: Floats  # of each type on its own recordings
    settings: FeatureSettings
    frames: int = PAPER_FRAMES
    every_segment: bool = True

    @classmethod
    def train(
        cls,
        recordings: Mapping[str, Sequence[Samples]],
        settings: FeatureSettings,
        components: int = PAPER_COMPONENTS,
        seed: int = 0,
    ) -> Self:
        """`recordings` holds each type's mono noise, at the settings' rate."""
        from sklearn.mixture import GaussianMixture

        mixtures, typical = [], []
        for name, clips in recordings.items():
            audible = [
                bands.take(bands.telephone_power > 1e-20) for bands in (measure_bands(clip, settings) for clip in clips)
            ]
            if sum(len(bands.mel) for bands in audible) < _LEAST_TRAINING_FRAMES:
                raise AudioError(f"noise {name!r}: has less than half a second of sound")
            shapes = np.concatenate([_spectral_shapes(bands, settings) for bands in audible if len(bands.mel)])
            shapes = shapes[:: len(shapes) // _MOST_TRAINING_FRAMES + 1]
            fitted = GaussianMixture(components, covariance_type="diag", reg_covar=1e-3, random_state=seed)
            fitted.fit(shapes.astype(np.float64))
            drift = (_COLOUR_DRIFT / settings.exponent * 2 / np.arange(1, settings.filters)) ** 2
            parts = (fitted.weights_, fitted.means_, fitted.covariances_ + drift)
            mixtures.append(tuple(part.astype(np.float32) for part in parts))
            typical.append(GaussianMixtures.stack(mixtures[-1:]).log_likelihoods(shapes).mean())
        return cls(tuple(recordings), GaussianMixtures.stack(mixtures), np.array(typical), settings)

    def classify(self, bands: Bands, noise_frames: Flags) -> NoiseGuess:
        chosen = np.flatnonzero(noise_frames)
        if self.every_segment:  # a frame is early in its segment unless the `frames` before it are noise too
            late = chosen[self.frames :] - chosen[: -self.frames] == self.frames
            chosen = np.concatenate((chosen[: self.frames], chosen[self.frames :][~late]))
        else:
            chosen = chosen[: self.frames]
        scores = self.models.log_likelihoods(_spectral_shapes(bands.take(chosen), self.settings)).sum(axis=0) / len(
            chosen
        )
        best = int(scores.argmax())
        return NoiseGuess(self.noises[best], bool(scores[best] > self.typical_scores[best] - _FAMILIAR_MARGIN), scores)


def _spectral_shapes(bands: Bands, settings: FeatureSettings) -> Floats:
    """Every cepstrum but c0, so that loudness plays no part."""
    level = float(bands.telephone_power.sum()) / len(bands.mel) + 1e-30
    return log_mel(bands, level, settings) @ dct_matrix(settings.filters, settings.filters)[1:].T
