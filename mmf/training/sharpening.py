"""Sharpens a database's Gaussians by MMI: each transcript is made likelier than any other string of the words.

Baum-Welch fits each word by itself, so breaths and the ends of slow words fit some other word well enough to be heard.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mmf.audio import Noise, add_noise
from mmf.database import Database, NoisySet
from mmf.features.gaussians import GaussianMixtures
from mmf.hmm import word_loop
from mmf.hmm.baum_welch import accumulate, separate
from mmf.hmm.network import path_of_loop
from mmf.observation import observe
from mmf.runtime.progress import track
from mmf.runtime.seeds import seeded
from mmf.training.speech import Example
from mmf.units import Decibels, Floats

_SHARPNESS = 0.05  # Gaussians are so sure of themselves that no rival would count otherwise
_CLEAN_SHARE = 0.15
_SNRS: tuple[Decibels, Decibels] = (0, 20)


def sharpened(
    database: Database, examples: Sequence[Example], noises: Sequence[Noise], passes: int, seed: int = 0
) -> Database:
    """The multi-style set learns, in fresh noise at each pass. The selected sets grew from it, and move as it does."""
    model, rng = database.multi_style, seeded(seed, "sharpen")
    loop, path_of = word_loop(model.topology), cache(partial(path_of_loop, model.topology))
    for _ in track(range(passes), "Sharpening"):
        heard = list(_heard(database, examples, noises, rng))
        said = accumulate(model, ((path_of(words), features) for words, features in heard), _SHARPNESS)
        fitting = (features for position, (_, features) in enumerate(heard) if position not in said.unaligned)
        model = separate(model, said, accumulate(model, ((loop, features) for features in fitting), _SHARPNESS))
    before, after = database.multi_style.densities, model.densities
    return replace(
        database, word_models=model, sets={name: _moved(each, before, after) for name, each in database.sets.items()}
    )


def _heard(
    database: Database, examples: Sequence[Example], noises: Sequence[Noise], rng: np.random.Generator
) -> Iterator[tuple[tuple[str, ...], Floats]]:
    for example in examples:
        samples = example.speech.samples
        if rng.random() >= _CLEAN_SHARE:
            noise = noises[int(rng.integers(len(noises)))]
            samples = add_noise(example.speech, noise, rng.uniform(*_SNRS), rng).samples
        if observation := observe(samples, database.features, database.preprocessing):
            yield example.words, observation.features


def _moved(noisy: NoisySet, before: GaussianMixtures, after: GaussianMixtures) -> NoisySet:
    """Each mean moves by as many of its own deviations, and each variance changes by the same factor."""
    own = noisy.model.densities
    ratios = own.variances / before.variances
    densities = replace(
        own, means=own.means + (after.means - before.means) * np.sqrt(ratios), variances=after.variances * ratios
    )
    return replace(noisy, model=replace(noisy.model, densities=densities))
