"""The regression paper's 312 energy ratios, and the percentiles from which its selector picks a noise model."""

import numpy as np

from mmf.snr.contours import Contours
from mmf.units import Floats, decibels

# Where each feature's regressors lie among the 312.
FEATURE_SETS = {"energy": slice(0, 24), "ltsv": slice(24, 240), "pitch": slice(240, 276), "voicing": slice(276, 312)}

_PERCENTILES = np.linspace(0, 1, 21)

_SMOOTHING = (5, 10, 15, 20, 25, 30)  # frames
_ENERGY_FOR_LTSV = [_SMOOTHING.index(frames) for frames in (10, 20, 30)]
_ENERGY_FOR_VOICE = [_SMOOTHING.index(10)]
# Table II: each low window is paired with its mirror image at the top, in both orders.
_WINDOWS = ((0.05, 0.15), (0.10, 0.20))
_VOICE_WINDOWS = (*_WINDOWS, (0.15, 0.25))
_LEAST_RATIO = 1e-2
_LEAST_ENERGY = 1e-6


def regressors(contours: Contours) -> Floats:
    """The 312 values of 10 log10(|E_cd − E_ab| / E_ab), at least −20 dB.

    The paper has no bars, but half of its rows make the difference negative.
    """
    from scipy.ndimage import median_filter

    energy = _moving_averages(contours.energy)
    ltsv = _moving_averages(contours.ltsv).reshape(-1, energy.shape[1])
    pitch = np.array([median_filter(contours.pitch, frames, mode="nearest") for frames in _SMOOTHING])
    voicing = _moving_averages(contours.voicing)
    # Unvoiced frames all have a pitch of 0: among equals, the more voiced ranks higher.
    pitch_order = (pitch + 0.1 * voicing).argsort()
    ranked_by_feature = [
        (np.sort(energy), _WINDOWS),
        (energy[_ENERGY_FOR_LTSV][:, ltsv.argsort()], _WINDOWS),
        (energy[_ENERGY_FOR_VOICE][:, pitch_order], _VOICE_WINDOWS),
        (energy[_ENERGY_FOR_VOICE][:, voicing.argsort()], _VOICE_WINDOWS),
    ]
    return np.concatenate([_ratios(ranked, windows) for ranked, windows in ranked_by_feature]).astype(np.float32)


def selector_inputs(contours: Contours) -> Floats:
    """Percentiles 0, 5, ..., 100 of each contour; energies and LTSV in decibels."""
    powers = np.vstack([contours.energy, contours.ltsv, contours.band_energy, contours.band_ltsv])
    ranks = np.rint(_PERCENTILES * (powers.shape[1] - 1)).astype(int)
    voice = np.sort([contours.pitch, contours.voicing])[:, ranks]
    return np.vstack([decibels(np.sort(powers)[:, ranks] + _LEAST_ENERGY), voice]).ravel().astype(np.float32)


def _moving_averages(values: Floats) -> Floats:
    from scipy.ndimage import uniform_filter1d

    return np.array([uniform_filter1d(values, frames, mode="nearest") for frames in _SMOOTHING])


def _ratios(ranked: Floats, windows: tuple[tuple[float, float], ...]) -> Floats:
    """`ranked` holds energies whose last axis is in the order of a feature."""
    frames, ratios = ranked.shape[-1], []
    for start, end in windows:
        span = slice(int(start * frames), max(int(end * frames), int(start * frames) + 1))
        low, high = (side[..., span].mean(axis=-1).ravel() + _LEAST_ENERGY for side in (ranked, ranked[..., ::-1]))
        ratios += [abs(high - low) / low, abs(high - low) / high]
    return decibels(np.maximum(np.concatenate(ratios), _LEAST_RATIO))
