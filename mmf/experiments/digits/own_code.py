"""A researcher's own front end or method, named in a recipe as `module:function`. Such a recipe runs their code."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from mmf.corpora.digits import SAMPLE_RATE
from mmf.errors import SettingError
from mmf.experiments.digits.benchmarks import TestAudio
from mmf.experiments.digits.evaluation import Decoded, System, noisy_copies
from mmf.experiments.stages import Stage
from mmf.lexicon.words import split_words
from mmf.recognition.recognizer import Recognizer
from mmf.scoring import AuroraCondition
from mmf.training.settings import Listening
from mmf.units import Samples

_Function = Annotated[str, Field(pattern=r"^\w[\w.]*:\w+$")]


@dataclass(frozen=True)
class OwnMethod:
    method: str = "mtr"  # the method or baseline that it builds on
    front_end: _Function | None = None  # (samples, sample_rate) -> samples, in training and testing
    recognize: _Function | None = None  # (recognizer, samples, sample_rate) -> text


@dataclass(frozen=True)
class OwnFunction:
    name: str
    folder: str  # searched after the installed modules: workers may have another working folder
    source: Path | None = None  # so that an edit redoes the stages that use it

    @classmethod
    def find(cls, name: str) -> Self:
        function = cls(name, str(Path.cwd()))
        source = getattr(inspect.getmodule(function.load()), "__file__", None)
        return replace(function, source=Path(source) if source else None)

    def load(self) -> Callable[..., Any]:
        module, function = self.name.split(":")
        if self.folder not in sys.path:
            sys.path.append(self.folder)
        try:
            return getattr(import_module(module), function)
        except (ImportError, AttributeError) as error:
            raise SettingError(f"{self.name}: {error}") from error


@dataclass(frozen=True, kw_only=True)
class OwnFrontEnd(Listening):
    function: OwnFunction

    def filtered(self, samples: Samples) -> Samples:
        result = np.asarray(self.function.load()(samples.copy(), SAMPLE_RATE), np.float32)
        if result.ndim != 1 or not np.isfinite(result).all():
            raise SettingError(f"{self.function.name}: must return finite mono samples")
        return result


@dataclass(frozen=True, kw_only=True)
class OwnSystem(System):
    listening: Listening
    recognize: OwnFunction | None

    def decoding(self, _condition: AuroraCondition, audio: TestAudio) -> Stage:
        settings = {"database": self.database, "method": self.method, "penalties": list(self.penalties)}
        return Stage(_decode_own, **settings, listening=self.listening, own=self.recognize, audio=audio)


def _decode_own(
    _out: Path,
    database: Path,
    method: str,
    penalties: list[float],
    listening: Listening,
    own: OwnFunction | None,
    audio: TestAudio,
) -> list[Decoded]:
    recognizers, rows = [Recognizer.load(database, method, insertion_penalty=each) for each in penalties], []
    recognize = own.load() if own else lambda recognizer, *heard: recognizer.recognize(*heard).text
    for key, example, noisy in noisy_copies(**audio):
        samples = listening.filtered(noisy)
        texts = [recognize(each, samples, SAMPLE_RATE) for each in recognizers]
        if own and not all(isinstance(text, str) for text in texts):
            raise SettingError(f"{own.name}: must return text, and did not for {example.id}")
        words = [" ".join(split_words(text)) for text in texts]
        rows.append(Decoded(key, example.speaker or key, " ".join(example.words), None, words))
    return rows
