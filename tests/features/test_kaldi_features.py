import contextlib
import os
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import mmf
from mmf.audio import resample
from mmf.errors import DataError, SettingError
from mmf.features.kaldi import kaldi_mfcc
from mmf.formats.archives import read_features, write_features
from mmf.formats.htk import read_htk, write_htk
from mmf.formats.kaldi import read_table
from mmf.formats.kaldi_config import read_mfcc_config
from mmf.integrations.export import model_features, state_log_likelihoods, state_names

SAMPLES = Path(__file__).parents[2] / "mmf/samples"
RNG = np.random.default_rng(0)
MATRICES = {key: RNG.normal(3, 10, (rows, 5)).astype(np.float32) for key, rows in (("a", 40), ("b-1", 3), ("é", 1))}


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """At each rate: 16-bit speech with an offset, a little wide-band noise and some digital silence."""
    folder, paths = tmp_path_factory.mktemp("speech"), {}
    for rate in (8000, 16000):
        samples = resample(soundfile.read(SAMPLES / "quiet.wav", dtype="float32")[0], 8000, rate)
        samples += 0.01 + np.random.default_rng(0).normal(0, 1e-3, len(samples))
        paths[rate] = folder / f"{rate}.wav"
        soundfile.write(paths[rate], np.concatenate([samples, np.zeros(rate // 10), samples, samples[:-37]]), rate)
    return paths


def assert_same(found, expected, tolerance=0.0):
    found = dict(found)
    assert list(found) == list(expected)
    for key, matrix in expected.items():
        assert found[key].shape == matrix.shape
        np.testing.assert_allclose(found[key], matrix, rtol=0, atol=tolerance)


def worst_relative_error(ours, theirs):
    """Over frames. With an energy floor of 1, digital silence is all zeros, which nothing is relative to."""
    return (np.linalg.norm(ours - theirs, axis=1) / np.maximum(np.linalg.norm(theirs, axis=1), 1)).max()


@pytest.fixture(scope="module")
def as_text(kaldi):
    def parse(*source):
        """What Kaldi makes of a source, parsed with none of our code."""
        entries = (entry.split("[") for entry in kaldi("copy-feats", *source, "ark,t:-").split("]")[:-1])
        return {key.strip(): np.loadtxt(rows.splitlines(), ndmin=2) for key, rows in entries}

    return parse


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize(
    "config",
    [
        "",
        "--preemphasis-coefficient=0.5",
        "--use-energy=false --window-type=hamming --low-freq=64",
        "--use-energy=false --num-mel-bins=40 --num-ceps=40 --low-freq=40 --high-freq=-200",
        "--snip-edges=false --high-freq=3700 --num-ceps=20 --energy-floor=1 --window-type=hanning",
        "--htk-compat --use-energy=false --cepstral-lifter=0 --window-type=rectangular --subtract-mean=true",
        "--htk-compat=true --raw-energy=false --remove-dc-offset=false --window-type=blackman",
        "--frame-length=20 --frame-shift=7.5 --round-to-power-of-two=false --window-type=sine",
    ],
)
def test_mfccs_match_compute_mfcc_feats(as_text, kaldi, speech, rate, config, tmp_path):
    (tmp_path / "conf").write_text("\n".join([*config.split(), f"--sample-frequency={rate}  # Hz", "", "--dither=0"]))
    (tmp_path / "wav.scp").write_text(f"u {speech[rate]}\n")
    kaldi("compute-mfcc-feats", f"--config={tmp_path}/conf", f"scp:{tmp_path}/wav.scp", f"ark:{tmp_path}/out.ark")
    theirs = as_text(f"ark:{tmp_path}/out.ark")["u"]
    ours = kaldi_mfcc(speech[rate], **vars(read_mfcc_config(tmp_path / "conf")))
    assert ours.shape == theirs.shape
    assert worst_relative_error(ours, theirs) < 1e-3


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("options", [{"use_energy": True}, {"use_energy": False, "snip_edges": False, "num_ceps": 20}])
def test_mfccs_match_torchaudio(speech, rate, options):
    compliance = pytest.importorskip("torchaudio.compliance.kaldi", exc_type=(ImportError, OSError))
    samples = pytest.importorskip("torch").from_numpy(soundfile.read(speech[rate], dtype="float32")[0])[None]
    theirs = compliance.mfcc(samples * 32768, sample_frequency=rate, **options).numpy()
    ours = kaldi_mfcc(samples, rate, energy_floor=1, **options)
    assert worst_relative_error(ours, theirs) < 1e-3


@pytest.mark.parametrize("snip_edges", [True, False])
def test_mfccs_do_not_depend_on_how_the_audio_is_read(speech, snip_edges):
    whole = kaldi_mfcc(speech[8000], snip_edges=snip_edges)
    with mock.patch("mmf.audio.decoders.BLOCK_VALUES", 1001):
        np.testing.assert_allclose(kaldi_mfcc(speech[8000], snip_edges=snip_edges), whole, atol=1e-3)


@pytest.mark.parametrize("held", [np.ndarray.tolist, np.int32, np.int64, np.float64, lambda x: np.int32(x) << 16])
def test_16_bit_values_give_the_same_mfccs_in_any_type(held):
    samples = np.random.default_rng(0).integers(-9000, 9000, 4000, np.int16)
    np.testing.assert_allclose(kaldi_mfcc(held(samples), 8000), kaldi_mfcc(samples / 32768, 8000), atol=1e-4)


@pytest.mark.parametrize("line", ["--vtln-warp=0.9", "--num-ceps=many", "--num-ceps=99", "--frame-length=nan", "=3"])
def test_an_option_that_cannot_be_honoured_is_refused(line, tmp_path):
    (tmp_path / "mfcc.conf").write_text(line)
    with pytest.raises(SettingError, match=r"mfcc\.conf"):
        read_mfcc_config(tmp_path / "mfcc.conf")


@pytest.mark.parametrize("compress", [False, True])
def test_kaldi_reads_our_archives(as_text, compress, tmp_path):
    write_features(tmp_path / "f.ark", MATRICES, compress=compress)
    for source in (f"ark:{tmp_path}/f.ark", f"scp:{tmp_path}/f.scp"):
        assert_same(as_text(source), MATRICES, 0.3 if compress else 1e-4)
    assert ((tmp_path / "f.ark").stat().st_size < 44 * 5 * 4) == compress


@pytest.mark.parametrize("form", ["ark,t", "ark", *range(1, 8)])
def test_we_read_kaldis_archives_as_kaldi_does(as_text, kaldi, form, tmp_path):
    write_features(tmp_path / "in.ark", MATRICES)
    options = [] if isinstance(form, str) else ["--compress=true", f"--compression-method={form}"]
    out = f"{form if isinstance(form, str) else 'ark'},scp:{tmp_path}/f.ark,{tmp_path}/f.scp"
    kaldi("copy-feats", *options, f"ark:{tmp_path}/in.ark", out)
    for source in (tmp_path / "f.ark", f"scp,p:{tmp_path}/f.scp"):
        assert_same(read_features(source), as_text(f"ark:{tmp_path}/f.ark"), 1e-4)


def test_ranges_and_lone_matrices_in_a_list(as_text, kaldi, tmp_path):
    write_features(tmp_path / "f.ark", MATRICES)
    entry = read_table(tmp_path / "f.scp")["a"]
    kaldi("copy-feats", "--binary=false", entry, tmp_path / "lone")
    lines = [f"a {entry}[2:9]", f"b {entry}[:,1:2]", f"c {entry}[30:41,0:0]", f"d {tmp_path}/lone"]
    (tmp_path / "f.scp").write_text("\n".join(lines) + "\n")
    assert_same(read_features(tmp_path / "f.scp"), as_text(f"scp:{tmp_path}/f.scp"), 1e-4)


def test_kaldi_io_exchanges_archives_with_us(tmp_path):
    with mock.patch.dict(os.environ):  # its import edits PATH
        kaldi_io = pytest.importorskip("kaldi_io")
    matrices = {"a": MATRICES["a"], "b": MATRICES["b-1"]}
    write_features(tmp_path / "ours.ark", matrices)
    assert_same(kaldi_io.read_mat_ark(str(tmp_path / "ours.ark")), matrices)
    assert_same(kaldi_io.read_mat_scp(str(tmp_path / "ours.scp")), matrices)
    matrices["doubles"] = RNG.normal(size=(2, 2))
    with (tmp_path / "theirs.ark").open("wb") as file:
        for key, matrix in matrices.items():
            kaldi_io.write_mat(file, matrix, key)
    assert_same(read_features(tmp_path / "theirs.ark"), matrices)


def test_htk_files_go_both_ways(as_text, kaldi, cli, tmp_path):
    write_features(tmp_path / "f.ark", MATRICES)
    cli("features", tmp_path / "f.scp", "--format", "htk", "--out", tmp_path / "ours")
    assert_same(as_text("--htk-in", f"scp:{tmp_path}/ours/feats.scp"), MATRICES, 1e-4)
    assert_same(read_features(tmp_path / "ours"), MATRICES)
    kaldi("copy-feats-to-htk", f"--output-dir={tmp_path}", f"ark:{tmp_path}/f.ark")
    assert_same(read_features(tmp_path / "a.fea"), {"a": MATRICES["a"]})
    assert (tmp_path / "a.fea").read_bytes() == (tmp_path / "ours/a.htk").read_bytes()


def compressed_htk(matrix, order=">"):
    """As the HTK Book defines MFCC_C_K."""
    high, low = matrix.max(axis=0), matrix.min(axis=0)
    scale, offset = 2 * 32767 / (high - low), (high + low) * 32767 / (high - low)
    header = struct.pack(f"{order}iihh", len(matrix) + 4, 100_000, 2 * matrix.shape[1], 6 + 0o2000 + 0o10000)
    codes = np.round(scale * matrix - offset).astype(f"{order}i2")
    return header + np.array([scale, offset], f"{order}f4").tobytes() + codes.tobytes() + b"ck"


@pytest.mark.parametrize("order", "><")
def test_compressed_htk_files_are_read(order, tmp_path):
    (tmp_path / "a.mfc").write_bytes(compressed_htk(MATRICES["a"], order))
    np.testing.assert_allclose(read_htk(tmp_path / "a.mfc"), MATRICES["a"], atol=1e-3)


def test_a_command_in_a_list_runs_only_when_allowed(tmp_path):
    (tmp_path / "f.scp").write_text(f"a touch {tmp_path}/ran; echo '[ 1 2 ; ]' |\n")
    with pytest.raises(DataError, match="--allow-pipes"):
        dict(read_features(tmp_path / "f.scp"))
    with pytest.raises(DataError, match="no such file"):
        dict(read_features(f"ark:touch {tmp_path}/ran |"))
    assert not (tmp_path / "ran").exists()
    assert_same(read_features(tmp_path / "f.scp", allow_pipes=True), {"a": np.array([[1, 2]])})


def test_a_failed_write_leaves_the_old_archive(tmp_path):
    write_features(tmp_path / "f.ark", MATRICES)
    with pytest.raises(DataError, match="twice"):
        write_features(tmp_path / "f.ark", [("x", [[1]]), ("x", [[2]])])
    assert_same(read_features(tmp_path / "f.scp"), MATRICES)


def test_a_full_disk_never_gives_a_truncated_compressed_matrix():
    pytest.importorskip("kaldi_native_io")
    script = """if True:
        import resource, signal, numpy
        from mmf.formats.matrices import encode_matrix
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        encode_matrix(numpy.eye(20), compress=True)
    """
    assert (
        "is full or unwritable" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )


def test_ids_never_lead_out_of_the_folder(cli, tmp_path):
    write_features(tmp_path / "f.ark", {"a": [[1]], "../escaped": [[2]]})
    assert (
        "lead out" in cli("features", tmp_path / "f.ark", "--format", "htk", "--out", tmp_path / "o", status=1).stderr
    )
    assert sorted(each.name for each in tmp_path.iterdir()) == ["f.ark", "f.scp"]


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    pytest.importorskip("kaldi_native_io")
    folder, small = tmp_path_factory.mktemp("intact"), {"a": MATRICES["a"][:9, :2], "b": MATRICES["b-1"]}
    write_features(folder / "plain.ark", small)
    write_features(folder / "compressed.ark", small, compress=True)
    write_htk(folder / "plain.htk", small["a"])
    (folder / "text.ark").write_text("a  [\n 1 2\n 3e-2 4 ]\nb [ ]\n")
    (folder / "compressed.htk").write_bytes(compressed_htk(small["a"]))
    (folder / "ranges.scp").write_text("a plain.ark:2[0:3,0:1]\nb plain.htk\nc text.ark:2[:]\n")
    return folder


SPLICES = st.sampled_from([b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b"\x7f\xff\xff\xff", b"9" * 30])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["plain.ark", "compressed.ark", "text.ark", "plain.htk", "compressed.htk", "ranges.scp"]
)
@settings(max_examples=100)
@given(
    edits=st.lists(st.tuples(st.integers(0, 30) | st.integers(0, 160), SPLICES | st.binary(max_size=4)), max_size=3),
    length=st.none() | st.integers(0, 160),
)
def test_damaged_files_give_matrices_or_our_own_error_in_little_memory(intact, name, edits, length):
    content = bytearray((intact / name).read_bytes())
    for place, splice in edits:
        content[place : place + len(splice)] = splice
    (path := intact / f"damaged-{name}").write_bytes(content[:length])
    tracemalloc.start()
    try:
        with contextlib.suppress(DataError):
            assert all(matrix.ndim == 2 for _, matrix in read_features(path))
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()


def test_every_truncation_inside_a_matrix_is_refused(intact, tmp_path):
    for name in ("plain.ark", "compressed.ark", "plain.htk"):
        content = (intact / name).read_bytes()
        for length in set(range(1, len(content))) - {content.find(b"b \0B")}:
            (tmp_path / name).write_bytes(content[:length])
            with pytest.raises(DataError, match=name):
                dict(read_features(tmp_path / name))


@pytest.mark.parametrize("method", ["paper", "best"])
@pytest.mark.parametrize(("rate", "repeats"), [(8000, 1), (22050, 7)])
def test_exports_have_a_row_for_every_frame_and_keep_their_times(rate, repeats, method):
    recognizer, spoken = mmf.Recognizer.load(method=method), soundfile.read(SAMPLES / "rumble-20dB.wav", dtype="f4")[0]
    narrow = np.concatenate([np.zeros(4000, np.float32), spoken[1800:], np.zeros(8011, np.float32)] * repeats)
    samples = resample(narrow, 8000, rate)
    scores, features = state_log_likelihoods(recognizer, samples, rate), model_features(samples, rate)
    assert len(scores) == len(features) == len(kaldi_mfcc(narrow, 8000))
    assert np.isfinite(scores).all() and np.isfinite(features).all()
    owners = np.array([name.split("_")[0] for name in state_names(recognizer)])
    likeliest = owners[scores.argmax(axis=1)]
    assert {*likeliest[:40], *likeliest[-80:]} == {"sil"}
    for word in recognizer.recognize(samples, rate).words[-3:]:
        rows = scores[round(100 * word.start) : round(100 * word.end)]
        assert max(set(owners), key=lambda owner: rows[:, owners == owner].max(axis=1).sum()) == word.text


def test_exported_features_are_the_ones_that_the_models_score():
    recognizer, path = mmf.Recognizer.load(method="mtr"), SAMPLES / "rumble-5dB.wav"
    scored = recognizer.database.multi_style.densities.log_likelihoods(model_features(path))
    np.testing.assert_allclose(scored[5:-5], state_log_likelihoods(recognizer, path)[5:-5], rtol=1e-3)


def test_the_command_exports_each_kind(cli, speech, tmp_path):
    (tmp_path / "conf").write_text("--num-ceps=7\r\n--sample-frequency=8000\r\n")
    cli("features", *speech.values(), "--config", tmp_path / "conf", "--out", tmp_path / "mfcc")
    written = dict(read_features(tmp_path / "mfcc"))
    np.testing.assert_array_equal(written["8000"], kaldi_mfcc(speech[8000], num_ceps=7))
    assert written["16000"].shape == pytest.approx(written["8000"].shape, abs=1)
    mixed_rates = cli("features", *speech.values(), "--kind", "kaldi-mfcc", "--out", tmp_path / "no", status=1)
    assert "rates differ" in mixed_rates.stderr and not (tmp_path / "no").exists()
    cli("features", speech[8000], "--kind", "log-likelihoods", "--method", "mtr", "--out", tmp_path / "scores")
    shape = (
        int(read_table(tmp_path / "scores/utt2num_frames")["8000"]),
        len(read_table(tmp_path / "scores/states.txt")),
    )
    assert dict(read_features(tmp_path / "scores"))["8000"].shape == shape == (len(written["8000"]), shape[1])
