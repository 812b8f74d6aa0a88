from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mmf.cli.options import AllowPipes, Inputs, Jobs, OutFolder, Scheduler, Seed

if TYPE_CHECKING:
    from mmf.audio import Noise
    from mmf.formats.utterance import Utterance

app = typer.Typer()


@app.command()
def mix(
    inputs: Inputs,
    noise: Annotated[Path, typer.Option(metavar="FILE", help="The noise recording.")],
    snr: Annotated[float, typer.Option(metavar="DB", help="Active speech over noise, both through G.712.")],
    out: OutFolder,
    channel: Annotated[Literal["none", "g712", "mirs"], typer.Option(help="The output's filter.")] = "none",
    seed: Seed = 0,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write Aurora-style noisy copies."""
    from mmf.audio import AudioFile
    from mmf.audio.mixing import check_snr
    from mmf.cli.batch import Batch
    from mmf.formats.outputs import carry_transcripts, check_output_folder

    check_snr(snr)
    AudioFile(noise)
    batch = Batch(inputs, allow_pipes, jobs, scheduler)
    check_output_folder(out, [*inputs, noise], batch.utterances)
    task = partial(_mix_one, noise.absolute(), snr, channel, seed, out.absolute())
    carry_transcripts(out, inputs, [utterance for utterance, _ in batch.map(task, "Mixing")])
    batch.finish()


def _mix_one(noise: Path, snr_db: float, channel: str, seed: int, out: Path, utterance: "Utterance") -> None:
    import numpy as np

    from mmf.audio import Speech, add_noise, write_wav
    from mmf.formats.outputs import output_path

    path, source = output_path(out, utterance), utterance.open()
    rate = source.sample_rate
    speech = Speech.prepare(source.mono(), rate, channel, source.name)
    # Seeded by id, so that a file's noise does not depend on the rest of the batch.
    rng = np.random.default_rng([seed, *utterance.id.encode(errors="replace")])
    write_wav(path, [add_noise(speech, _noise(noise, rate, channel), snr_db, rng).samples], rate)


@lru_cache(maxsize=4)
def _noise(path: Path, sample_rate: int, channel: str) -> "Noise":
    from mmf.audio import AudioFile, Noise

    return Noise.prepare(AudioFile(path).mono(sample_rate), sample_rate, channel, str(path))
