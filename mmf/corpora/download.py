"""Fetches the open corpora from pinned archives, keeping the files that the registry lists."""

import hashlib
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from mmf.errors import DataError
from mmf.files.storage import write_file
from mmf.runtime.progress import download_bar, track


def _github(repository: str, commit: str) -> str:
    return f"https://github.com/{repository}/archive/{commit}.tar.gz"


ARCHIVES = {
    "an4": _github("cmusphinx/an4", "b567d132f43304e70a2b2eca6077f22255311812"),
    "fsdd": _github("Jakobovski/free-spoken-digit-dataset", "26eb9aaf76e81b692f806f9140c2d2777410d7a1"),
    "moodist": _github("remvze/moodist", "983f7412e8cd054e76d156977c563da2028e4428"),
    "esc10": _github("karolpiczak/ESC-10", "553c8f1743b9dba6b282e1323c3ca8fa76923448"),
    "librispeech": "https://www.openslr.org/resources/31/train-clean-5.tar.gz",
}
_TIMEOUT_SECONDS = 60
_LARGEST_MEMBER = 1 << 26


def registry(corpus: str) -> dict[str, str]:
    """The SHA-256 of each file, by its path in the corpus. GitHub's archives have no stable hash of their own."""
    lines = (line.split(maxsplit=1) for line in Path(__file__).with_name("registry.txt").read_text().splitlines())
    return {path.removeprefix(f"{corpus}/"): digest for digest, path in lines if path.startswith(f"{corpus}/")}


def download(folder: Path, url: str, files: Mapping[str, str]) -> int:
    """Complete `folder` and return how many files that took. A new folder appears only when it is whole."""
    target = folder if folder.exists() else folder.with_name(f".{folder.name}.part")
    wanted = {path: digest for path, digest in files.items() if not _holds(target / path, digest)}
    if _essential(wanted):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
            _extract(_fetch(url, Path(scratch, folder.name)), url, files, wanted, target)
    if target != folder:
        target.rename(folder)
    return sum((folder / path).exists() for path in wanted)


def _holds(path: Path, digest: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest


def _fetch(url: str, path: Path) -> Path:
    import pooch

    with download_bar(f"Fetching {path.name}") as bar:
        try:
            pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)(url, str(path), None)
        except OSError as error:
            raise DataError(f"{url}: the download failed ({error}): run the command again") from error
    return path


def _extract(path: Path, url: str, files: Mapping[str, str], wanted: Mapping[str, str], target: Path) -> None:
    """Members are found by content and written under the registry's names, never their own."""
    stems = {PurePosixPath(name).stem.encode() for name in files}
    places: dict[str, list[str]] = {}
    for name, digest in wanted.items():
        places.setdefault(digest, []).append(name)
    try:
        with tarfile.open(path) as members:
            for member in track(members, f"Unpacking {path.name}"):
                if member.isfile() and member.size < _LARGEST_MEMBER and (content := members.extractfile(member)):
                    data = content.read()
                    if member.name.endswith(".trans.txt"):  # only part of LibriSpeech is kept
                        data = b"".join(line for line in data.splitlines(True) if line.split(b" ")[0] in stems)
                    for name in places.pop(hashlib.sha256(data).hexdigest(), []):
                        write_file(target / name, data)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise DataError(f"{url}: the archive is damaged ({error}): run the command again") from error
    if absent := _essential(name for names in places.values() for name in names):
        raise DataError(f"{url}: {absent[0]} is missing or has the wrong checksum ({len(absent)} such files)")


def _essential(names: Iterable[str]) -> list[str]:
    """A reworded licence notice is no reason to refuse the audio."""
    return [name for name in names if not name.startswith("LICENSE")]
