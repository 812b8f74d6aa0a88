"""How far the Wiener-filtered bands lie from the clean speech."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mmf.enhancement.bands import BINS, CENTRES, to_bands
from mmf.enhancement.framing import FRAME_SECONDS

_COMPRESSION = 0.5
_PHASE_SHARE = 0.3
_LOUDNESS_WEIGHT = 0.3
_ENVELOPE_WEIGHT = 1.5
_ENVELOPE_FRAMES = 24
_LOST_WEIGHT = 0.1  # for each dB
_FREE_LOSS_DB = 0.5
_CLEAN_RATIO = 30
_INAUDIBLE = 1e-5  # of the speech's mean power in a bin
_FAINT = 3e-4

_WIDTHS = torch.from_numpy(to_bands(np.ones((1, BINS), np.float32))[0])


def _pooling(position: np.ndarray, count: int) -> Tensor:
    """(BANDS, count) triangles that sum bands around the whole numbers of `position`."""
    return torch.from_numpy(np.maximum(1 - np.abs(position[:, None] - np.arange(count)), 0).astype(np.float32))


_HERTZ = CENTRES / FRAME_SECONDS
_HALF_BARKS = _pooling(2 * 6 * (np.arcsinh(_HERTZ / 600) - np.arcsinh(125 / 600)), 36)
_BARK_MEANS = _HALF_BARKS / (_WIDTHS @ _HALF_BARKS)
_THIRD_OCTAVES = _pooling(3 * np.log2(_HERTZ / 150), 15)


def enhancement_loss(log_snr: Tensor, noisy: Tensor, speech: Tensor, cross: Tensor) -> Tensor:
    """All are (clips, frames, BANDS), with speech near 1. `cross` is the real part of speech × conjugate noisy."""
    gain = torch.sigmoid(log_snr).square()
    enhanced = gain * noisy
    return (
        _spectral_error(enhanced / _WIDTHS, speech / _WIDTHS, cross * torch.rsqrt(noisy * speech + 1e-20))
        + _LOUDNESS_WEIGHT * _loudness_error(enhanced @ _BARK_MEANS, speech @ _BARK_MEANS)
        + _ENVELOPE_WEIGHT * _envelope_error(enhanced @ _THIRD_OCTAVES, speech @ _THIRD_OCTAVES)
        + _LOST_WEIGHT * _clean_speech_lost(gain * speech, speech, noisy + speech - 2 * cross)
    )


def _spectral_error(enhanced: Tensor, speech: Tensor, coherence: Tensor) -> Tensor:
    """The squared error of compressed magnitudes. Bands whose phase is mostly the noise's aim lower."""
    estimate, target = (_power(each + _INAUDIBLE, _COMPRESSION / 2) for each in (enhanced, speech))
    error = (estimate - target).square() + 2 * _PHASE_SHARE * (1 - coherence) * estimate * target * (
        speech > _INAUDIBLE
    )
    return (error.mean(dim=(1, 2)) + 1e-4).sqrt().mean()


def _loudness_error(enhanced: Tensor, speech: Tensor) -> Tensor:
    """Loudness differences in critical bands, as PESQ weighs them: added sound and the worst moments count most."""
    estimate, target = (_power(each + _INAUDIBLE, 0.23) for each in (enhanced, speech))
    audible = functional.relu((estimate - target).abs() - 0.2 * torch.minimum(estimate, target).detach())
    added = (((enhanced + _FAINT) / (speech + _FAINT)).clamp(2, 10) - 2) * 1.5
    by_frame = (audible.square().mean(dim=2) + 1e-6).sqrt() + 0.3 * (audible * added).mean(dim=2)
    return _power(by_frame.square().square().mean(dim=1), 0.25).mean()


def _envelope_error(enhanced: Tensor, speech: Tensor) -> Tensor:
    """One minus the correlation of third-octave envelopes over 0.4 s, on which intelligibility rests."""
    estimate, target = (
        (each + _FAINT).sqrt().unfold(1, _ENVELOPE_FRAMES, _ENVELOPE_FRAMES // 2) for each in (enhanced, speech)
    )
    estimate, target = (each - each.mean(dim=3, keepdim=True) for each in (estimate, target))
    spread = target.square().sum(dim=3)
    correlation = (estimate * target).sum(dim=3) * torch.rsqrt(estimate.square().sum(dim=3) * spread + 1e-8)
    spoken = spread / (spread + 1)
    return (spoken * (1 - correlation)).sum() / (spoken.sum() + 1)


def _clean_speech_lost(kept: Tensor, speech: Tensor, noise: Tensor) -> Tensor:
    """In dB, over each 0.4 s that is nearly free of noise. A rare lost word hardly moves the other terms."""
    kept, speech, noise = (
        each.sum(dim=2).unfold(1, _ENVELOPE_FRAMES, _ENVELOPE_FRAMES // 2).mean(dim=2) for each in (kept, speech, noise)
    )
    clean = (speech > _CLEAN_RATIO * noise) & (speech > 0.03 * speech.mean(dim=1, keepdim=True))
    lost = 10 * torch.log10((speech + _FAINT) / (kept + _FAINT))
    return ((lost - _FREE_LOSS_DB).relu() * clean).sum() / (clean.sum() + 1)


def _power(values: Tensor, exponent: float) -> Tensor:
    """Several times as fast as `pow`."""
    return (values.log() * exponent).exp()
