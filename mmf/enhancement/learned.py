"""The learned estimator of the a priori SNR, and its stored form."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from mmf.enhancement.bands import BANDS, BINS, FEATURES, BandFeatures, to_bins
from mmf.enhancement.classical import ModifiedTwoStep, Tracker
from mmf.files import storage
from mmf.runtime.onnx_model import OnnxModel
from mmf.units import Floats

HISTORY = 2
LOOKAHEAD = 2
BUNDLED_FOLDER = storage.BUNDLED / "enhancer"

_KIND, _VERSION = "speech enhancer", 1
_WIDEST_LOG_SNR = 30
_TOP_BANDS = 4


@dataclass(frozen=True)
class EnhancerModel:
    """`network` takes (1, HISTORY + frames + LOOKAHEAD, BANDS, FEATURES) features and a (2, 1, `state_size`) state.

    It returns the (1, frames, BANDS) natural logarithm of ξ, and the next state.
    """

    network: OnnxModel
    state_size: int

    def save(self, folder: storage.PathLike) -> None:
        contents = storage.Contents({"state_size": self.state_size}, networks={"network": self.network.onnx})
        storage.save(folder, _KIND, _VERSION, contents)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        contents = storage.load(folder, _KIND, _VERSION)
        return cls(OnnxModel(contents.networks["network"]), contents.settings["state_size"])


@cache
def bundled_model() -> EnhancerModel:
    return EnhancerModel.load(BUNDLED_FOLDER)


class Learned:
    """A `PriorEstimator` for sine frames. `tracker` follows the bins above the network's bands, if there are any."""

    lookahead = LOOKAHEAD

    def __init__(self, model: EnhancerModel, bins: int, tracker: Tracker) -> None:
        self._network = model.network
        self._state = np.zeros((2, 1, model.state_size), np.float32)
        self._features = BandFeatures()
        self._context = np.zeros((HISTORY, BANDS, FEATURES), np.float32)
        self._treble = ModifiedTwoStep(bins - BINS, tracker) if bins > BINS else None

    def __call__(self, power: Floats) -> Floats:
        seen = len(self._context) - HISTORY
        features = np.concatenate([self._context, self._features(power[seen:])])
        self._context = features[-HISTORY - LOOKAHEAD :]
        (log_snr,), self._state = self._network(features[None], self._state)
        np.clip(log_snr, -_WIDEST_LOG_SNR, _WIDEST_LOG_SNR, out=log_snr)
        prior = np.exp(to_bins(log_snr, min(power.shape[1], BINS)))
        if self._treble is None:
            return prior
        # Up there, keep only what stands above the noise while the highest bands hold speech.
        treble = self._treble(np.ascontiguousarray(power[:-LOOKAHEAD, BINS:]))
        return np.hstack([prior, np.minimum(treble, np.exp(log_snr[:, -_TOP_BANDS:].mean(axis=1, keepdims=True)))])
