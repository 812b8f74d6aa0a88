"""Trains the neural state density. It needs PyTorch; running the result does not."""

from collections.abc import Sequence

import numpy as np

from mmf.audio import Noise
from mmf.database.neural_density import NeuralDensity
from mmf.errors import MissingExtraError, require
from mmf.hmm import ModelSet
from mmf.runtime.seeds import seeded
from mmf.training import augmentation, synthetic_noise
from mmf.training.density.scenes import SceneMaker
from mmf.training.events import random_event_noise
from mmf.training.settings import Listening, NetworkSettings
from mmf.training.speech import Example
from mmf.units import Hertz, Samples

_CLIP_SECONDS = 6
_UNCHANGED_SHARE = 0.3  # of the noise clips, which are the recordings as they were given


def can_train_network() -> bool:
    try:
        return bool(require("torch", "train") and require("onnx", "train"))
    except MissingExtraError:
        return False


def train_density(
    examples: Sequence[Example],
    aligner: ModelSet,
    noises: Sequence[Samples],
    other_speech: Sequence[Example],
    listening: Listening,
    settings: NetworkSettings,
    seed: int,
) -> NeuralDensity:
    """The network learns `aligner`'s states, so that it can be interpolated with every set grown from that one."""
    require("torch", "train")
    from mmf.training.density.fitting import fit_density

    return fit_density(
        scene_maker(examples, aligner, noises, other_speech, listening, settings, seed), aligner, settings, seed
    )


def scene_maker(
    examples: Sequence[Example],
    aligner: ModelSet,
    noises: Sequence[Samples],
    other_speech: Sequence[Example],
    listening: Listening,
    settings: NetworkSettings,
    seed: int,
) -> SceneMaker:
    rate, rng = listening.features.sample_rate, seeded(seed, "noise pool")
    spoken = (example.speech.samples for example in other_speech or examples)
    voices = [np.resize(samples, max(len(samples), 2 * rate)) for samples in spoken]
    count = min(settings.steps // 3, 2000) if settings.noises == "any" else 0
    length = _CLIP_SECONDS * rate
    events = [
        random_event_noise(length, rate, rng)
        if index % 2
        else synthetic_noise.speech_like_noise(length, rate, rng, noises, voices)
        for index in range(count)
    ]
    prepared = [Noise.prepare(samples, rate, "g712") for samples in events if samples.any()]
    pool = _noise_pool(noises, voices, rate, settings, rng)
    return SceneMaker(examples, aligner, pool, prepared, other_speech, listening, settings)


def _noise_pool(
    recordings: Sequence[Samples],
    voices: Sequence[Samples],
    rate: Hertz,
    settings: NetworkSettings,
    rng: np.random.Generator,
) -> list[Noise]:
    unchanged = [Noise.prepare(samples, rate, "g712") for samples in recordings]
    length, count = _CLIP_SECONDS * rate, min(settings.steps // 2, 2000)

    def clip(index: int) -> Noise:
        if settings.noises == "given" or rng.random() < _UNCHANGED_SHARE:
            return unchanged[index % len(unchanged)]
        if settings.noises == "varied" or rng.random() < 0.3:
            samples = augmentation.vary_noise(recordings[index % len(recordings)], length, rate, rng)
        else:
            draw = synthetic_noise.speech_like_noise if rng.random() < 0.35 else synthetic_noise.random_noise
            samples = draw(length, rate, rng, recordings, voices)
        return Noise.prepare(samples, rate, "g712") if samples.any() else unchanged[0]

    return [clip(index) for index in range(max(count, len(recordings)))]
