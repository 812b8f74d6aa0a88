from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, OutFolder, Scheduler

if TYPE_CHECKING:
    from mmf.audio import Source
    from mmf.enhancement import EnhancerModel
    from mmf.formats.utterance import Utterance
    from mmf.units import Samples

app = typer.Typer()

_SUBTYPES = {"16": "PCM_16", "24": "PCM_24", "float": "FLOAT"}


@app.command()
def enhance(
    inputs: Inputs,
    out: OutFolder,
    for_asr: Annotated[
        bool,
        typer.Option("--for-asr", help="Write what the hook gives Whisper or wav2vec2: only noisy audio is changed."),
    ] = False,
    method: Annotated[
        Literal["dd", "tsnr", "mtsnr", "noncausal", "best"], typer.Option(help="The a priori SNR estimator.")
    ] = "best",
    floor: Annotated[
        float | None,
        typer.Option(metavar="DB", help="The lowest gain: -12 is gentle. [default: -40 for best, else none]"),
    ] = None,
    mu: Annotated[float, typer.Option(help="The gain is (SNR / (mu + SNR)) ^ beta.")] = 1,
    beta: Annotated[float, typer.Option(help="See --mu. Larger values remove more noise, and more speech.")] = 1,
    tracker: Annotated[
        Literal["presence", "pauses"], typer.Option(help="The classical methods' noise tracker.")
    ] = "presence",
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="A network for best, from its recipe.")] = None,
    depth: Annotated[Literal["16", "24", "float"], typer.Option(help="Bits a sample. Kaldi reads only 16.")] = "16",
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write copies with less noise, as DIR/id.wav."""
    from mmf.enhancement import Settings
    from mmf.errors import SettingError
    from mmf.formats.outputs import check_output_folder

    options: dict[str, Any] = {"method": method, "floor_db": floor, "mu": mu, "beta": beta, "tracker": tracker}
    model = model and model.absolute()
    if Settings(**options, model=_model(model)) != Settings() and for_asr:
        raise SettingError("--for-asr chooses its own settings: drop --method, --floor, --mu, --beta and --model")
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        check_output_folder(out, inputs, batch.utterances)
        process = _for_asr if for_asr else partial(_enhanced, options, model)
        batch.write_copies(partial(_enhance_one, process, _SUBTYPES[depth]), "Enhancing", out)


class _BeyondFullScale(Exception):
    """The input holds floats that no integer depth can."""


def _enhanced(options: dict[str, Any], model: Path | None, source: "Source") -> Iterator["Samples"]:
    from mmf.enhancement import enhance_blocks

    return enhance_blocks(source, **options, model=_model(model))


def _for_asr(source: "Source") -> Iterator["Samples"]:
    from mmf.integrations.hook import for_asr_blocks

    return for_asr_blocks(source)


def _enhance_one(
    process: Callable[["Source"], Iterator["Samples"]], subtype: str, out: Path, utterance: "Utterance"
) -> None:
    from mmf.audio import write_wav
    from mmf.cli.messages import report
    from mmf.formats.outputs import output_path

    path, source = output_path(out, utterance), utterance.open()
    blocks = process(source)
    try:
        write_wav(
            path, blocks if subtype == "FLOAT" else _unclipped(blocks), source.sample_rate, source.channels, subtype
        )
    except _BeyondFullScale:
        report(f"{source.name}: goes beyond full scale, so its copy holds floats")
        _enhance_one(process, "FLOAT", out, utterance)


def _unclipped(blocks: Iterable["Samples"]) -> Iterator["Samples"]:
    for block in blocks:
        if abs(block).max(initial=0) > 1:
            raise _BeyondFullScale
        yield block


@lru_cache(maxsize=1)
def _model(folder: Path | None) -> "EnhancerModel | None":
    from mmf.enhancement import EnhancerModel

    return EnhancerModel.load(folder) if folder else None
