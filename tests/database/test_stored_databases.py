"""Databases as earlier versions wrote them, and the same with right checksums but wrong contents."""

import copy
import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mmf
from mmf import Condition, Database, FrontEnd, Recognizer
from mmf.database import KIND
from mmf.errors import ModelError, SettingError
from mmf.features.settings import FeatureSettings
from mmf.files import storage

WORDS, NOISES = (Path(__file__).parents[1] / "databases/version1" / name for name in ("words", "noises"))
STORED = storage.load(WORDS, KIND, 1)
SAID = ("down", "sideways", "up")
fuzzing = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


@pytest.fixture(scope="module")
def heard_in(synthetic):
    def mixed(noise, snr_db=20):
        rng = np.random.default_rng(1)
        return mmf.mix(synthetic.say(SAID, rng), synthetic.noise(noise, 4, rng), snr_db, synthetic.RATE), synthetic.RATE

    return mixed


def test_version_1_opens_whole(tmp_path):
    database = Database.load(WORDS)
    assert (database.words, len(database.sets), len(database.exemplars)) == (SAID, 4, 8)
    assert list(database.state_network.specialists) == ["hiss"]
    assert database.exemplars[7].bands.mel.shape == (388, 23)
    database.save(tmp_path)
    saved, original = (json.loads((folder / "manifest.json").read_text()) for folder in (tmp_path, WORDS))
    assert (saved["settings"], saved["files"]) == (original["settings"], original["files"])


@pytest.mark.parametrize("method", ["best", "paper"])
@pytest.mark.parametrize("noise", ["rumble", "hiss"])
def test_version_1_recognises(heard_in, method, noise):
    result = Recognizer.load(WORDS, method, snr_estimator="detector").recognize(*heard_in(noise))
    assert (result.text, result.model_set) == (" ".join(SAID), Condition(noise, 20))


def test_version_1_from_noise_alone_selects_and_enhances(heard_in):
    samples, rate = heard_in("hiss", 10)
    decision = FrontEnd.load(NOISES, snr_estimator="detector")(samples, rate)
    assert decision.model_set == Condition("hiss", 10)
    np.testing.assert_array_equal(decision.audio, mmf.enhance(samples, rate, method="mtsnr"))


def works_or_is_refused(folder, contents, heard):
    storage.save(folder, KIND, 1, contents)
    try:
        database = Database.load(folder)
        methods = ["best", "interp" if database.features.cmvn or database.features.log_energy else "paper"]
        for recognizer in (Recognizer(database, method, snr_estimator="detector") for method in methods):
            evidence = recognizer.decoder.weigh(*heard)
            assert np.isfinite(evidence.frames.log_likelihoods).all()
            assert {word.text for word in recognizer.decoder.free_words(evidence)} <= set(database.words)
        assert all(max(each.words, default=0) < len(database.words) for each in database.exemplars or ())
    except ModelError as error:
        assert str(folder) in str(error)
        return False
    return True


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


ODD_VALUES = [
    None,
    True,
    "",
    "hiss",
    [],
    ["hiss"],
    {},
    {"a": 1},
    -1,
    0,
    1,
    2,
    0.5,
    8.0,
    24,
    4000,
    10**9,
    10**400,
    np.nan,
]


@fuzzing
@given(place=st.sampled_from(list(places(STORED.settings))), value=st.sampled_from([*ODD_VALUES, ...]))
def test_any_setting_works_or_is_refused(heard_in, tmp_path, place, value):
    changed = parent = copy.deepcopy(STORED.settings)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    if value is ...:
        del parent[place[-1]]
    works_or_is_refused(tmp_path, storage.Contents(changed, STORED.arrays, STORED.networks), heard_in("hiss"))


def with_one(value):
    def change(array):
        changed = array.astype(array.dtype if isinstance(value, int) and array.itemsize > 1 else np.float32)
        changed.flat[array.size // 2] = value
        return changed

    return change


ARRAY_CHANGES = [
    *map(with_one, [np.nan, np.inf, 1e38, 1e-40, -1, 0, 10**9]),
    *(lambda array, kind=kind: array.astype(kind) for kind in ("f2", "f8", "i4", "u1", "u8", "?")),
    *(
        lambda array, cut=cut: array[cut]
        for cut in (np.s_[:0], np.s_[:1], np.s_[:-1], np.s_[..., :-1], np.s_[..., None])
    ),
    np.transpose,
    np.ravel,
    None,
]


@fuzzing
@given(
    name=st.sampled_from(
        [name for name in sorted(STORED.arrays) if not name.startswith(("neural/w", "sets/0", "sets/1"))]
    ),
    change=st.sampled_from(ARRAY_CHANGES),
)
def test_any_array_works_or_is_refused(heard_in, tmp_path, name, change):
    arrays = dict(STORED.arrays)
    original = arrays.pop(name)
    if change:
        with np.errstate(all="ignore"):
            arrays[name] = change(original)
    works_or_is_refused(tmp_path, storage.Contents(STORED.settings, arrays, STORED.networks), heard_in("hiss"))


def with_nan_weights(data):
    model = onnx.load_from_string(data)
    for each in model.graph.initializer:
        if each.data_type == onnx.TensorProto.FLOAT:
            each.CopyFrom(onnx.numpy_helper.from_array(np.full(each.dims, np.nan, np.float32), each.name))
    return model.SerializeToString()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda _: Database.load().network.model.onnx,
        lambda _: next((storage.BUNDLED / "enhancer").glob("*.onnx")).read_bytes(),
        with_nan_weights,
    ],
    ids=["empty", "truncated", "of phones", "of another kind", "NaN"],
)
def test_a_wrong_network_is_refused_before_it_scores_anything(heard_in, tmp_path, damage, capfd):
    networks = STORED.networks | {"specialist0": damage(STORED.networks["specialist0"])}
    assert works_or_is_refused(tmp_path, STORED, heard_in("hiss"))
    assert not works_or_is_refused(
        tmp_path, storage.Contents(STORED.settings, STORED.arrays, networks), heard_in("hiss")
    )
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "change",
    [
        {"settings": []},
        {"files": ["arrays"]},
        {"files": {"arrays": 1}},
        {"files": {"arrays": "/../../etc"}},
        {"version": "1"},
    ],
)
def test_a_malformed_manifest_with_a_right_checksum_is_refused(tmp_path, change):
    folder = shutil.copytree(WORDS, tmp_path / "db")
    body = json.loads((folder / "manifest.json").read_text()) | change
    del body["checksum"]
    (folder / "manifest.json").write_text(json.dumps(body | {"checksum": storage._checksum(body)}))
    with pytest.raises(ModelError, match=r"manifest\.json: damaged"):
        Database.load(folder)


def test_bytes_that_are_no_arrays_are_refused(tmp_path):
    storage.save(tmp_path, KIND, 1, storage.Contents(networks={"arrays": b"something else"}))
    with pytest.raises(ModelError, match="holds no arrays"):
        Database.load(tmp_path)


@pytest.mark.parametrize(("pattern", "cause"), [("arrays-*", "limit of 4 GiB"), ("manifest.json", "damaged")])
def test_a_huge_file_is_refused_unread(tmp_path, pattern, cause):
    folder = shutil.copytree(WORDS, tmp_path / "db")
    os.truncate(*folder.glob(pattern), 1 << 38)
    with pytest.raises(ModelError, match=cause):
        Database.load(folder)


@pytest.mark.parametrize(
    "wrong",
    [{"frame": 2**30}, {"frame": 801}, {"hop": 1}, {"delta_window": 10**9}, {"floor_db": np.nan}, {"low_hz": 3500}],
    ids=str,
)
def test_feature_settings_have_limits(wrong):
    with pytest.raises(SettingError):
        FeatureSettings(**wrong)
