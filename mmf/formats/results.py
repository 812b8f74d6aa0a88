"""Recognition results as Kaldi text, JSON Lines or CTM."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mmf.errors import SettingError
from mmf.formats.tables import rounded, to_jsonl
from mmf.formats.utterance import Utterance, as_id
from mmf.recognition.results import Hypothesis, LiveResult, Result, Word

_STANDARD_INPUT = Utterance("stdin", "-")


def result_lines(
    form: str, results: Iterable[tuple[Utterance, Result]], *, by_recording: bool = False
) -> Iterator[str]:
    """`by_recording` gives a segment's words in CTM under its recording's id and times, as sclite wants them."""
    if by_recording and form != "ctm":
        raise SettingError("--by-recording is for --format ctm")
    if not by_recording:
        write = {"text": _text, "jsonl": _jsonl, "ctm": _ctm}[form]
        return (write(utterance, result) for utterance, result in results)
    placed = [
        (_recording(each), word.channel, each.start + word.start, word)
        for each, result in results
        for word in result.words
    ]
    placed.sort(key=lambda row: row[:3])
    return (_ctm_line(recording, start, word) for recording, _, start, word in placed)


def _recording(utterance: Utterance) -> str:
    is_part = utterance.start or utterance.end is not None or utterance.channel is not None
    file_id = as_id(Path(utterance.path).stem)
    return utterance.recording or (file_id if is_part and not utterance.piped else utterance.id)


def _text(utterance: Utterance, result: Result) -> str:
    return f"{utterance.id} {result.text}".rstrip() + "\n"


def _jsonl(utterance: Utterance, result: Result, **more: Any) -> str:
    row = {"id": utterance.id, "path": utterance.path, "text": result.text, **more}
    if result.match is not None:
        row |= {"rejected": result.rejected, **_meaning(result)}
    if result.alternatives:
        row["alternatives"] = [rounded({"text": each.text, **_meaning(each)}) for each in result.alternatives]
    words = [rounded({**word._asdict(), "channel": word.channel}) for word in result.words]
    model_set = result.model_set and str(result.model_set)
    return to_jsonl([rounded({**row, "words": words, **vars(result.environment), "model_set": model_set})])


def _meaning(fit: Hypothesis) -> dict[str, Any]:
    return {"match": fit.match, "intent": fit.intent, "slots": fit.slots, "values": fit.values}


def _ctm(utterance: Utterance, result: Result) -> str:
    """sclite wants each channel's words together."""
    by_channel = sorted(result.words, key=lambda word: word.channel)
    return "".join(_ctm_line(utterance.id, word.start, word) for word in by_channel)


def _ctm_line(name: str, start: float, word: Word) -> str:
    confidence = "" if word.confidence is None else f" {word.confidence:.3f}"
    return f"{name} {word.channel + 1} {start:.2f} {word.end - word.start:.2f} {word.text}{confidence}\n"


def stream_lines(form: str, number: int, result: LiveResult, stream: Utterance = _STANDARD_INPUT) -> str:
    """Each utterance has its own id, except in CTM, where the stream is one recording."""
    if form == "ctm":
        return _ctm(stream, result)
    utterance = Utterance(f"{stream.id}-{number:06}", stream.path)
    if form == "text":
        return _text(utterance, result)
    return _jsonl(utterance, result, final=result.final, decided_at=result.decided_at)


def split_lines(
    form: str, recordings: Iterable[tuple[Utterance, list[LiveResult]]], *, by_recording: bool = False
) -> Iterator[str]:
    """Each recording's utterances, as a stream's."""
    numbered = ((number, result, each) for each, results in recordings for number, result in enumerate(results, 1))
    if by_recording:
        return result_lines(form, ((each, result) for _, result, each in numbered), by_recording=True)
    return (stream_lines(form, *row) for row in numbered)
