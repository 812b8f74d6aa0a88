"""What the default estimator is trained to minimise. The cells' shares teach quickly; the clip's SNRs count."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import smooth_l1_loss

from mmf.snr.estimate import LOWEST_SNR
from mmf.training.snr.model import Judgement, decibels, energy_ratios
from mmf.units import Decibels

_CLEAN_SNR: Decibels = 40  # recorded speech has a background of its own, so nothing is labelled cleaner
# Weights beside the SNRs' error in dB.
_CELLS, _FIRST_CELLS, _ACTIVITY, _CALIBRATION, _PRESENCE, _READ_LOW = 12, 4, 0.4, 0.2, 2, 1
_HOPELESS_DB = 8  # larger errors count less and less, or they would drown the rest
_LOW_FOR_CLEAN_DB = 31
_BRIEF_STEPS = 80  # a shorter clip is likely to be a word, so its lack of speech counts for less


def snr_loss(judged: Judgement, speech_powers: Tensor, noise_powers: Tensor, activities: Tensor) -> Tensor:
    """The powers are (clips, steps, BANDS). A clip without speech has an activity of 0."""
    speech, noise = (part.mT[:, :, None] for part in (speech_powers, noise_powers))
    noise = noise + speech.mean(3, keepdim=True) * 10 ** (-_CLEAN_SNR / 10) + 1e-20
    activity = activities[:, None]
    spoken = (activity > 0).float()

    total = speech + noise
    shares, loudness = speech / total, total.sqrt()
    loudness /= loudness.mean((1, 3), keepdim=True)
    cells = _CELLS * cross_entropy(judged.logits, shares, loudness)
    cells += _FIRST_CELLS * cross_entropy(-judged.first_noise_logits, shares, loudness)

    truth = energy_ratios(speech, noise, floor=1e-20).clamp(min=LOWEST_SNR)
    errors = (judged.snrs - truth) * spoken
    distances = smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.3)
    snrs = _HOPELESS_DB * (distances / _HOPELESS_DB).log1p().mean()
    activity_error = decibels(judged.activity / activity.clamp(min=1e-3)) * spoken

    # A Laplace likelihood, whose best scale is the mean absolute error of the two SNRs that users see.
    missed = (errors[:, :1].abs() + (errors[:, 1:] - activity_error).abs()).detach() / 2
    calibration = ((missed / judged.error + judged.error.log()) * spoken).mean()
    presence = cross_entropy(judged.speech_log_odds, spoken, spoken.clamp(min=min(speech.shape[3] / _BRIEF_STEPS, 1)))
    read_low = ((_LOW_FOR_CLEAN_DB - judged.snrs).relu() * (truth > _CLEAN_SNR - 1)).mean()
    usual = cells + snrs + _ACTIVITY * activity_error.abs().mean() + _CALIBRATION * calibration
    return usual + _PRESENCE * presence + _READ_LOW * read_low
