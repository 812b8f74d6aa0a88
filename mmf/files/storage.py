"""Versioned, atomic folders of arrays, networks and JSON. Loading one runs no code from it.

Data files are named after their content and `manifest.json` is replaced last, so a reader finds
the old model or the new one whenever the writer is stopped. Writers take turns.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy

from mmf.errors import ModelError
from mmf.files.staging import locked

PathLike: TypeAlias = str | os.PathLike[str]

BUNDLED = Path(__file__).parents[1] / "models"
MANIFEST = "manifest.json"
_ARRAYS = "arrays"
_LARGEST_MANIFEST_BYTES, _LARGEST_DATA_BYTES = 64 << 20, 4 << 30


@dataclass(frozen=True)
class Contents:
    """What a model stores: JSON settings, named arrays and named ONNX networks."""

    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    networks: dict[str, bytes] = field(default_factory=dict)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or scratch) == str(scratch):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as scratch:
        scratch.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def save(folder: PathLike, kind: str, version: int, contents: Contents) -> None:
    """Write a model, replacing an earlier one of the same kind and touching nothing else."""
    folder = Path(folder)
    check_replaceable(folder, kind)
    arrays = {name: np.ascontiguousarray(array) for name, array in contents.arrays.items()}
    parts = {_ARRAYS: safetensors.numpy.save(arrays), **contents.networks}
    _check_size(folder, sum(map(len, parts.values())))
    files = {name: _digest(data) for name, data in parts.items()}
    body = {"kind": kind, "version": version, "settings": contents.settings, "files": files}
    manifest = json.dumps({**body, "checksum": _checksum(body)}, indent=1) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        replaced = check_replaceable(folder, kind)
        try:
            for name, data in parts.items():
                write_file(folder / _file_name(name, files[name]), data)
            write_file(folder / MANIFEST, manifest)
        finally:
            for name, digest in (replaced.items() | files.items()) - check_replaceable(folder, kind).items():
                (folder / _file_name(name, digest)).unlink(missing_ok=True)


def check_replaceable(folder: Path, kind: str) -> dict[str, str]:
    """Refuse a place where `save` would fail or destroy something else; return the files it would replace."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise ModelError(f"{nearest}: is a file, and a {kind} needs a folder")
    if not os.access(nearest, os.W_OK):
        raise ModelError(f"{nearest}: cannot be written")
    return _read_manifest(folder, kind)["files"] if (folder / MANIFEST).exists() else {}


def load(folder: PathLike, kind: str, version: int) -> Contents:
    """Read a model of format `version` or older."""
    folder = Path(folder)
    with suppress(FileNotFoundError):
        return _read_contents(folder, kind, version)
    with locked(folder):  # a writer may have replaced the model after its manifest was read
        try:
            return _read_contents(folder, kind, version)
        except FileNotFoundError as error:
            raise ModelError(f"{error.filename}: missing from this {kind}") from error


def _read_contents(folder: Path, kind: str, version: int) -> Contents:
    manifest, data = _read_manifest(folder, kind, version), {}
    paths = {name: folder / _file_name(name, digest) for name, digest in manifest["files"].items()}
    _check_size(folder, sum(path.stat().st_size for path in paths.values()))
    for name, path in paths.items():
        data[name] = path.read_bytes() if path.is_file() else b""
        if _digest(data[name]) != manifest["files"][name]:
            raise ModelError(f"{path}: damaged or truncated (its checksum does not match)")
    try:
        arrays = safetensors.numpy.load(data.pop(_ARRAYS))
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise ModelError(f"{paths[_ARRAYS]}: holds no arrays that can be read ({error})") from error
    return Contents(manifest["settings"], arrays, data)


def _check_size(folder: Path, size: int) -> None:
    if size > _LARGEST_DATA_BYTES:
        raise ModelError(f"{folder}: larger than the limit of {_LARGEST_DATA_BYTES >> 30} GiB for a model")


def _read_manifest(folder: Path, kind: str, newest: int | None = None) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise ModelError(f"{folder}: not a {kind} ({'no ' + MANIFEST if folder.exists() else 'no such folder'})")
    try:
        manifest = json.loads(path.read_bytes() if path.stat().st_size <= _LARGEST_MANIFEST_BYTES else b"")
        if manifest["kind"] != kind:
            raise ModelError(f"{folder}: holds a {manifest['kind']}, not a {kind}")
        if newest is not None and manifest["version"] > newest:
            raise ModelError(
                f"{folder}: format version {manifest['version']} is newer than this mmf reads ({newest}): upgrade mmf"
            )
        intact = manifest.pop("checksum") == _checksum(manifest) and _is_well_formed(manifest)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        intact = False
    if not intact:
        raise ModelError(f"{path}: damaged, or not the manifest of a {kind}")
    return manifest


def _is_well_formed(manifest: dict[str, Any]) -> bool:
    """Plain names keep a hostile manifest inside its folder."""
    files = manifest["files"]
    plain = all(
        re.fullmatch(r"[\w-]{1,99} [0-9a-f]{64}", name + " " + digest, re.ASCII) for name, digest in files.items()
    )
    return plain and _ARRAYS in files and isinstance(manifest["settings"], dict)


def _file_name(name: str, digest: str) -> str:
    return f"{name}-{digest[:12]}.{'safetensors' if name == _ARRAYS else 'onnx'}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _checksum(body: dict[str, Any]) -> str:
    return _digest(json.dumps(body, sort_keys=True).encode())
