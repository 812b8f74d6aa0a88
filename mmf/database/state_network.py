"""The network of a version 1 database, which scores that database's own word states. None is trained any more."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mmf.features.mfcc import log_mel
from mmf.files.storage import Contents
from mmf.hmm.model_set import SILENCE_STATES
from mmf.observation import PADDING_FRAMES, Observation
from mmf.runtime.onnx_model import OnnxModel
from mmf.units import Floats

FRAMES_A_STEP = 2
_FEWEST_FRAMES = 64  # trained on longer scenes, the network doubts a word that lies near both ends of its input
_GENERAL, _PRIORS, _WEIGHTS = "density", "neural/log_priors", "neural/weights/"


def network_inputs(observation: Observation, least_frames: int) -> Floats:
    """(3, filters, frames): the log mel spectrum over the speech level, over its own mean, and over the noise.

    The second view hides the channel, and the third tells the network the noise and each band's SNR.
    An observation always ends in background, and repeats of that make up the length.
    """
    activity = observation.activity
    spectrum = log_mel(observation.bands, activity.speech_power, observation.settings)
    speech = activity.speech if activity.has_speech else activity.noise
    masks = np.array([np.zeros_like(speech), speech, activity.noise], np.float32)
    references = masks @ spectrum / np.maximum(masks.sum(axis=1, keepdims=True), 1)
    if (missing := least_frames - len(spectrum)) > 0:
        spectrum = np.concatenate((spectrum, spectrum[-1 - np.arange(missing) % PADDING_FRAMES]))
    return np.ascontiguousarray(spectrum.T) - references[:, :, None]


@dataclass(frozen=True, eq=False)
class StateNetwork:
    """Its classes are the HMM states, then one for speech outside the vocabulary."""

    network: OnnxModel
    log_priors: Floats
    weights: Mapping[str, Floats] = field(default_factory=dict)  # unrounded; kept so that a database is saved whole
    specialists: Mapping[str, OnnxModel] = field(default_factory=dict)  # the network, trained further in one noise

    def log_posteriors(self, observation: Observation, noise: str | None = None) -> Floats:
        """(classes, steps), with `FRAMES_A_STEP` frames to a step; from the specialist of `noise`, if given."""
        network = self.network if noise is None else self.specialists[noise]
        steps = -(-len(observation.frames) // FRAMES_A_STEP)
        return network(network_inputs(observation, _FEWEST_FRAMES)[None])[0][0, :, :steps]

    def log_likelihoods(self, log_posteriors: Floats, frames: int) -> Floats:
        """(frames, states) of log p(frame | state) / p(frame). The silence states also stand for other speech."""
        scaled = log_posteriors - self.log_priors[:, None]
        silence = scaled[-1 - SILENCE_STATES : -1]
        np.maximum(silence, log_posteriors[-1] - self.log_priors[-2 - SILENCE_STATES // 2], out=silence)
        return np.take(scaled[:-1], np.arange(frames) // FRAMES_A_STEP, axis=1).T

    def to_contents(self) -> Contents:
        """The specialists are numbered in order, since a noise may have any name."""
        arrays = {_WEIGHTS + name: each for name, each in self.weights.items()} | {_PRIORS: self.log_priors}
        networks = {f"specialist{position}": each.onnx for position, each in enumerate(self.specialists.values())}
        return Contents({"specialists": list(self.specialists)}, arrays, {_GENERAL: self.network.onnx, **networks})

    @classmethod
    def from_contents(cls, contents: Contents) -> Self | None:
        if _GENERAL not in contents.networks:
            return None
        arrays, networks, noises = contents.arrays, contents.networks, contents.settings.get("specialists", ())
        weights = {name.removeprefix(_WEIGHTS): each for name, each in arrays.items() if name.startswith(_WEIGHTS)}
        specialists = {noise: OnnxModel(networks[f"specialist{position}"]) for position, noise in enumerate(noises)}
        return cls(OnnxModel(networks[_GENERAL]), arrays[_PRIORS], weights, specialists)
