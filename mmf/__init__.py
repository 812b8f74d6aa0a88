"""A front end that keeps speech recognition working in noise."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmf.audio import mix as mix
    from mmf.database import Condition as Condition
    from mmf.database import Database as Database
    from mmf.enhancement import enhance as enhance
    from mmf.errors import MmfError as MmfError
    from mmf.formats.phrases import read_phrases as read_phrases
    from mmf.frontend import FrontEnd as FrontEnd
    from mmf.lexicon import Lexicon as Lexicon
    from mmf.recognition.grammars import Grammar as Grammar
    from mmf.recognition.recognizer import Recognizer as Recognizer
    from mmf.router import Router as Router
    from mmf.scoring import score as score
    from mmf.snr import estimate_snr as estimate_snr

__version__ = "0.2.0"

# Imported on first use, so that `mmf --help` does not wait for NumPy and Numba.
_HOMES = {
    "Condition": "database",
    "Database": "database",
    "FrontEnd": "frontend",
    "Grammar": "recognition.grammars",
    "Lexicon": "lexicon",
    "MmfError": "errors",
    "Recognizer": "recognition.recognizer",
    "Router": "router",
    "enhance": "enhancement",
    "estimate_snr": "snr",
    "mix": "audio",
    "read_phrases": "formats.phrases",
    "score": "scoring",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mmf' has no attribute {name!r}")
    return getattr(import_module(f"mmf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
