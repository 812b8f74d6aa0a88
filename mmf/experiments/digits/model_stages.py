"""Stages that train model sets and gather them into a database."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmf.audio import resample
from mmf.corpora.digits import SAMPLE_RATE
from mmf.database import Condition, Database, NoisySet, bundled_network
from mmf.experiments.digits.data_stages import load_examples, load_noise
from mmf.files import storage
from mmf.hmm import ModelSet, Topology
from mmf.noise.classifier import ClassifierSettings, NoiseClassifier
from mmf.training import builder, hmmlearn_trainer
from mmf.training.material import Material
from mmf.training.model_sets import train_from_flat_start, train_from_seed
from mmf.training.new_noise import add_noise_type
from mmf.training.settings import Listening, Schedule, TrainingSettings
from mmf.training.sharpening import sharpened
from mmf.training.vocabulary import choose_topology
from mmf.units import Decibels, Floats

_SET = "model set stage"
_MEDLEYS, _MEDLEY_EVERY = 7, 30  # of crowds and of events, beside the recorded scenes; and which clips make one


def multi_style_set(
    out: Path,
    speech: Sequence[Path],
    noises: Sequence[Path],
    snrs_db: Sequence[Decibels],
    states: int | None,
    listening: Listening,
    schedule: Schedule,
    seed: int,
    aligner: Path | None = None,
) -> None:
    """With no noises, it trains on the speech as it is. With an `aligner`, hmmlearn fits the words."""
    examples = load_examples(speech)
    mixable = [builder.join_noise([load_noise(folder)], SAMPLE_RATE) for folder in noises]
    topology = choose_topology(examples, states, listening.features)
    data = builder.multi_style_data(examples, mixable, snrs_db, topology, listening, seed)
    if aligner:
        model = hmmlearn_trainer.fit_from_scratch(data, load_set(aligner), schedule)
    else:
        model = train_from_flat_start(data, schedule)
    _save_set(out, model.topology, model.to_arrays("set"))


def selected_set(
    out: Path,
    speech: Sequence[Path],
    noise: Path,
    condition: Condition,
    multi_style: Path,
    listening: Listening,
    schedule: Schedule,
    passes: int,
    seed: int,
    aligner: Path | None = None,
) -> None:
    start, mixable = load_set(multi_style), builder.join_noise([load_noise(noise)], SAMPLE_RATE)
    data = builder.selected_data(load_examples(speech), mixable, condition, start.topology, listening, seed)
    if aligner:
        noisy = NoisySet(
            hmmlearn_trainer.fit_from_seed(data, load_set(aligner), start, schedule, passes), data.noise_cepstrum
        )
    else:
        noisy = train_from_seed(data, start, schedule, passes)
    _save_set(out, start.topology, noisy.to_arrays("set"))


def whole_database(out: Path, speech: Sequence[Path], noises: Mapping[str, Path], settings: TrainingSettings) -> None:
    recordings = {name: [load_noise(folder)] for name, folder in noises.items()}
    builder.train_database(load_examples(speech), recordings, settings).database.save(out)


def sharpen(out: Path, gaussians: Path, speech: Sequence[Path], material: Path, passes: int, seed: int) -> None:
    sounds = Material.load(material)
    groups = [[sounds.scenes[index]] for index in range(len(sounds.scenes))]
    for clips in (sounds.crowds, sounds.events):
        firsts = range(min(_MEDLEYS, len(clips)))
        groups += [[clips[index] for index in range(first, len(clips), _MEDLEY_EVERY)] for first in firsts]
    narrow = ([resample(each, sounds.scenes.sample_rate, SAMPLE_RATE) for each in group] for group in groups)
    noises = [builder.join_noise(group, SAMPLE_RATE) for group in narrow]
    sharpened(Database.load(gaussians), load_examples(speech), noises, passes, seed).save(out)


def with_typed_words(out: Path, gaussians: Path) -> None:
    replace(Database.load(gaussians), network=bundled_network()).save(out)


def with_word_layer(
    out: Path, gaussians: Path, speech: Sequence[Path], noises: Mapping[str, Path], settings: TrainingSettings
) -> None:
    heard = builder.as_wide_band(load_examples(speech), list(map(load_noise, noises.values())), SAMPLE_RATE)
    builder.with_network(builder.Trained(Database.load(gaussians), [], {}), *heard, settings).database.save(out)


def with_noise_type(out: Path, database: Path, name: str, recording: Path) -> None:
    add_noise_type(Database.load(database), name, [load_noise(recording)]).save(out)


def gather(
    out: Path,
    multi_style: Path,
    sets: Mapping[Condition, Path],
    noises: Mapping[str, Path],
    listening: Listening,
    classifier: ClassifierSettings,
    seed: int,
) -> None:
    recordings = {name: [load_noise(folder)] for name, folder in noises.items()}
    Database(
        listening.features,
        NoiseClassifier.train(recordings, listening.features, classifier, seed),
        load_set(multi_style),
        {condition: NoisySet.from_arrays(*_load(folder), "set") for condition, folder in sets.items()},
        preprocessing=listening.preprocessing,
    ).save(out)


def load_set(folder: Path) -> ModelSet:
    return ModelSet.from_arrays(*_load(folder), "set")


def _save_set(folder: Path, topology: Topology, arrays: dict[str, Floats]) -> None:
    storage.save(folder, _SET, 1, storage.Contents({"words": topology.words, "states": topology.state_counts}, arrays))


def _load(folder: Path) -> tuple[Topology, dict[str, Floats]]:
    contents = storage.load(folder, _SET, 1)
    return Topology(tuple(contents.settings["words"]), tuple(contents.settings["states"])), contents.arrays
