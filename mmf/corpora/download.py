"""Fetches the open corpora from pinned archives, and checks each against its digest."""

import hashlib
import logging
import re
import shutil
import tarfile
import time
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mmf.corpora.location import corpora_root
from mmf.corpora.sources import SMALL_CORPORA, SOURCES, CorpusSource
from mmf.errors import DataError, check_choice
from mmf.files.staging import renamed, scratch_folder
from mmf.runtime.progress import download_bar, track

_TIMEOUT_SECONDS = 60
_PAUSE_SECONDS = (2.0, 10.0, 30.0)  # before each new try
_LARGEST_MEMBER = 1 << 26
_HIDDEN_OR_OUTSIDE = re.compile(r"(^|/)\.|^/|[\\:]")
_log = logging.getLogger(__name__)


def download_corpora(names: Sequence[str] = (), root: Path | None = None) -> Path:
    """Fetch the five small corpora, or those named, unless they are whole already. Returns the folder of them all."""
    for name in names:
        check_choice("corpus", name, SOURCES)
    root = root or corpora_root()
    wanted = [name for name in dict.fromkeys(names or SMALL_CORPORA) if not is_whole(root / name, SOURCES[name])]
    if wanted:
        _log.info("fetching about %d MB for %s", sum(SOURCES[name].megabytes for name in wanted), ", ".join(wanted))
    for name in wanted:
        download(root / name, SOURCES[name])
    _log.info("%s: checked and whole", ", ".join(names or SMALL_CORPORA))
    return root


def is_whole(folder: Path, source: CorpusSource) -> bool:
    return digest(folder, source) == source.digest


def digest(folder: Path, source: CorpusSource) -> str:
    """The SHA-256 of what `sha256sum` prints for the corpus's files, in the order of their paths."""
    lines = (f"{hashlib.sha256((folder / name).read_bytes()).hexdigest()}  {name}\n" for name in _files(folder, source))
    return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()


def download(folder: Path, source: CorpusSource) -> None:
    """A new folder appears only when it is whole. In one that exists, files that are not the corpus's stay."""
    with scratch_folder(folder if folder.exists() else folder.parent) as scratch:
        _fetch(source.url, scratch / "archive", folder.name)
        unpack(scratch / "archive", source, fresh := scratch / "corpus")
        if not is_whole(fresh, source):
            raise DataError(f"{source.url}: its files have the wrong checksum, so nothing was kept")
        if not folder.exists() and renamed(fresh, folder):
            return
        names = _files(fresh, source)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(fresh / name, folder / name)
    if strays := set(_files(folder, source)) - set(names):
        raise DataError(f"{folder / min(strays)}: is not from the corpus, but would be read with it: move it away")


def unpack(archive: Path, source: CorpusSource, folder: Path) -> None:
    try:
        with tarfile.open(archive) as members:
            for member in track(members, "Unpacking"):
                name = "/".join(PurePosixPath(member.name).parts[source.depth :])
                name = source.renamed.get(name, name)
                wanted = member.isfile() and member.size < _LARGEST_MEMBER and _belongs(name, source)
                if wanted and (content := members.extractfile(member)):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content.read())
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise DataError(f"{source.url}: the archive is damaged ({error}): run the command again") from error
    for transcripts in folder.rglob("*.trans.txt"):  # only part of LibriSpeech may be kept
        kept = {path.stem.encode() for path in transcripts.parent.glob("*.flac")}
        lines = transcripts.read_bytes().splitlines(keepends=True)
        transcripts.write_bytes(b"".join(line for line in lines if line.split(b" ")[0] in kept))


def _belongs(name: str, source: CorpusSource) -> bool:
    return bool(re.fullmatch(source.files, name)) and not _HIDDEN_OR_OUTSIDE.search(name)


def _files(folder: Path, source: CorpusSource) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if _belongs(name, source))


def _fetch(url: str, path: Path, name: str) -> None:
    import pooch

    for pause in (*_PAUSE_SECONDS, None):
        try:
            with download_bar(f"Fetching {name}") as bar:
                pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)(url, str(path), None)
            return
        except OSError as error:
            if pause is None or not _may_pass(error):
                raise DataError(f"{url}: the download failed ({error})") from error
            _log.warning("%s: the download failed (%s): trying again in %g s", name, error, pause)
            time.sleep(pause)


def _may_pass(error: OSError) -> bool:
    """Trouble on the way or at the server may; a full disk or a file that is gone will not."""
    if not hasattr(error, "response"):
        return False
    return error.response is None or error.response.status_code in (408, 429) or error.response.status_code >= 500
