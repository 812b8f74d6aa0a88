"""Recognition results as Kaldi text, JSON Lines or CTM."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mmf.formats.tables import rounded, to_jsonl
from mmf.formats.utterance import Utterance
from mmf.recognition.recognizer import Result

if TYPE_CHECKING:
    from mmf.recognition.live import LiveResult

_STREAM_ID = "stdin"


def _text(utterance: Utterance, result: Result) -> str:
    return f"{utterance.id} {result.text}".rstrip() + "\n"


def _jsonl(utterance: Utterance, result: Result, **more: Any) -> str:
    row = {"id": utterance.id, "path": utterance.path, "text": result.text, **more}
    if result.match is not None:
        row |= {"rejected": result.rejected, "match": result.match}
    words = [rounded(word._asdict()) for word in result.words]
    model_set = result.model_set and str(result.model_set)
    return to_jsonl([rounded({**row, "words": words, **vars(result.environment), "model_set": model_set})])


def _ctm(utterance: Utterance, result: Result) -> str:
    return "".join(
        f"{utterance.id} 1 {word.start:.2f} {word.end - word.start:.2f} {word.text}"
        + ("\n" if word.confidence is None else f" {word.confidence:.3f}\n")
        for word in result.words
    )


RESULT_FORMS: dict[str, Callable[[Utterance, Result], str]] = {"text": _text, "jsonl": _jsonl, "ctm": _ctm}


def stream_lines(form: str, number: int, result: "LiveResult") -> str:
    """Each utterance has its own id, except in CTM, where the stream is one recording."""
    if form == "ctm":
        return _ctm(Utterance(_STREAM_ID, "-"), result)
    utterance = Utterance(f"{_STREAM_ID}-{number:06}", "-")
    if form == "text":
        return _text(utterance, result)
    return _jsonl(utterance, result, final=result.final, decided_at=result.decided_at)
