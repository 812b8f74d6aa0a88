"""Adds a noise type to a database from the noise's recording alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmf.adaptation.vts import add_noise_to_densities
from mmf.database import Condition, Database, NoisySet
from mmf.errors import ModelError, SettingError
from mmf.features.mfcc import measure_bands, static_cepstra, with_deltas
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
    classifier = database.classifier.joined(
        NoiseClassifier.train({name: recordings}, settings, database.classifier.settings)
    )
    samples = np.concatenate(recordings)
    power = measure_bands(samples, settings).telephone_power
    bands = listen(samples, settings, database.preprocessing).take(power > 1e-6 * power.mean())
    sets = dict(database.sets)
    for snr_db in sorted({condition.snr_db for condition in database.sets}):
        ratio = 10 ** (-(snr_db + _LOUD_OVER_ACTIVE) / 10)
        offset = level_offset(ratio, settings)
        cepstra, speech_means = (
            static_cepstra(bands, float(power.mean()) / ratio, settings),
            clean.densities.means.copy(),
        )
        cepstra[:, 0] += offset
        speech_means[:, 0] += offset - level_offset(0, settings)
        speech = clean.densities.with_means(speech_means)
        densities = add_noise_to_densities(speech, with_deltas(cepstra, settings), settings)
        model = replace(database.multi_style, densities=densities)
        sets[Condition(name, snr_db)] = NoisySet(model, cepstra.mean(axis=0))
    return replace(database, classifier=classifier, sets=sets)
