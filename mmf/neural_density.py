"""A small network as the multi-style state density."""

from dataclasses import dataclass

import numpy as np

from mmf.features.mfcc import log_mel
from mmf.hmm.model_set import SILENCE_STATES
from mmf.network import Network
from mmf.observation import Observation
from mmf.units import Floats

FRAMES_A_STEP = 2
_GAUSSIAN_SCALE = 0.25  # Gaussians overstate their evidence, since neighbouring frames are alike


def network_inputs(observation: Observation) -> Floats:
    """(3, filters, frames): the log mel spectrum over the speech level, over its own mean, and over the noise.

    The second view hides the channel, and the third tells the network the noise and each band's SNR.
    """
    activity = observation.activity
    spectrum = log_mel(observation.bands, activity.speech_power, observation.settings)
    speech = activity.speech if activity.has_speech else activity.noise
    masks = np.array([np.zeros_like(speech), speech, activity.noise], np.float32)
    references = masks @ spectrum / np.maximum(masks.sum(axis=1, keepdims=True), 1)
    return np.ascontiguousarray(spectrum.T) - references[:, :, None]


@dataclass(frozen=True, eq=False)
class NeuralDensity:
    """Its classes are the HMM states, then one for speech outside the vocabulary."""

    network: Network
    log_priors: Floats

    def log_posteriors(self, observation: Observation) -> Floats:
        """(classes, steps), with `FRAMES_A_STEP` frames to a step."""
        return self.network(network_inputs(observation)[None])[0][0]

    def log_likelihoods(self, log_posteriors: Floats, frames: int) -> Floats:
        """(frames, states) of log p(frame | state) / p(frame). The silence states also stand for other speech."""
        scaled = log_posteriors - self.log_priors[:, None]
        silence = scaled[-1 - SILENCE_STATES : -1]
        np.maximum(silence, log_posteriors[-1] - self.log_priors[-2 - SILENCE_STATES // 2], out=silence)
        return np.take(scaled[:-1], np.arange(frames) // FRAMES_A_STEP, axis=1).T

    def rescaled(self, log_likelihoods: Floats) -> Floats:
        """Bring Gaussian (frames, states) log-likelihoods to the same form, so that the two can be interpolated."""
        tempered = log_likelihoods.T * np.float32(_GAUSSIAN_SCALE)
        tempered -= np.logaddexp.reduce(tempered + self.log_priors[:-1, None])
        return tempered.T
