"""The downloader, against a server on this machine."""

import hashlib
import io
import re
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mmf.corpora import download
from mmf.corpora.download import download_corpora, is_whole
from mmf.corpora.sources import SMALL_CORPORA, SOURCES, CorpusSource
from mmf.errors import DataError

FILES = {"wav/a.flac": b"first" * 999, "b c.ogg": b"second", "wav/1.trans.txt": b"a ONE\n"}
SUMS = "".join(f"{hashlib.sha256(FILES[name]).hexdigest()}  {name}\n" for name in sorted(FILES))
OTHERS = {"wav/1.trans.txt": b"a ONE\nz TWO\n", "README": b"no", "../../../../escape.ogg": b"no"}


def archive(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(f"top/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture
def server(monkeypatch):
    """Serves the corpus "c". Each of its `faults` spoils one answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            answer = {"status": 200, "body": archive(FILES | OTHERS), "cut": None}
            answer |= served.faults.pop(0) if served.faults else {}
            self.send_response(answer["status"])
            self.send_header("Content-Length", str(len(answer["body"])))
            self.end_headers()
            self.wfile.write(answer["body"][: answer["cut"]])

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.faults = 0, []
        url = f"http://127.0.0.1:{served.server_port}/corpus.tar.gz"
        sources = {"c": CorpusSource(url, 7, r"wav/.*|.*\.ogg", hashlib.sha256(SUMS.encode()).hexdigest())}
        monkeypatch.setattr(download, "SMALL_CORPORA", sources)
        monkeypatch.setattr(download, "SOURCES", sources | {"large": sources["c"]})
        monkeypatch.setattr(download, "_PAUSE_SECONDS", (0, 0))
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_corpus_is_kept_its_size_is_told_and_a_large_one_needs_its_name(server, tmp_path, caplog):
    caplog.set_level("INFO", "mmf")
    for _ in range(2):
        download_corpora(root=tmp_path)
    assert contents(tmp_path) == {f"c/{name}": data for name, data in FILES.items()}
    assert (server.requests, caplog.text.count("about 7 MB")) == (1, 1)
    download_corpora(["large"], tmp_path)
    assert contents(tmp_path / "large") == FILES


def test_damage_is_mended_and_other_files_stay(server, tmp_path):
    download_corpora(root=tmp_path)
    (tmp_path / "c/b c.ogg").write_bytes(b"damaged")
    mine = {"notes.txt": b"mine", "wav/.DS_Store": b"litter"}
    for name, data in mine.items():
        (tmp_path / "c" / name).write_bytes(data)
    download_corpora(root=tmp_path)
    assert contents(tmp_path / "c") == FILES | mine
    (tmp_path / "c/mine.ogg").write_bytes(b"mine")
    with pytest.raises(DataError, match=r"mine\.ogg: is not from the corpus"):
        download_corpora(root=tmp_path)
    assert (tmp_path / "c/mine.ogg").exists()


def test_a_broken_transfer_and_a_busy_server_are_tried_again(server, tmp_path):
    server.faults = [{"cut": 100}, {"status": 503}]
    download_corpora(root=tmp_path)
    assert contents(tmp_path / "c") == FILES


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([{"cut": 100}] * 3, "download failed"),
        ([{"status": 404}], "404"),
        ([{"body": b"<html>"}], "damaged"),
        ([{"body": archive(FILES | {"b c.ogg": b"changed"})}], "wrong checksum"),
    ],
    ids=["interrupted", "gone", "not an archive", "changed"],
)
def test_a_failed_download_leaves_nothing_and_can_be_run_again(server, tmp_path, faults, cause):
    server.faults = list(faults)
    with pytest.raises(DataError, match=cause):
        download_corpora(root=tmp_path)
    assert (server.requests, list(tmp_path.iterdir())) == (len(faults), [])
    download_corpora(root=tmp_path)
    assert contents(tmp_path / "c") == FILES


def test_the_help_names_every_corpus(cli):
    assert set(SOURCES) <= set(re.findall(r"[\w-]+", re.sub(r"-\n +", "-", cli("corpus", "download", "--help").stdout)))


@pytest.mark.parametrize("name", SMALL_CORPORA)
def test_the_digests_describe_the_real_corpora(corpora, name):
    assert is_whole(corpora / name, SOURCES[name])
