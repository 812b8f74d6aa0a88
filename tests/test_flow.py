"""Audio flows once: a file is decoded once, and a spectrum is computed once for each framing."""

from collections import Counter

import numpy as np
import pytest
import soundfile

import mmf
from mmf.audio import decoders, open_audio, resample
from mmf.features.band_powers import BandMeter
from mmf.files.storage import BUNDLED
from mmf.integrations.hook import Hook, for_asr

RATE = 48000
SPEECH = resample(open_audio(BUNDLED.parent / "samples/rumble-5dB.wav").mono(8000), 8000, RATE)
LONG_SECONDS = 50  # more than a file keeps unasked


@pytest.fixture(scope="module", params=[3, LONG_SECONDS])
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("flow") / "a.wav"
    soundfile.write(path, np.resize(SPEECH, request.param * RATE), RATE)
    return path, request.param


@pytest.fixture
def work(monkeypatch):
    """Counts the samples that are "decoded", and those that go into the spectra of each framing."""
    counts, blocks, measure = Counter(), decoders._PlainWav.blocks, BandMeter.__call__

    def decoded(*arguments):
        for rate, block in blocks(*arguments):
            counts["decoded"] += len(block)
            yield rate, block

    def measured(meter, samples):
        counts[meter.frame, meter.hop] += len(samples)
        return measure(meter, samples)

    monkeypatch.setattr(decoders._PlainWav, "blocks", decoded)
    monkeypatch.setattr(BandMeter, "__call__", measured)
    return counts


@pytest.mark.parametrize(
    "use",
    [
        pytest.param(lambda path: mmf.FrontEnd.load()(path), id="FrontEnd"),
        pytest.param(lambda path: mmf.FrontEnd.load().analyze(path), id="analyze"),
        pytest.param(lambda path: mmf.FrontEnd.load(preprocessing="dd")(path), id="enhancing FrontEnd"),
        pytest.param(for_asr, id="for_asr"),
    ],
)
def test_a_file_is_decoded_once_and_gets_each_spectrum_once(recording, work, use):
    path, seconds = recording
    use(path)
    assert work.pop("decoded") == seconds * RATE
    assert sorted(work.values()) == pytest.approx([seconds * 8000, seconds * RATE], rel=0.02)


def test_the_hook_decodes_again_only_what_is_too_long_to_keep(recording, work):
    path, seconds = recording
    Hook(len)(path)
    assert work["decoded"] == (2 if seconds == LONG_SECONDS else 1) * seconds * RATE
