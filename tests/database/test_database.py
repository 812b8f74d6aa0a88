import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mmf import Condition, Database
from mmf.database import FORMAT_VERSION, KIND
from mmf.errors import ModelError, SettingError
from mmf.files import storage


@pytest.fixture
def folder(toy_database, tmp_path):
    return shutil.copytree(toy_database, tmp_path / "db")


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_saving_what_was_loaded_gives_the_same_bytes(tmp_path):
    Database.load().save(tmp_path)
    assert files(tmp_path) == files(storage.BUNDLED / "digits")


def test_bundled_models_stay_under_20_mb():
    assert 1e6 < sum(path.stat().st_size for path in storage.BUNDLED.rglob("*")) < 20e6


@pytest.mark.parametrize(("snr_db", "chosen"), [(-10, 5), (7, 5), (8, 10), (14, 10), (16, 20), (27, 20), (28, None)])
def test_selection_takes_the_nearest_set_and_leaves_clean_speech_to_the_multi_style_one(toy_database, snr_db, chosen):
    assert Database.load(toy_database).select("hiss", snr_db) == (chosen and Condition("hiss", chosen))


def test_an_unknown_noise_is_an_error(toy_database):
    with pytest.raises(SettingError, match="hiss, rumble"):
        Database.load(toy_database).select("hum", 5)


@pytest.mark.parametrize("pattern", ["manifest.json", "arrays-*"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"1", b"0"), lambda _: b"[]", None]
)
def test_damage_is_refused_by_name(folder, pattern, damage):
    (path,) = folder.glob(pattern)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(ModelError, match=path.name):
        Database.load(folder)


def test_a_newer_format_is_refused(folder, cli):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"version": FORMAT_VERSION + 1}))
    assert f"{folder}: format version {FORMAT_VERSION + 1} is newer" in cli("demo", "--db", folder, status=1).stderr


def test_arrays_that_do_not_fit_are_refused_even_with_right_checksums(folder):
    contents = storage.load(folder, KIND, FORMAT_VERSION)
    contents.arrays["multi_style/offsets"] = contents.arrays["multi_style/offsets"] * np.int64(9)
    storage.save(folder, KIND, FORMAT_VERSION, contents)
    with pytest.raises(ModelError, match="inconsistent"):
        Database.load(folder)


@pytest.mark.parametrize("failing_write", [0, 1])
def test_an_interrupted_save_leaves_the_old_database(folder, monkeypatch, failing_write):
    database, write, calls = Database.load(folder), Path.write_bytes, iter(range(9))

    def fill_the_disk(path, data):
        if next(calls) == failing_write:
            write(path, data[:100])
            raise OSError("no space left")
        write(path, data)

    with monkeypatch.context() as patched, pytest.raises(OSError, match="no space"):
        patched.setattr(Path, "write_bytes", fill_the_disk)
        replace(database, sets={}).save(folder)
    assert len(Database.load(folder).sets) == 6
    replace(database, sets={}).save(folder)
    assert (len(Database.load(folder).sets), len(files(folder))) == (0, 2)


def test_saving_never_replaces_someone_elses_manifest(toy_database, tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "mine"}')
    with pytest.raises(ModelError):
        Database.load(toy_database).save(tmp_path)
    assert files(tmp_path) == {"manifest.json": b'{"name": "mine"}'}
