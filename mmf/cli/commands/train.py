from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, InputChannel, Jobs, Seed

if TYPE_CHECKING:
    from mmf.features.settings import FeatureSettings
    from mmf.formats.utterance import Utterance
    from mmf.training.settings import NetworkSettings
    from mmf.training.speech import Example

app = typer.Typer()

_LONGEST_SECONDS = 120


@app.command()
def train(
    noise: Annotated[Path, typer.Option(metavar="DIR", help="One file or subfolder a noise type.")],
    out: Annotated[Path, typer.Option(metavar="DB", help="The database folder to write.")],
    data: Annotated[
        Path | None, typer.Argument(help="An input with transcripts, or a folder with one subfolder a word.")
    ] = None,
    states: Annotated[int | None, typer.Option(min=1, max=100, help="[default: follows each word's length]")] = None,
    snr: Annotated[
        list[float] | None, typer.Option(metavar="DB", help="Train a set at this SNR; repeatable. [default: 5 10 20]")
    ] = None,
    preprocessing: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Enhance first, here and in recognition.")
    ] = None,
    network_steps: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="0 trains no network. [default: follows the amount of speech]"),
    ] = None,
    seed: Seed = 0,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
) -> None:
    """Build a model database for your own words and noises. Without DATA, a front end for `route` and `analyze`."""
    from mmf.audio import AudioFile
    from mmf.audio.mixing import check_snr
    from mmf.database import KIND
    from mmf.errors import DataError, SettingError
    from mmf.files import storage
    from mmf.formats.inputs import read_noise_types, read_training_data
    from mmf.frontend import FrontEnd
    from mmf.runtime.parallel import Workers
    from mmf.training.builder import train_database
    from mmf.training.settings import Listening, TrainingSettings

    storage.check_replaceable(out, KIND)
    snrs_db = tuple(sorted(set(snr or TrainingSettings.snrs_db)))
    for snr_db in snrs_db:
        check_snr(snr_db)
    settings = TrainingSettings(Listening(preprocessing=preprocessing), states=states, snrs_db=snrs_db, seed=seed)
    if data is None:
        if states or network_steps:
            raise SettingError("--states and --network-steps shape word models, which need DATA")
        types = read_noise_types(noise)
        FrontEnd.train(types, snrs_db=snrs_db, preprocessing=preprocessing, seed=seed).save(out)
        report(f"wrote {out}: a front end for {', '.join(types)}, with no words since no DATA was given")
        return
    features = settings.listening.features
    noises = {
        name: [AudioFile(path).mono(features.sample_rate) for path in paths]
        for name, paths in read_noise_types(noise).items()
    }
    with command_batch([data], allow_pipes, 1, read=read_training_data, channel=input_channel) as batch:
        examples = [
            each for _, copies in batch.map(partial(_read_examples, features, seed), "Reading") for each in copies
        ]
        if not any(example.words for example in examples):
            if batch.utterances:
                raise DataError(f"{data}: has no usable utterance with words")
            return
        settings = replace(settings, network=_network_settings(network_steps, examples))
        trained = train_database(examples, noises, settings, Workers(jobs))
        trained.database.save(out)
        for key in trained.unaligned:
            report(f"{key}: left out, since it cannot be aligned with its transcript")
        if trained.rare_words:
            counts = ", ".join(f"{word} ({count})" for word, count in trained.rare_words.items())
            report(f"rare words, which need more recordings: {counts}")
        report(f"wrote {out}: {len(trained.database.words)} words in {len(noises)} noise types")


def _network_settings(steps: int | None, examples: "list[Example]") -> "NetworkSettings | None":
    from mmf.training.density import can_train_network
    from mmf.training.settings import NetworkSettings
    from mmf.training.speech import USER_SPEEDS

    if steps == 0:
        return None
    if not can_train_network():
        report("without PyTorch there will be no network, so `best` will be `paper`: `pip install '.[train]'` adds it")
        return None
    spoken = sum(len(example.words) for example in examples) // len(USER_SPEEDS)
    return NetworkSettings(steps) if steps else NetworkSettings.for_corpus(spoken)


def _read_examples(features: "FeatureSettings", seed: int, utterance: "Utterance") -> "list[Example]":
    import numpy as np

    from mmf.audio.pieces import at_least_shortest
    from mmf.errors import AudioError, DataError
    from mmf.lexicon.words import split_words
    from mmf.training.speech import USER_SPEEDS, at_speeds, is_noisy

    if not (words := split_words(utterance.text or "")):
        raise DataError(f"{utterance.path}: has no transcript")
    source, rate = utterance.open(), features.sample_rate
    samples = np.concatenate(list(at_least_shortest(source, rate)))
    if len(samples) > _LONGEST_SECONDS * rate:
        raise AudioError(
            f"{source.name}: longer than {_LONGEST_SECONDS} s: cut it with `segments`, or `start` and `end`"
        )
    padded = not is_noisy(samples, features)
    return at_speeds(utterance.id, words, samples, rate, USER_SPEEDS, seed, utterance.speaker, padded=padded)
