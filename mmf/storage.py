"""Versioned, atomic folders of arrays, networks and JSON. Loading one runs no code from it.

Data files are named after their content and `manifest.json` is replaced last, so a reader finds
the old model or the new one whenever the writer is stopped.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy

from mmf.errors import ModelError

PathLike: TypeAlias = str | os.PathLike[str]

BUNDLED = Path(__file__).parent / "models"
MANIFEST = "manifest.json"
_ARRAYS = "arrays"


@dataclass(frozen=True)
class Contents:
    """What a model stores: JSON settings, named arrays and named ONNX networks."""

    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    networks: dict[str, bytes] = field(default_factory=dict)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def save(folder: PathLike, kind: str, version: int, contents: Contents) -> None:
    """Write a model, replacing an earlier one of the same kind and touching nothing else."""
    folder = Path(folder)
    replaced = check_replaceable(folder, kind)
    arrays = {name: np.ascontiguousarray(array) for name, array in contents.arrays.items()}
    files = {}
    for name, data in {_ARRAYS: safetensors.numpy.save(arrays), **contents.networks}.items():
        files[name] = _digest(data)
        write_file(folder / _file_name(name, files[name]), data)
    body = {"kind": kind, "version": version, "settings": contents.settings, "files": files}
    write_file(folder / MANIFEST, json.dumps({**body, "checksum": _checksum(body)}, indent=1) + "\n")
    for name, digest in replaced.items() - files.items():
        (folder / _file_name(name, digest)).unlink(missing_ok=True)


def check_replaceable(folder: Path, kind: str) -> dict[str, str]:
    """Refuse a place where `save` would destroy something else; return the files it would replace."""
    if folder.is_file():
        raise ModelError(f"{folder}: is a file, and a {kind} needs a folder")
    return _read_manifest(folder, kind)["files"] if (folder / MANIFEST).exists() else {}


def load(folder: PathLike, kind: str, version: int) -> Contents:
    """Read a model of format `version` or older."""
    folder = Path(folder)
    manifest = _read_manifest(folder, kind, version)
    data = {}
    for name, digest in manifest["files"].items():
        path = folder / _file_name(name, digest)
        if not path.is_file():
            raise ModelError(f"{path}: missing from this {kind}")
        data[name] = path.read_bytes()
        if _digest(data[name]) != digest:
            raise ModelError(f"{path}: damaged or truncated (its checksum does not match)")
    return Contents(manifest["settings"], safetensors.numpy.load(data.pop(_ARRAYS)), data)


def _read_manifest(folder: Path, kind: str, newest: int | None = None) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise ModelError(f"{folder}: not a {kind} ({'no ' + MANIFEST if folder.exists() else 'no such folder'})")
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["kind"] != kind:
            raise ModelError(f"{folder}: holds a {manifest['kind']}, not a {kind}")
        if newest is not None and manifest["version"] > newest:
            raise ModelError(
                f"{folder}: format version {manifest['version']} is newer than this mmf reads ({newest}): upgrade mmf"
            )
        intact = manifest.pop("checksum") == _checksum(manifest) and _ARRAYS in manifest["files"]
    except (ValueError, KeyError, TypeError, RecursionError):
        intact = False
    if not intact:
        raise ModelError(f"{path}: damaged, or not the manifest of a {kind}")
    return manifest


def _file_name(name: str, digest: str) -> str:
    """`Path.name` keeps a hostile manifest inside its folder."""
    return Path(f"{name}-{digest[:12]}.{'safetensors' if name == _ARRAYS else 'onnx'}").name


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _checksum(body: dict[str, Any]) -> str:
    return _digest(json.dumps(body, sort_keys=True).encode())
