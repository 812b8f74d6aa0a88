import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

import mmf
from mmf.audio import AudioArray, AudioFile
from mmf.cli.commands.demo import SAMPLES
from mmf.jobs.analyze import AnalyzeSettings, analyze
from mmf.jobs.batch import Batch
from mmf.jobs.overview import survey
from mmf.jobs.plot import draw_overview
from mmf.jobs.route import route
from mmf.jobs.shared import FrontEndSettings


def test_the_overview_follows_speech_noise_and_snr(synthetic, toy_database, tmp_path):
    rng = np.random.default_rng(0)
    speech = np.pad(synthetic.say(["up", "down"] * 3, rng) * 0.3, (0, 80000))[:80000]
    noisy = [mmf.mix(speech, synthetic.noise(name, 11, rng), snr, 8000) for name, snr in (("hiss", 20), ("rumble", 5))]
    source = AudioArray(np.concatenate([*noisy, np.zeros(80000)]), 8000)
    overview = survey(mmf.FrontEnd.load(toy_database, snr_estimator="detector"), source, 30)
    assert [window.model_set for window in overview.windows] == [("hiss", 20), ("rumble", 5), None]
    hiss = [window.posteriors[overview.noises.index("hiss")] for window in overview.windows]
    assert hiss == pytest.approx([1, 0, 0], abs=0.1)
    spoken = np.abs(np.concatenate([speech, speech, 0 * speech])).reshape(1500, -1).max(axis=1) > 0.05 * speech.max()
    assert np.corrcoef(overview.speech, spoken)[0, 1] > 0.8
    assert np.corrcoef(overview.spectrogram.max(axis=1)[:500], spoken[:500])[0, 1] > 0.8
    draw_overview(tmp_path / "a.svg", "$\\frac$ 语", overview)
    assert "$\\frac$" in (tmp_path / "a.svg").read_text()


def test_the_command_draws_each_recording_inside_the_folder(synthetic, cli, tmp_path):
    soundfile.write(tmp_path / "a.wav", synthetic.noise("hiss", 0.11, np.random.default_rng(0)), 8000)
    (manifest := tmp_path / "list.csv").write_text("id,path\nday/take.1,a.wav\n../escape,a.wav\n")
    assert "would lead out" in cli("analyze", manifest, "--plot", tmp_path / "out", status=1).stderr
    assert list(tmp_path.rglob("*.png")) == [picture := tmp_path / "out/day/take.1.png"]
    assert imread(picture).std() > 0.1
    assert "give --plot a folder" in cli("analyze", manifest, "--plot", tmp_path / "one.png", status=1).stderr


def test_analyze_and_route_agree_and_name_no_noise_in_clean_speech(tmp_path):
    whistle = np.sin(np.arange(32000) * 2.0)
    soundfile.write(
        tmp_path / "whistle.wav", mmf.mix(soundfile.read(SAMPLES / "quiet.wav")[0], whistle, 10, 8000), 8000
    )
    inputs = [SAMPLES / "manifest.csv", tmp_path / "whistle.wav"]
    rows = {row["id"]: row for row in analyze(Batch(inputs), AnalyzeSettings(histograms=tmp_path / "all.svg"))}
    routes = {
        key: model for model, ids in route(Batch(inputs), FrontEndSettings(), tmp_path / "o").items() for key in ids
    }
    assert routes == {key: row["model_set"] or "multi-style" for key, row in rows.items()}
    assert (routes["whistle"], rows["quiet"]["noise"], rows["quiet"]["familiar"]) == ("multi-style", None, False)
    assert "5 recordings" in (tmp_path / "all.svg").read_text()


def test_the_overview_shows_no_speech_where_the_snr_found_none():
    bursts = np.random.default_rng(0).normal(0, 0.001, 32000) * np.repeat([1, 100, 1, 1], 8000)
    overview = survey(mmf.FrontEnd.load(), AudioArray(bursts, 8000), 4)
    assert overview.windows[0].environment.snr_db is None and not overview.speech.any()
    spoken = survey(mmf.FrontEnd.load(), AudioFile(SAMPLES / "rumble-20dB.wav"), 2.25)
    assert spoken.speech.mean() == pytest.approx(spoken.windows[0].environment.speech_fraction, abs=0.25)
