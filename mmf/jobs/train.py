"""`mmf train` and `mmf adapt`: a database for a user's own words and noises."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from mmf.audio import AudioFile, resample
from mmf.audio.channels import distinct_channels
from mmf.audio.mixing import check_snr
from mmf.audio.pieces import at_least_shortest
from mmf.database import DEFAULT_SNRS_DB, KIND, Database
from mmf.errors import AudioError, DataError, MissingExtraError, SettingError, naming
from mmf.features.views import WIDE_RATE
from mmf.files import storage
from mmf.formats.inputs import read_noise_types
from mmf.formats.utterance import Utterance
from mmf.frontend import FrontEnd
from mmf.jobs.batch import Batch
from mmf.lexicon import split_words
from mmf.runtime.parallel import Workers
from mmf.training.builder import Trained, train_database, with_network
from mmf.training.more_words import check_extensible, with_more_words
from mmf.training.new_noise import add_noise_type
from mmf.training.own_words import Recording
from mmf.training.settings import Listening, NetworkSettings, TrainingSettings
from mmf.training.speech import USER_SPEEDS, Example, at_speeds, is_noisy
from mmf.units import Decibels

_LONGEST_SECONDS = 120
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainSettings:
    noise: Path  # one file or subfolder a noise type
    db: Path | None = None  # a database to add the words to
    states: int | None = None  # None follows each word's length
    snrs_db: tuple[Decibels, ...] = DEFAULT_SNRS_DB
    preprocessing: str | None = None
    network_steps: int | None = None  # None follows the amount of speech, and 0 trains no network
    seed: int = 0

    def __post_init__(self) -> None:
        for snr_db in self.snrs_db:
            check_snr(snr_db)


def train_front_end(settings: TrainSettings, out: Path) -> Database:
    """From noise alone."""
    storage.check_replaceable(out, KIND)
    if settings.states or settings.network_steps or settings.db:
        raise SettingError("--db, --states and --network-steps are for word models, which need DATA")
    options = {"snrs_db": settings.snrs_db, "preprocessing": settings.preprocessing, "seed": settings.seed}
    front_end = FrontEnd.train(read_noise_types(settings.noise), **options)  # type: ignore[arg-type]
    front_end.save(out)
    return front_end.database


def train(batch: Batch, settings: TrainSettings, out: Path, workers: Workers | None = None) -> Trained | None:
    """None if the batch's input cannot be read."""
    storage.check_replaceable(out, KIND)
    earlier = Database.load_with_words(settings.db) if settings.db else None
    listening = _listening(settings, earlier)
    snrs_db = tuple(sorted({each.snr_db for each in earlier.sets} if earlier else set(settings.snrs_db)))
    training = TrainingSettings(listening, states=settings.states, snrs_db=snrs_db, seed=settings.seed)
    wide = {
        name: [AudioFile(path).mono(WIDE_RATE) for path in paths]
        for name, paths in read_noise_types(settings.noise).items()
    }
    read = [each for _, each in batch.map(partial(_read, listening, settings.seed), "Reading")]
    if not read:
        if batch.utterances:
            raise DataError(f"{batch.inputs[0]}: has no usable utterance with words")
        return None
    recordings, examples = [each for each, _ in read], [each for _, copies in read for each in copies]
    spoken = [word for each in recordings for word in each.words]
    if earlier:
        check_extensible(earlier, spoken, settings.db)
    layer = _layer_settings(settings, len(spoken), earlier)
    noises = {
        name: [resample(clip, WIDE_RATE, listening.features.sample_rate) for clip in clips]
        for name, clips in wide.items()
    }
    trained = train_database(examples, noises, training, workers)
    if layer:
        clips = [clip for clips in wide.values() for clip in clips]
        trained = with_network(
            trained, recordings, clips, replace(training, network=layer), earlier.network if earlier else None
        )
    if earlier:
        trained = replace(trained, database=with_more_words(earlier, trained.database))
    trained.database.save(out)
    return trained


def adapt(noise: Path, out: Path, db: Path | None = None) -> Database:
    """Add the noise, or each type in its folder, to `db`: by default to `out` if that is one, or the bundled one."""
    exists = bool(storage.check_replaceable(out, KIND))
    database = Database.load_with_words(db or (out if exists else None))
    for name, paths in read_noise_types(noise).items():
        recordings = [AudioFile(path).mono(database.features.sample_rate) for path in paths]
        with naming(paths[0]):
            database = add_noise_type(database, name, recordings)
    database.save(out)
    return database


def _listening(settings: TrainSettings, earlier: Database | None) -> Listening:
    asked = Listening(preprocessing=None if settings.preprocessing == "none" else settings.preprocessing)
    if earlier and settings.preprocessing and asked.preprocessing != earlier.preprocessing:
        raise SettingError(f"{settings.db}: new words must have its preprocessing, {earlier.preprocessing or 'none'}")
    return Listening(earlier.features, earlier.preprocessing) if earlier else asked


def _layer_settings(settings: TrainSettings, spoken_words: int, earlier: Database | None) -> NetworkSettings | None:
    if earlier and earlier.network and (settings.network_steps == 0 or not find_spec("torch")):
        kind = SettingError if settings.network_steps == 0 else MissingExtraError
        raise kind(f"{settings.db}: its network must learn the new words too, with `pip install '.[train]'` and steps")
    if settings.network_steps == 0 or (earlier and not earlier.network):
        return None
    if not find_spec("torch"):
        _log.warning(
            "without PyTorch there will be no network, so `best` will be `paper`: `pip install '.[train]'` adds it"
        )
        return None
    return (
        NetworkSettings(settings.network_steps) if settings.network_steps else NetworkSettings.for_corpus(spoken_words)
    )


def _read(listening: Listening, seed: int, utterance: Utterance) -> tuple[Recording, list[Example]]:
    if not (words := split_words(utterance.text or "")):
        raise DataError(f"{utterance.path}: has no transcript")
    (_, source), rate = next(distinct_channels(utterance.open())), listening.features.sample_rate
    heard = np.concatenate(list(at_least_shortest(source)))
    if len(heard) > _LONGEST_SECONDS * source.sample_rate:
        raise AudioError(
            f"{source.name}: longer than {_LONGEST_SECONDS} s: cut it with `segments`, or `start` and `end`"
        )
    samples, wide = (resample(heard, source.sample_rate, each) for each in (rate, WIDE_RATE))
    padded = not is_noisy(samples, listening.features)
    copies = at_speeds(utterance.id, words, samples, rate, USER_SPEEDS, seed, utterance.speaker, padded=padded)
    return Recording(words, wide, utterance.speaker), copies
