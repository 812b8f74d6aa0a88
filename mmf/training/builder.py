"""Builds a whole model database from speech and noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from mmf.audio import Noise, resample
from mmf.database import Condition, Database, NoisySet, bundled_network
from mmf.database.speech_network import SpeechNetwork
from mmf.errors import require
from mmf.features.views import WIDE_RATE
from mmf.hmm import ModelSet, Topology
from mmf.noise.classifier import NoiseClassifier
from mmf.runtime.parallel import Workers
from mmf.runtime.progress import track
from mmf.runtime.seeds import seeded
from mmf.training.model_sets import TrainingSet, train_from_flat_start, train_from_seed
from mmf.training.own_words import HeldOut, Recording, train_words
from mmf.training.remixing import remember
from mmf.training.settings import Listening, NetworkSettings, TrainingSettings
from mmf.training.speech import Example, hear
from mmf.training.vocabulary import choose_topology, rare_words
from mmf.units import Decibels, Hertz, Samples

_LEAST_SECONDS = 1000  # a smaller corpus is mixed several times, with other stretches of noise
_MOST_COPIES = 10


@dataclass(frozen=True)
class Trained:
    database: Database
    unaligned: list[str]  # ids of the utterances that are too short for their transcripts, or do not match them
    rare_words: dict[str, int]  # with how often each is said
    held_out: HeldOut | None = None


def train_database(
    examples: Sequence[Example],
    noises: Mapping[str, Sequence[Samples]],
    settings: TrainingSettings | None = None,
    workers: Workers | None = None,
) -> Trained:
    """`noises` holds each type's mono recordings, at the features' sample rate."""
    settings = settings or TrainingSettings()
    features = settings.listening.features
    classifier = NoiseClassifier.train(noises, features, settings.classifier, settings.seed)
    mixable = {name: join_noise(clips, features.sample_rate, name) for name, clips in noises.items()}
    topology = choose_topology(examples, settings.states, features)
    data = multi_style_data(
        examples, list(mixable.values()), settings.multi_style_snrs_db, topology, settings.listening, settings.seed
    )
    multi_style, unaligned = train_from_flat_start(data, settings.schedule), data.unaligned
    del data  # the largest thing in memory
    conditions = [Condition(name, snr_db) for name in noises for snr_db in settings.snrs_db]
    task = partial(_train_condition, examples, mixable, multi_style, settings)
    trained = track((workers or Workers()).map(task, conditions), "Training sets", len(conditions))
    sets = dict(zip(conditions, trained, strict=True))
    exemplars = remember(examples, multi_style, settings.listening, settings.seed)
    database = Database(features, classifier, multi_style, sets, settings.listening.preprocessing, exemplars)
    gaussians = Trained(database, sorted(unaligned), rare_words(examples))
    if settings.network is None:
        return gaussians
    recordings = [clip for clips in noises.values() for clip in clips]
    return with_network(gaussians, *as_wide_band(examples, recordings, features.sample_rate), settings)


def with_network(
    trained: Trained,
    recordings: Sequence[Recording],
    noises: Sequence[Samples],
    settings: TrainingSettings,
    network: SpeechNetwork | None = None,
) -> Trained:
    """Teach the words to a speech network too: by default, the bundled one. The audio is at 16 kHz."""
    require("torch", "train")
    network = replace(network or bundled_network(), trained=None)
    layer = settings.network or NetworkSettings()
    words, held_out = train_words(trained.database, network, recordings, noises, layer, settings.seed)
    return replace(
        trained, database=replace(trained.database, network=replace(network, trained=words)), held_out=held_out
    )


def as_wide_band(
    examples: Sequence[Example], noises: Sequence[Samples], sample_rate: Hertz
) -> tuple[list[Recording], list[Samples]]:
    """One copy of each utterance, for callers who have only the Gaussians' narrow-band audio."""
    copies = {example.id: example for example in examples}.values()
    recordings = [
        Recording(each.words, resample(each.speech.samples, sample_rate, WIDE_RATE), each.speaker) for each in copies
    ]
    return recordings, [resample(each, sample_rate, WIDE_RATE) for each in noises]


def join_noise(clips: Sequence[Samples], sample_rate: Hertz, name: str = "noise") -> Noise:
    return Noise.prepare(np.concatenate(clips), sample_rate, "g712", name)


def multi_style_data(
    examples: Sequence[Example],
    noises: Sequence[Noise],
    snrs_db: Sequence[Decibels],
    topology: Topology,
    listening: Listening,
    seed: int,
) -> TrainingSet:
    """Every example once clean and once at each SNR, with the noises taking turns."""
    rng = seeded(seed, "multi-style")
    shares = [
        hear(examples[(position + turn) % len(noises) :: len(noises)], noise, snr_db, listening, rng)
        for turn, snr_db in enumerate(snrs_db)
        for position, noise in enumerate(noises)
    ]
    return TrainingSet(topology, chain(hear(examples, None, 0, listening, rng), *shares))


def selected_data(
    examples: Sequence[Example], noise: Noise, condition: Condition, topology: Topology, listening: Listening, seed: int
) -> TrainingSet:
    seconds = sum(len(example.speech.samples) for example in examples) / noise.sample_rate
    copies = min(int(np.ceil(_LEAST_SECONDS / seconds)), _MOST_COPIES)
    return TrainingSet(
        topology, hear(list(examples) * copies, noise, condition.snr_db, listening, seeded(seed, condition))
    )


def _train_condition(
    examples: Sequence[Example],
    noises: Mapping[str, Noise],
    start: ModelSet,
    settings: TrainingSettings,
    condition: Condition,
) -> NoisySet:
    data = selected_data(
        examples, noises[condition.noise], condition, start.topology, settings.listening, settings.seed
    )
    return train_from_seed(data, start, settings.schedule, settings.selected_passes)
