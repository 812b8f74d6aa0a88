"""The errors that mmf raises on purpose. Each message is one line that names the input and the cause."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


class MmfError(Exception):
    """The base of all the others."""


class AudioError(MmfError, ValueError):
    """Audio that cannot be read or used."""


class DataError(MmfError, ValueError):
    """A manifest, data directory, transcript or corpus that cannot be used."""


class ModelError(MmfError):
    """A stored model that is missing, damaged or too new."""


class SettingError(MmfError, ValueError):
    """An option, argument or recipe key with an unusable value."""


class MissingExtraError(MmfError, ImportError):
    """An optional dependency that is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{module} is not installed: run `pip install '.[{extra}]'` in mmf's source folder, "
            f"or `pip install 'snc-mmf[{extra}]'` where mmf is installed"
        ) from error


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise SettingError(f"unknown {what} {value!r}: choose from {', '.join(choices)}")


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put a file's name before the errors of code that was given only its content."""
    try:
        yield
    except (AudioError, DataError) as error:
        raise type(error)(f"{source}: {error}") from error
