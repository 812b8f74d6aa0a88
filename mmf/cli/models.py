"""Each process loads a command's models once: a task carries only their settings to the workers."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from mmf.errors import SettingError

if TYPE_CHECKING:
    from mmf.recognition.grammars import Grammar
    from mmf.recognition.recognizer import Recognizer


def recognizer(db: Path | None, method: str, estimator: str | None, penalty: float | None) -> "Recognizer":
    return _recognizer(db, _revision(db), method, estimator, penalty)


@lru_cache(maxsize=2)
def grammar(
    words: str | None, length: tuple[int, int | None] | None, phrases: str | None, threshold: float | None
) -> "Grammar | None":
    """`phrases` has one a line."""
    from mmf.recognition.grammars import DEFAULT_THRESHOLD, Grammar

    if words is None and length is None and phrases is None:
        if threshold is not None:
            raise SettingError("--threshold needs a grammar: give --words, --length or --phrases")
        return None
    listed = None if phrases is None else phrases.split("\n")
    return Grammar(words, length, phrases=listed, threshold=DEFAULT_THRESHOLD if threshold is None else threshold)


def _revision(db: Path | None) -> int:
    """A cluster's workers outlive a command, and the database may have been trained again since."""
    return db.stat().st_mtime_ns if db and db.exists() else 0


@lru_cache(maxsize=2)
def _recognizer(
    db: Path | None, _revision: int, method: str, estimator: str | None, penalty: float | None
) -> "Recognizer":
    from mmf.recognition.recognizer import Recognizer

    return Recognizer.load(db, method, snr_estimator=estimator, insertion_penalty=penalty)
