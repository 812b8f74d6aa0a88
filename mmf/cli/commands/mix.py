from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, Inputs, Jobs, MixInputChannel, OutFolder, Scheduler, Seed

if TYPE_CHECKING:
    from mmf.audio import Noise
    from mmf.formats.utterance import Utterance
    from mmf.integrations.kaldi_training import Copy
    from mmf.jobs.batch import Batch

app = typer.Typer()


@app.command()
def mix(
    inputs: Inputs,
    noise: Annotated[
        Path, typer.Option(metavar="FILE|DIR", help="The noise recording, or a folder with a file or subfolder a type.")
    ],
    out: OutFolder,
    snr: Annotated[
        list[float] | None,
        typer.Option(
            metavar="DB",
            help="Active speech over noise, both through G.712; repeatable. [default for a folder of noises: 5 10 20]",
        ),
    ] = None,
    channel: Annotated[Literal["none", "g712", "mirs"], typer.Option(help="The output's filter.")] = "none",
    seed: Seed = 0,
    input_channel: MixInputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write Aurora-style noisy copies.

    With a folder of noises or several SNRs, write a Kaldi training directory for each model that `route` names.
    """
    from mmf.audio import AudioFile
    from mmf.audio.mixing import check_snr
    from mmf.errors import SettingError
    from mmf.formats.outputs import check_output_folder

    snrs_db = sorted(set(snr or ()))
    for snr_db in snrs_db:
        check_snr(snr_db)
    if noise.is_dir() or len(snrs_db) > 1:
        with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
            _mix_for_models(batch, noise, snrs_db, channel, seed, out)
        return
    AudioFile(noise)
    if not snrs_db:
        raise SettingError("one noise recording needs --snr")
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        check_output_folder(out, [*inputs, noise], batch.utterances)
        batch.write_copies(partial(_mix_one, noise.absolute(), snrs_db[0], channel, seed), "Mixing", out)


def _mix_for_models(batch: "Batch", noise: Path, snrs_db: list[float], channel: str, seed: int, out: Path) -> None:
    from mmf.audio import AudioFile
    from mmf.database import DEFAULT_SNRS_DB, Condition
    from mmf.formats.folders import atomic_folder
    from mmf.formats.inputs import read_noise_types
    from mmf.integrations.kaldi import check_model_names
    from mmf.integrations.kaldi_training import write_training_directories

    noises = {name: tuple(paths) for name, paths in read_noise_types(noise.absolute()).items()}
    snrs_db = snrs_db or list(DEFAULT_SNRS_DB)
    check_model_names(Condition(name, snr_db) for name in noises for snr_db in snrs_db)
    for paths in noises.values():
        for path in paths:
            AudioFile(path)
    with atomic_folder(out) as scratch:
        made = list(batch.map(partial(_mix_copies, noises, snrs_db, channel, seed, scratch), "Mixing"))
        notes = write_training_directories(scratch, out.resolve(), made)
    if made:
        report("; ".join([f"wrote {out}: {len(noises) * len(snrs_db) + 1} training directories", *sorted(notes)]))


def _mix_one(noise: Path, snr_db: float, channel: str, seed: int, out: Path, utterance: "Utterance") -> None:

    from mmf.audio import Speech, add_noise, write_wav
    from mmf.formats.outputs import output_path
    from mmf.runtime.seeds import seeded

    path, source = output_path(out, utterance), utterance.open()
    rate = source.sample_rate
    speech = Speech.prepare(source.mono(), rate, channel, source.name)
    # Seeded by id, so that a file's noise does not depend on the rest of the batch.
    rng = seeded(seed, utterance.id.encode(errors="replace"))
    write_wav(path, [add_noise(speech, _noises(((noise,),), rate, channel)[0], snr_db, rng).samples], rate)


def _mix_copies(
    noises: dict[str, tuple[Path, ...]],
    snrs_db: list[float],
    channel: str,
    seed: int,
    out: Path,
    utterance: "Utterance",
) -> "list[Copy]":
    import numpy as np

    from mmf.audio import Speech, add_noise, write_wav
    from mmf.formats.kaldi import check_key
    from mmf.integrations.kaldi_training import plan_copies
    from mmf.runtime.seeds import seeded

    check_key(utterance.id)
    source, copies = utterance.open(), list(plan_copies(utterance.id, list(noises), snrs_db, seed))
    paths, rate = [Path(copy.of(utterance, out).path) for copy in copies], source.sample_rate
    speech = Speech.prepare(source.mono(), rate, channel, source.name)
    clean = speech.samples / max(1, np.abs(speech.samples).max())
    prepared = dict(zip(noises, _noises(tuple(noises.values()), rate, channel), strict=True))
    for copy, path in zip(copies, paths, strict=True):
        samples = clean
        if copy.condition:
            rng = seeded(seed, utterance.id, copy.model, copy.prefix)
            samples = add_noise(speech, prepared[copy.condition.noise], copy.condition.snr_db, rng).samples
        write_wav(path, [samples], rate)
    return copies


@lru_cache(maxsize=4)
def _noises(types: tuple[tuple[Path, ...], ...], sample_rate: int, channel: str) -> "list[Noise]":
    import numpy as np

    from mmf.audio import AudioFile, Noise

    joined = (np.concatenate([AudioFile(path).mono(sample_rate) for path in paths]) for paths in types)
    return [Noise.prepare(each, sample_rate, channel, str(paths[0])) for each, paths in zip(joined, types, strict=True)]
