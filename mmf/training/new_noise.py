"""Adds a noise type to a database from the noise's recording alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmf.adaptation import Jacobian
from mmf.adaptation.vts import add_noise_to_densities
from mmf.database import Condition, Database, NoisySet
from mmf.errors import ModelError, SettingError
from mmf.features.mfcc import Bands, measure_bands, static_cepstra, with_deltas
from mmf.gaussians import GaussianMixtures
from mmf.noise.classifier import NoiseClassifier
from mmf.observation import level_offset, listen
from mmf.units import Decibels, Samples

_LOUD_OVER_ACTIVE: Decibels = 2  # features are relative to the louder speech frames, and SNRs to the active level


def add_noise_type(database: Database, name: str, recordings: Sequence[Samples]) -> Database:
    """`recordings` are mono, at the database's rate. The new type gets a set at each SNR that the others have."""
    settings, clean = database.features, database.clean
    if clean is None or settings.cmvn or settings.log_energy:
        raise ModelError("this database has no clean set with plain cepstra to adapt from")
    if name in database.classifier.noises:
        raise SettingError(f"the database already knows a noise named {name!r}: give this one another name")
    added = NoiseClassifier.train({name: recordings}, settings, database.classifier.settings)
    samples = np.concatenate(recordings)
    power = measure_bands(samples, settings).telephone_power
    bands = listen(samples, settings, database.preprocessing).take(power > 1e-6 * power.mean())
    sets = {
        Condition(name, snr_db): _predict_set(database, clean.densities, bands, float(power.mean()), snr_db)
        for snr_db in sorted({condition.snr_db for condition in database.sets})
    }
    return replace(database, classifier=database.classifier.joined(added), sets={**database.sets, **sets})


def _predict_set(database: Database, clean: GaussianMixtures, noise: Bands, power: float, snr_db: Decibels) -> NoisySet:
    """Half of each state is predicted from clean speech, and half adapted from the nearest trained set.

    The first half knows how this noise varies, and the second what a linear model misses.
    """
    settings, ratio = database.features, 10 ** (-(snr_db + _LOUD_OVER_ACTIVE) / 10)
    cepstra, speech_means = static_cepstra(noise, power / ratio, settings), clean.means.copy()
    cepstra[:, 0] += level_offset(ratio, settings)
    speech_means[:, 0] += level_offset(ratio, settings) - level_offset(0, settings)
    predicted = add_noise_to_densities(clean.with_means(speech_means), with_deltas(cepstra, settings), settings)
    heard = cepstra.mean(axis=0)
    nearest = min(
        (each for condition, each in database.sets.items() if condition.snr_db == snr_db),
        key=lambda each: (len(each.model.densities.weights), np.linalg.norm((each.noise_cepstrum - heard)[1:])),
    )  # sets that were predicted themselves are larger, so they come last
    adapted = Jacobian(nearest.model.densities, nearest.noise_cepstrum, settings).adapt(heard, zero_level=False)
    halves = [
        (np.r_[one[0], other[0]] / 2, np.r_[one[1], other[1]], np.r_[one[2], other[2]])
        for one, other in zip(predicted.unstack(), adapted.unstack(), strict=True)
    ]
    return NoisySet(replace(nearest.model, densities=GaussianMixtures.stack(halves)), heard)
