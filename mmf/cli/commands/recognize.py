import re
import sys
from collections.abc import Iterable
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import (
    AllowPipes,
    ByRecording,
    DatabaseFolder,
    InputChannel,
    Jobs,
    LexiconFile,
    Method,
    Scheduler,
    SnrEstimator,
)
from mmf.errors import SettingError

if TYPE_CHECKING:
    from mmf.recognition.results import LiveResult

app = typer.Typer()

_STANDARD_INPUT = Path("-")
Encoding = Literal["s16le", "s16be", "s24le", "s32le", "f32le", "f64le", "u8", "mulaw", "alaw"]


@app.command()
def recognize(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", help="Audio files, folders, Kaldi directories or manifests; or - for a live stream."
        ),
    ],
    method: Method = "best",
    form: Annotated[Literal["text", "jsonl", "ctm"], typer.Option("--format")] = "text",
    by_recording: ByRecording = False,
    db: DatabaseFolder = None,
    snr_estimator: SnrEstimator = None,
    insertion_penalty: Annotated[float | None, typer.Option(help="Higher gives fewer words.")] = None,
    words: Annotated[str | None, typer.Option(metavar="WORD,...", help="Accept only these words.")] = None,
    length: Annotated[str | None, typer.Option(metavar="N", help="Accept only so many words: 4, 4-6 or 4-.")] = None,
    phrases: Annotated[Path | None, typer.Option(metavar="FILE", help="Accept only these, one a line.")] = None,
    grammar: Annotated[Path | None, typer.Option(metavar="FILE", help="Accept only what this JSGF allows.")] = None,
    lexicon: LexiconFile = None,
    alternatives: Annotated[int, typer.Option(metavar="N", help="In jsonl, also give the N next best results.")] = 0,
    threshold: Annotated[
        float | None, typer.Option(metavar="0..1", help="Reject a poorer match; 0 never rejects. [default: 0.5]")
    ] = None,
    rate: Annotated[int | None, typer.Option(metavar="HZ", help="Of a stream with no WAV header.")] = None,
    channels: Annotated[int | None, typer.Option(metavar="N", help="Of such a stream. [default: 1]")] = None,
    encoding: Annotated[Encoding | None, typer.Option(help="Of such a stream. [default: s16le]")] = None,
    split: Annotated[bool, typer.Option("--split", help="Give each utterance of a recording its own result.")] = False,
    pause: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="What ends one of those, or a stream's. [default: 0.35]")
    ] = None,
    partials: Annotated[bool, typer.Option("--partial", help="Show a stream's words while they are spoken.")] = False,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Turn recordings, or a stream on standard input, into words."""
    from mmf.audio.pipe import Layout
    from mmf.formats.results import result_lines, split_lines
    from mmf.jobs.recognize import RecognitionSettings, listen, recognize, recognize_split
    from mmf.runtime.compiled import start_without_blas

    live = _STANDARD_INPUT in inputs
    if live and (len(inputs) > 1 or sys.stdin is None or sys.stdin.isatty()):
        raise SettingError("- must be the only input, with audio piped to it: arecord -f S16_LE | mmf recognize -")
    if not live and (partials or (rate, channels, encoding) != (None,) * 3):
        raise SettingError("--rate, --channels, --encoding and --partial are for a stream: give - as INPUT")
    if pause is not None and not (live or split):
        raise SettingError("--pause is for a stream or for --split")
    if alternatives and form != "jsonl":
        raise SettingError("--alternatives are given only with --format jsonl")
    settings = RecognitionSettings(
        db=db,
        method=method,
        snr_estimator=snr_estimator,
        insertion_penalty=insertion_penalty,
        words=words,
        length=_parse_length(length),
        phrases=phrases,
        grammar=grammar,
        lexicon=lexicon,
        threshold=threshold,
        alternatives=alternatives,
        describe=form == "jsonl",
    )
    if live:
        start_without_blas()
        raw = None if rate is None else Layout(rate, 1 if channels is None else channels, encoding or "s16le")
        stream = cast(BufferedIOBase, sys.stdin.buffer)
        _print(listen(stream, settings, raw, channel=input_channel, pause=pause, partials=partials), form, partials)
        return
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        if split:
            sys.stdout.writelines(split_lines(form, recognize_split(batch, settings, pause), by_recording=by_recording))
        else:
            sys.stdout.writelines(result_lines(form, recognize(batch, settings), by_recording=by_recording))


def _parse_length(text: str | None) -> tuple[int, int | None] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*(?:([-–])\s*(\d{1,9})?\s*)?", text)):
        raise SettingError(f"--length must be a number or a range, such as 4, 4-6 or 4-, got {text!r}")
    least, dash, most = found.groups()
    return int(least), (int(most) if most else None) if dash else int(least)


def _print(results: Iterable["LiveResult"], form: str, partials: bool) -> None:
    from mmf.formats.results import stream_lines

    number = 1
    for result in results:
        settled = result.final and bool(result.words or result.rejected)
        if settled or (partials and form == "jsonl"):
            print(stream_lines(form, number, result), end="", flush=True)
        elif partials and result.words:
            report(f"... {result.text}")
        number += settled
