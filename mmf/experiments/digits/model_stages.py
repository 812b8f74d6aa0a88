"""Stages that train model sets and gather them into a database."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmf.corpora.digits import SAMPLE_RATE
from mmf.database import Condition, Database, NoisySet
from mmf.database.neural_density import NeuralDensity
from mmf.experiments.digits.data_stages import load_examples, load_noise
from mmf.files import storage
from mmf.hmm import ModelSet, Topology
from mmf.noise.classifier import ClassifierSettings, NoiseClassifier
from mmf.training import builder, hmmlearn_trainer
from mmf.training.density import train_density
from mmf.training.model_sets import train_from_flat_start, train_from_seed
from mmf.training.remixing import remember
from mmf.training.settings import Listening, NetworkSettings, Schedule
from mmf.training.vocabulary import choose_topology
from mmf.units import Decibels, Floats

_SET, _NETWORK = "model set stage", "network stage"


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


def add_exemplars(out: Path, database: Path, speech: Sequence[Path], other_speech: Sequence[Path], seed: int) -> None:
    plain = Database.load(database)
    listening = Listening(plain.features, plain.preprocessing)
    exemplars = remember(load_examples(speech), load_examples(other_speech), plain.multi_style, listening, seed)
    replace(plain, exemplars=exemplars).save(out)


def add_network(out: Path, database: Path, network: Path) -> None:
    neural = NeuralDensity.from_contents(storage.load(network, _NETWORK, 1))
    replace(Database.load(database), neural=neural).save(out)


def network(
    out: Path,
    speech: Sequence[Path],
    other_speech: Sequence[Path],
    noises: Sequence[Path],
    multi_style: Path,
    listening: Listening,
    settings: NetworkSettings,
    seed: int,
) -> None:
    recordings, others = [load_noise(folder) for folder in noises], load_examples(other_speech)
    neural = train_density(load_examples(speech), load_set(multi_style), recordings, others, listening, settings, seed)
    storage.save(out, _NETWORK, 1, storage.Contents({}, *neural.to_contents()))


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
