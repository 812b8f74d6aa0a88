import numpy as np
import pytest
import soundfile

from mmf.cli.commands.demo import SAMPLES
from mmf.formats import long_matrices
from mmf.formats.archives import read_features
from mmf.jobs.batch import Batch
from mmf.jobs.features import ExportSettings, export_features


@pytest.mark.parametrize(
    ("kind", "form"),
    [("mfcc", "ark"), ("kaldi-mfcc", "htk"), ("mfcc", "compressed-ark"), ("log-likelihoods", "compressed-ark")],
)
def test_a_matrix_that_waits_in_a_file_comes_out_as_one_that_is_held(kaldi, tmp_path, monkeypatch, kind, form):
    soundfile.write(tmp_path / "long.wav", np.tile(soundfile.read(SAMPLES / "rumble-20dB.wav")[0], 10), 8000)
    inputs = [tmp_path / "long.wav", SAMPLES / "quiet.wav"]
    export_features(Batch(inputs), ExportSettings(kind, method="mtr"), tmp_path / "held")
    monkeypatch.setattr(long_matrices, "_BLOCK_VALUES", 2000)
    export_features(Batch(inputs), ExportSettings(kind, form, method="mtr"), tmp_path / "waited")
    htk = f"--htk-in={str(form == 'htk').lower()}"
    kaldi("copy-feats", htk, f"scp:{tmp_path}/waited/feats.scp", f"ark:{tmp_path}/copy.ark")
    held, waited = dict(read_features(tmp_path / "held")), dict(read_features(tmp_path / "copy.ark"))
    for key in ("long", "quiet"):
        tolerance = (np.ptp(held[key], axis=0) / 120 + np.ptp(held[key]) / 10_000) * (form == "compressed-ark")
        assert (np.abs(waited[key] - held[key]) <= tolerance).all()
    assert {path.name for path in tmp_path.iterdir()} == {"long.wav", "held", "waited", "copy.ark"}
