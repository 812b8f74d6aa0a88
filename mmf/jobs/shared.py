"""Each process loads a job's models once: a task carries only their settings to the workers."""

import secrets
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

if TYPE_CHECKING:
    from mmf.frontend import FrontEnd

Model = TypeVar("Model", covariant=True)


class Loadable(Protocol[Model]):
    """A frozen dataclass of settings."""

    def load(self) -> Model: ...

    def __hash__(self) -> int: ...


class Shared(Generic[Model]):
    """What `settings.load()` gives. It is loaded here at once, so that bad settings fail before any work."""

    def __init__(self, settings: Loadable[Model]) -> None:
        # A cluster's workers have another working folder, and outlive a model that is trained again.
        paths = {name: value.absolute() for name, value in vars(settings).items() if isinstance(value, Path)}
        self._settings, self._run = replace(settings, **paths), secrets.token_hex()  # type: ignore[type-var]
        self.get()

    def get(self) -> Model:
        return _load(self._settings, self._run)


@lru_cache(maxsize=4)
def _load(settings: Loadable[Any], _run: str) -> Any:
    return settings.load()


@dataclass(frozen=True)
class FrontEndSettings:
    db: Path | None = None  # None: the bundled database
    snr_estimator: str | None = None

    def load(self) -> "FrontEnd":
        from mmf.frontend import FrontEnd  # most jobs start sooner without it

        return FrontEnd.load(self.db, snr_estimator=self.snr_estimator or "default")
