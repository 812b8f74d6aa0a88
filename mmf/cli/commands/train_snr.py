from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, OutFolder, Seed
from mmf.errors import AudioError, DataError, require

if TYPE_CHECKING:
    from mmf.audio import Source
    from mmf.formats.utterance import Utterance
    from mmf.training.snr.regression import Examples, ExampleSettings
    from mmf.units import Samples

app = typer.Typer()

# More than this adds nothing to a linear model, and would cost memory.
_SPEECH_SECONDS = 3600
_MOST_UTTERANCES = 300
_NOISE_SECONDS = 1200


@app.command("train-snr")
def train_snr(
    inputs: Inputs,
    noise: Annotated[Path, typer.Option(metavar="DIR", help="One file or subfolder for each noise type.")],
    out: OutFolder,
    examples: Annotated[int, typer.Option(metavar="N", max=100_000, help="Noisy clips for each noise type.")] = 800,
    silence: Annotated[
        tuple[float, float], typer.Option(metavar="LEAST MOST", help="Seconds of silence added to each clip.")
    ] = (0, 10),
    seed: Seed = 0,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
) -> None:
    """Train the regression SNR estimator on clean speech and your own noises."""
    import numpy as np

    from mmf.files import storage
    from mmf.formats.inputs import read_noise_types
    from mmf.runtime.parallel import Workers
    from mmf.runtime.progress import track
    from mmf.snr.estimate import MODEL_KIND
    from mmf.training.snr.regression import ExampleSettings, train_regression

    settings = ExampleSettings(examples, silence, seed=seed)
    storage.check_replaceable(out, MODEL_KIND)
    noises = read_noise_types(noise)
    if len(noises) > 1:  # only the selector needs them
        require("torch", "train")
        require("onnx", "train")
    with command_batch(inputs, allow_pipes, jobs=1, channel=input_channel) as batch:
        chosen = np.random.default_rng(seed).permutation(len(batch.utterances))[:_MOST_UTTERANCES]
        batch.utterances = [batch.utterances[index] for index in sorted(chosen)]
        speech = [samples for _, samples in batch.map(partial(_speech, len(chosen)), "Reading speech")]
        if not speech:
            raise DataError(f"{inputs[0]}: holds no speech that can be used")
        made = Workers(jobs).map(partial(_examples, speech, settings), list(noises.items()))
        train_regression(dict(zip(noises, track(made, "Mixing", len(noises)), strict=True)), seed=seed).save(out)
        report(f"wrote {out}, for {', '.join(noises)}: pass it as --snr-estimator")


def _speech(utterances: int, utterance: "Utterance") -> "Samples":
    return _opening(utterance.open(), _SPEECH_SECONDS / utterances)


def _examples(speech: list["Samples"], settings: "ExampleSettings", noise: tuple[str, list[Path]]) -> "Examples":
    import numpy as np

    from mmf.audio import AudioFile
    from mmf.training.snr.regression import make_examples

    name, paths = noise
    recordings = [_opening(AudioFile(path), max(_NOISE_SECONDS / len(paths), 1)) for path in paths]
    return make_examples(speech, np.concatenate(recordings), settings, name)


def _opening(source: "Source", seconds: float) -> "Samples":
    """About the first `seconds` of sound, at the estimator's rate."""
    import numpy as np

    from mmf.snr.contours import SAMPLE_RATE
    from mmf.snr.pieces import SHORTEST, Pieces

    held: list[Samples] = []
    for piece in Pieces(source.mono_blocks(SAMPLE_RATE), SAMPLE_RATE, min(seconds, 60)):
        held.append(piece)
        if sum(map(len, held)) >= seconds * SAMPLE_RATE:
            break
    if not held:
        raise AudioError(f"{source.name}: holds less than {SHORTEST} s of sound")
    return np.concatenate(held)
