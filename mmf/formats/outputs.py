"""The name of an utterance's file in an output folder."""

from collections.abc import Iterable
from pathlib import Path

from mmf.errors import DataError
from mmf.formats.utterance import Utterance

_LONGEST_NAME_BYTES, _LONGEST_ID_BYTES = 255, 900


def output_path(folder: Path, utterance: Utterance, suffix: str = ".wav") -> Path:
    return folder / _name(utterance, suffix)


def _name(utterance: Utterance, suffix: str) -> str:
    name = utterance.id + suffix
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or "\\" in name or "\0" in name:
        raise DataError(f"{utterance.path}: its id {utterance.id!r} would lead out of the output: give it another")
    longest = max(len(part.encode(errors="replace")) for part in parts)
    if longest > _LONGEST_NAME_BYTES or len(utterance.id.encode(errors="replace")) > _LONGEST_ID_BYTES:
        raise DataError(f"{utterance.path}: its id is too long for a file's name: give it another")
    return "/".join(parts)


def output_names(utterances: Iterable[Utterance], suffix: str = ".wav") -> dict[str, str]:
    """Each file's name, with its id. An id that can have none is left out, to fail when its turn comes."""
    names: dict[str, str] = {}
    for each in utterances:
        try:
            name = _name(each, suffix)
        except DataError:
            continue
        if (other := names.setdefault(name, each.id)) != each.id:
            raise DataError(f"{each.path}: the ids {other!r} and {each.id!r} name one file: change one")
    return names
