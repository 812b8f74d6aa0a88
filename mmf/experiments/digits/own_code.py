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
from mmf.lexicon.words import split_words
from mmf.recognition.recognizer import Recognizer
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

    def text(self, recognizer: Recognizer, samples: Samples) -> str:
        if not isinstance(text := self.load()(recognizer, samples, SAMPLE_RATE), str):
            raise SettingError(f"{self.name}: must return text, not {type(text).__name__}")
        return " ".join(split_words(text))


@dataclass(frozen=True, kw_only=True)
class OwnFrontEnd(Listening):
    function: OwnFunction

    def filtered(self, samples: Samples) -> Samples:
        result = np.asarray(self.function.load()(samples.copy(), SAMPLE_RATE), np.float32)
        if result.ndim != 1 or not np.isfinite(result).all():
            raise SettingError(f"{self.function.name}: must return finite mono samples")
        return result
