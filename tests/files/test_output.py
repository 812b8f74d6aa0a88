import json
import os
from pathlib import Path

import pytest

from mmf.errors import DataError
from mmf.files import output as module
from mmf.files.output import Output, new_folder


def write(staging, **files):
    with staging as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def texts(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*") if path.is_file()}


def test_adding_keeps_earlier_files_and_replacing_removes_only_its_own(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(Output(tmp_path, "other").adding(), theirs="0")
    write(Output(tmp_path, "kind").adding(), a="1", b="1")
    write(Output(tmp_path, "kind").adding(), b="2", c="2")
    assert texts(tmp_path) == {"notes": "mine", "theirs": "0", "a": "1", "b": "2", "c": "2"}
    write(Output(tmp_path, "kind").replacing(), c="3")
    assert texts(tmp_path) == {"notes": "mine", "theirs": "0", "c": "3"}


def test_an_edit_counts_even_with_the_same_size_and_time_and_a_touch_does_not(tmp_path):
    write(Output(tmp_path, "kind").adding(), edited="one", touched="one")
    times = (tmp_path / "edited").stat()
    (tmp_path / "edited").write_text("two")
    os.utime(tmp_path / "edited", ns=(times.st_atime_ns, times.st_mtime_ns))
    os.utime(tmp_path / "touched", (0, 0))
    with pytest.raises(DataError, match=r"^[^,]*edited: "):
        Output(tmp_path, "kind").check(["touched", "edited"])


def test_a_file_that_is_typed_during_the_work_stays(tmp_path):
    with pytest.raises(DataError, match="text: "), Output(tmp_path, "kind").adding() as scratch:
        (scratch / "text").write_text("made")
        (tmp_path / "text").write_text("typed")
    assert texts(tmp_path) == {"text": "typed"}


def test_a_file_that_is_typed_after_a_kill_stays(tmp_path, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(module, "_complete", lambda folder: None)
        write(Output(tmp_path, "kind").adding(), text="made")
    (tmp_path / "text").write_text("typed")
    with pytest.raises(DataError, match="text: "):
        Output(tmp_path, "kind")
    assert texts(tmp_path) == {"text": "typed"}


def test_a_record_vouches_for_nothing_outside_its_folder(tmp_path):
    write(Output(tmp_path, "kind").adding(), a="1")
    (inner := tmp_path / "inner").mkdir()
    fingerprint = Output(tmp_path, "kind").recorded["a"]
    (inner / ".mmf-kind.json").write_text(json.dumps({"../a": fingerprint, str(tmp_path / "a"): fingerprint}))
    write(Output(inner, "kind").replacing(), b="2")
    assert texts(tmp_path) == {"a": "1"}


def test_an_empty_folder_is_filled_and_never_renamed_over(tmp_path, monkeypatch):
    """Windows cannot rename onto a folder."""
    before = tmp_path.stat().st_ino
    monkeypatch.chdir(tmp_path)
    write(new_folder(Path()), a="1")
    assert (tmp_path.stat().st_ino, [path.name for path in tmp_path.iterdir()]) == (before, ["a"])
