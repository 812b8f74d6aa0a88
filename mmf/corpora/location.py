"""Where the open corpora are kept."""

import os
from pathlib import Path

from mmf.errors import DataError


def corpora_root() -> Path:
    """`MMF_CORPORA`, or the user's cache folder."""
    if folder := os.environ.get("MMF_CORPORA"):
        return Path(folder).expanduser().absolute()
    import pooch

    return Path(pooch.os_cache("mmf")) / "corpora"


def corpus_folder(name: str) -> Path:
    folder = corpora_root() / name
    if not folder.is_dir():
        raise DataError(f"{folder}: no such corpus: run `mmf corpus download {name}`, or set MMF_CORPORA")
    return folder
