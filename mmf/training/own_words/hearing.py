"""A user's recordings in other voices, rooms and noises, as the speech network hears them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mmf.audio import resample
from mmf.database import Database
from mmf.database.speech_network import NetworkStream, SpeechNetwork
from mmf.features.views import FRAMES_A_STEP, WIDE_RATE, band_meter
from mmf.hmm.phones import SILENCE
from mmf.runtime.progress import track
from mmf.runtime.seeds import seeded
from mmf.training.augmentation import change_speed, log_uniform
from mmf.training.backgrounds import crowds, machines
from mmf.training.scenes import NoiseSource, SceneSettings, Simulator
from mmf.training.settings import Listening
from mmf.training.sounds import Sounds
from mmf.training.word_states import align_states
from mmf.units import Floats, Integers, Samples

_SCENES = SceneSettings(snrs_db=(0, 22), clean=0.3, telephone=0.15, loud_sound=0, damaged=0.04)
_SECONDS, _MOST_COPIES = 5400, 40  # of simulated audio in all, and of one recording
_BACKWARDS_EVERY = 4
_HOP = WIDE_RATE // 100


class Recording(NamedTuple):
    words: tuple[str, ...]
    samples: Samples  # at 16 kHz
    speaker: str | None = None


class Hearing(NamedTuple):
    recording: int
    words: tuple[str, ...]  # none, if it is other speech
    hidden: np.ndarray  # (steps, bytes)
    silence: Floats  # its score at each step
    classes: Integers  # 0 is anything else, and `s + 1` is state `s`


def simulate(
    network: SpeechNetwork,
    recordings: Sequence[Recording],
    noises: Sequence[Samples],
    database: Database,
    state_counts: dict[str, int],
    seed: int,
) -> Iterator[Hearing]:
    speech = Sounds.of_speech((each.samples for each in recordings), WIDE_RATE)
    places = Sounds.of_noise(noises, WIDE_RATE)
    sounds = zip((places, machines(WIDE_RATE, 30), crowds(speech, 10)), (0.7, 0.2, 0.1), strict=True)
    simulator = Simulator([NoiseSource(*each) for each in sounds], places, _SCENES)
    copies = int(np.clip(_SECONDS * WIDE_RATE / speech.lengths.sum(), 2, _MOST_COPIES))
    for index in track(range(len(speech)), "Hearing the words in noise"):
        words, rng = recordings[index].words, seeded(seed, "words", index)
        if (classes := _classes(speech[index], words, database, state_counts)) is None:
            continue
        for copy in range(copies):
            backwards, speed = (copy + index) % _BACKWARDS_EVERY == 0, log_uniform(rng, 0.85, 1.2)
            hop = round(_HOP * log_uniform(rng, 0.8, 1.25) / speed)
            before, after = int(rng.integers(30)) * (rng.random() < 0.6), int(rng.integers(1, 20))
            played = np.pad(speech[index][:: -1 if backwards else 1], (before * _HOP, after * _HOP))
            bands = band_meter(WIDE_RATE, hop)(simulator(change_speed(played, speed), rng).mixture)
            heard = _hear(network, bands)
            if not backwards:
                frames = (np.arange(len(heard.hidden)) + 0.5) * FRAMES_A_STEP * hop * speed / _HOP - before
                heard = heard._replace(
                    words=words, classes=classes[np.floor(frames).astype(int).clip(-1, len(classes) - 1)]
                )
            yield heard._replace(recording=index)


def remembered_speech(network: SpeechNetwork) -> list[Hearing]:
    return [_hear(network, bands) for bands in network.remembered_scenes()]


def _hear(network: SpeechNetwork, bands: Floats) -> Hearing:
    steps = NetworkStream(network).push_bands(bands, last=True)
    return Hearing(-1, (), steps.hidden, steps.scores[:, SILENCE].copy(), np.zeros(len(steps.hidden), np.int64))


def _classes(samples: Samples, words: Sequence[str], database: Database, counts: dict[str, int]) -> Integers | None:
    """One for each 10 ms, and a last one for the silence around the recording."""
    features, model = database.features, database.multi_style
    narrow = resample(samples, WIDE_RATE, features.sample_rate)
    if (aligned := align_states(narrow, words, model, Listening(features, database.preprocessing))) is None:
        return None
    firsts, classes = np.cumsum([1, *counts.values()]), np.zeros(len(samples) // _HOP + 1, np.int64)
    pairs = zip(firsts, counts.values(), model.topology.state_counts, strict=False)
    table = np.concatenate([*(first + np.arange(many) * few // many for first, few, many in pairs), [0, 0, 0]])
    classes[(aligned.frames * features.hop_seconds * 100).round().astype(int)] = table[aligned.states]
    return classes
