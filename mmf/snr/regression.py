"""The regression paper's estimator: a linear model for each noise type, and a network that picks one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmf.audio import resample
from mmf.errors import check_choice
from mmf.files import storage
from mmf.runtime.onnx_model import OnnxModel
from mmf.snr.contours import SAMPLE_RATE, Contours
from mmf.snr.estimate import MODEL_KIND, MODEL_VERSION, NO_SPEECH, Estimator, SnrEstimate, snr_of, split_energy
from mmf.snr.pieces import LONG_PIECE, Pieces
from mmf.snr.regressors import regressors, selector_inputs
from mmf.units import Floats, Hertz, Samples

METHOD = "regression"
_LEAST_ACTIVITY = 0.01


def features(samples: Samples, sample_rate: Hertz) -> tuple[Floats, Floats]:
    """A clip's regressors, and its inputs to the selector."""
    contours = Contours.of(resample(samples, sample_rate, SAMPLE_RATE))
    return regressors(contours), selector_inputs(contours)


@dataclass(frozen=True)
class RegressionEstimator(Estimator):
    noises: tuple[str, ...]
    weights: Floats  # (noises, 312 + 1, 3); the last row is the intercept
    selector: OnnxModel | None  # None where there is one noise, and so no choice

    def for_noise(self, noise: str) -> Self:
        """The known-noise mode."""
        check_choice("noise type", noise, self.noises)
        return replace(self, noises=(noise,), weights=self.weights[[self.noises.index(noise)]], selector=None)

    def predict(self, ratios: Floats, percentiles: Floats) -> Floats:
        """Each clip's `global_snr_db`, `snr_db` and `speech_fraction`, from its `features`.

        The paper predicts the first alone. Selecting a model set needs the second.
        """
        chosen = self.selector(percentiles)[0].argmax(axis=1) if self.selector else np.zeros(len(ratios), int)
        return np.einsum("cr,crt->ct", ratios, self.weights[chosen, :-1]) + self.weights[chosen, -1]

    def estimate(self, blocks: Iterable[Samples], sample_rate: Hertz) -> SnrEstimate:
        pieces = Pieces(blocks, sample_rate, LONG_PIECE)
        tallies = [self._tally(piece, sample_rate) for piece in pieces]
        if not tallies:
            return NO_SPEECH
        speech, noise, active_speech, active_noise, length, active_length = np.sum(tallies, axis=0).tolist()
        return SnrEstimate(
            snr_of(active_speech / active_length, active_noise / length),
            snr_of(speech, noise),
            None,
            active_length / length * pieces.sounding_share,
        )

    def _tally(self, samples: Samples, sample_rate: Hertz) -> tuple[float, ...]:
        """Energies and lengths that add up over pieces, and give back the prediction for one piece."""
        ratios, percentiles = features(samples, sample_rate)
        global_snr, snr, activity = self.predict(ratios[None], percentiles[None])[0]
        activity = float(np.clip(activity, _LEAST_ACTIVITY, 1))
        energy = float(np.square(samples, dtype=np.float64).sum())
        active_speech, active_noise = split_energy(energy, snr)
        lengths = len(samples), activity * len(samples)
        return *split_energy(energy, global_snr), active_speech * activity, active_noise, *lengths

    def save(self, folder: storage.PathLike) -> None:
        settings = {"method": METHOD, "noises": list(self.noises)}
        networks = {"selector": self.selector.onnx} if self.selector else {}
        storage.save(folder, MODEL_KIND, MODEL_VERSION, storage.Contents(settings, {"weights": self.weights}, networks))

    @classmethod
    def from_contents(cls, contents: storage.Contents) -> Self:
        selector = OnnxModel(contents.networks["selector"]) if contents.networks else None
        return cls(tuple(contents.settings["noises"]), contents.arrays["weights"], selector)
