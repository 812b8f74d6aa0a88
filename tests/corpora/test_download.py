import hashlib
import io
import re
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mmf.corpora.download import ARCHIVES, download, registry
from mmf.errors import DataError

FILES = {"wav/a.flac": b"first" * 999, "b c.ogg": b"second", "wav/1.trans.txt": b"a ONE\n"}
HASHES = {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()}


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
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(served.status)
            self.send_header("Content-Length", str(len(served.body)))
            self.end_headers()
            self.wfile.write(served.body[: served.cut])

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.body = archive(FILES | {"wav/1.trans.txt": b"a ONE\nz TWO\n", "../../escape": b"no"})
        served.requests, served.status, served.cut = 0, 200, None
        served.url = f"http://127.0.0.1:{served.server_port}/corpus.tar.gz"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_listed_files_are_kept_and_only_damage_is_fetched_again(server, tmp_path):
    assert [download(tmp_path / "c", server.url, HASHES) for _ in range(2)] == [3, 0]
    assert server.requests == 1
    (tmp_path / "c/b c.ogg").write_bytes(b"damaged")
    assert download(tmp_path / "c", server.url, HASHES) == 1
    assert contents(tmp_path) == {f"c/{name}": data for name, data in FILES.items()}


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [
        ("cut", 100, "download failed"),
        ("status", 404, "404"),
        ("body", b"<html>", "damaged"),
        ("body", archive(FILES | {"b c.ogg": b"tampered"}), "b c.ogg is missing or has the wrong checksum"),
    ],
    ids=["interrupted", "gone", "not an archive", "tampered"],
)
def test_a_failed_download_leaves_no_corpus_and_can_be_run_again(server, tmp_path, fault, value, cause):
    sound = getattr(server, fault)
    setattr(server, fault, value)
    with pytest.raises(DataError, match=cause):
        download(tmp_path / "c", server.url, HASHES)
    assert not (tmp_path / "c").exists()
    setattr(server, fault, sound)
    download(tmp_path / "c", server.url, HASHES)
    assert contents(tmp_path / "c") == FILES


def test_sources_are_pinned():
    for name, url in ARCHIVES.items():
        assert re.search(r"/[0-9a-f]{40}\.tar\.gz$|/31/train-clean-5", url)
        assert len(registry(name)) > 20


def test_the_registry_describes_the_real_corpora(corpora):
    for name in ARCHIVES:
        assert {path: hashlib.sha256(data).hexdigest() for path, data in contents(corpora / name).items()} == registry(
            name
        )
