"""The hook for other recognizers, and `mmf enhance --for-asr`."""

import tracemalloc
from types import GeneratorType, SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import mmf
from mmf.audio import Source, open_audio, resample, rms_level
from mmf.cli import app
from mmf.errors import MmfError
from mmf.files.storage import BUNDLED
from mmf.frontend import Environment
from mmf.integrations.hook import WINDOW, Hook, decide, for_asr, for_asr_blocks, input_share

RATE = 8000
SAMPLES = BUNDLED.parent / "samples"
QUIET, NOISY = (open_audio(SAMPLES / name).mono(RATE) for name in ("quiet.wav", "rumble-5dB.wav"))
HISS = np.random.default_rng(0).standard_normal(round(WINDOW * RATE), np.float32) / 100


def windows(*parts):
    return np.concatenate([np.resize(part, len(HISS)) for part in parts])


class Blocks(Source):
    name, sample_rate, channels = "blocks", RATE, 1

    def __init__(self, parts):
        self.parts = parts

    def _blocks(self):
        return (part[:, None] for part in self.parts if len(part))


@pytest.mark.parametrize(
    ("noise", "shares"), [("highway", [0.2, 0.2, 0.5, 0.6, 0.8, 1]), ("crowd", [0.2, 0.32, 0.54, 0.8, 1, 1])]
)
def test_the_rule_gives_the_documented_shares(noise, shares):
    assert noise in mmf.Database.load().classifier.noises
    found = [input_share(Environment(noise, snr_db=snr_db)) for snr_db in (-10, 0, 5, 10, 12, 14)]
    assert found == pytest.approx(shares, abs=0.005)


def test_quiet_speech_is_untouched():
    np.testing.assert_array_equal(for_asr(QUIET, RATE), QUIET)


def test_noisy_speech_is_enhanced_and_gets_some_input_back():
    ((_, environment, share),) = decide(NOISY, RATE)
    assert environment == mmf.FrontEnd.load().analyze(NOISY, RATE)
    assert 0 < share < 0.8
    np.testing.assert_allclose(for_asr(NOISY, RATE), share * NOISY + (1 - share) * mmf.enhance(NOISY, RATE), atol=1e-6)


@pytest.mark.parametrize("audio", [HISS, 0 * HISS, NOISY[:1], NOISY[:700]], ids=["noise", "silence", "sample", "scrap"])
def test_audio_without_speech_is_untouched(audio):
    np.testing.assert_array_equal(for_asr(audio, RATE), audio)


def test_the_decision_follows_the_noise_and_never_jumps():
    audio = windows(HISS, NOISY, HISS, HISS, QUIET, QUIET)
    shares = [each.input_share for each in decide(audio, RATE)]
    assert shares == [shares[1]] * 3 + [1] * 3
    prepared, enhanced = for_asr(audio, RATE), mmf.enhance(audio, RATE)
    assert rms_level(prepared[: len(HISS)]) < rms_level(HISS) - 2
    np.testing.assert_array_equal(prepared[-2 * len(HISS) :], audio[-2 * len(HISS) :])
    apart = abs(audio - enhanced) > 1e-3
    realised = (prepared - enhanced)[apart] / (audio - enhanced)[apart]
    assert abs(np.diff(realised)).max() < 0.02


@settings(max_examples=12)
@given(st.lists(st.integers(0, 2 * len(HISS)), max_size=6).map(sorted))
def test_the_size_of_the_blocks_changes_nothing(cuts):
    audio = windows(QUIET, NOISY)
    np.testing.assert_allclose(for_asr(Blocks(np.split(audio, cuts))), for_asr(audio, RATE), atol=1e-5)


def test_memory_does_not_grow_with_length():
    def peak(count):
        tracemalloc.start()
        assert sum(map(len, for_asr_blocks(Blocks([part] * count)))) == count * len(part)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    part = windows(NOISY)
    for_asr(part, RATE)
    assert peak(30) < 1.2 * peak(5)


@pytest.mark.parametrize(("rate", "gain"), [(11025, 1e-3), (16000, 32768), (48000, 1)])
@pytest.mark.parametrize("layout", [np.array, lambda x: np.stack([x, -x]), lambda x: np.stack([0 * x, x], axis=1)])
def test_rate_gain_and_layout_change_nothing(rate, gain, layout):
    noisy, quiet = (layout(resample(each, RATE, rate) * gain) for each in (NOISY, QUIET))
    np.testing.assert_array_equal(for_asr(quiet, rate), quiet)
    expected = layout(resample(for_asr(NOISY, RATE), RATE, rate) * gain)
    prepared = for_asr(noisy, rate)
    assert prepared.shape == noisy.shape
    assert rms_level(prepared - expected) < rms_level(expected) - 20


def test_the_recognizer_gets_one_channel_at_its_rate_and_its_options(tmp_path):
    stereo = np.stack([NOISY, NOISY], axis=1)
    soundfile.write(tmp_path / "a.wav", stereo, RATE, "FLOAT")
    hook, expected = Hook(lambda samples, beams: (samples, beams)), resample(for_asr(NOISY, RATE), RATE, 16000)
    dictionaries = [[{key: NOISY, "sampling_rate": RATE}] for key in ("raw", "array")]
    for arguments in ([stereo, RATE], [tmp_path / "a.wav"], *dictionaries):
        samples, beams = hook(*arguments, beams=5)
        assert (samples.dtype, beams) == (np.float32, 5)
        np.testing.assert_allclose(samples, expected, atol=1e-5)
    np.testing.assert_array_equal(Hook(np.copy, RATE, rule=lambda _: 0)(NOISY, RATE), mmf.enhance(NOISY, RATE))


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: Hook("openai/whisper-tiny"), "must be a callable"),
        (lambda: Hook(len, 16), "sample rate 16 Hz"),
        (lambda: Hook(len)(NOISY), "needs its sample rate"),
        (lambda: Hook(len)({"array": NOISY}), "needs 'sampling_rate'"),
        (lambda: Hook(len)("absent.wav"), "absent.wav: no such file"),
        (lambda: Hook(len)([], RATE), "holds no samples"),
        (lambda: for_asr(NOISY, RATE, rule=lambda _: float("nan")), "between 0 and 1"),
    ],
)
def test_mistakes_are_named(call, complaint):
    with pytest.raises(MmfError, match=complaint):
        call()


class Pipeline:
    """Gives back what it is given."""

    feature_extractor = SimpleNamespace(sampling_rate=16000)

    def __call__(self, inputs, **options):
        return inputs, options


class Column:
    """As transformers' `KeyDataset`, which has no `__iter__`."""

    def __init__(self, items):
        self.items = items

    def __getitem__(self, index):
        return self.items[index]


def test_every_form_of_a_clip_gives_the_same_samples():
    wide, hook = resample(QUIET, RATE, 16000), Hook(Pipeline())
    decoder = SimpleNamespace(get_all_samples=lambda: SimpleNamespace(data=QUIET[None], sample_rate=RATE))
    data = (SAMPLES / "quiet.wav").read_bytes()
    for clip in (wide, wide.tolist(), data, decoder, {"bytes": data, "path": "a.wav"}, {"path": SAMPLES / "quiet.wav"}):
        np.testing.assert_allclose(hook(clip)[0], wide, atol=1e-5)


@pytest.mark.parametrize("container", [list, iter, Column])
def test_clips_of_equal_length_stay_apart(container):
    clips = [QUIET[:16000], NOISY[:16000]]
    expected = [for_asr(each, RATE) for each in clips]
    heard, options = Hook(Pipeline(), RATE)(container(clips), batch_size=2)
    assert options == {"batch_size": 2}
    assert isinstance(heard, list if container is list else GeneratorType)
    np.testing.assert_array_equal(list(heard), expected)
    np.testing.assert_array_equal(list(Hook(np.copy, RATE)(container(clips))), expected)


def test_a_stride_and_extra_keys_reach_the_pipeline():
    clip = {"raw": QUIET, "sampling_rate": RATE, "stride": (800, 400), "id": 7}
    heard, _ = Hook(Pipeline())(clip)
    assert len(heard.pop("raw")) == 2 * len(QUIET) and "raw" in clip
    assert heard == {"sampling_rate": 16000, "stride": (1600, 800), "id": 7}


def test_a_noisy_channel_does_not_spoil_a_clean_one():
    clean, loud = windows(QUIET), 10 * HISS
    for other in (loud, clean + loud):
        np.testing.assert_array_equal(Hook(np.copy, RATE)(np.stack([other, clean])), clean)
    talkers = np.stack([windows(NOISY), clean])
    np.testing.assert_allclose(for_asr(talkers, RATE), [for_asr(talkers[0], RATE), clean], atol=1e-6)
    np.testing.assert_allclose(Hook(np.copy, RATE)(talkers), for_asr(talkers, RATE).mean(axis=0), atol=1e-6)


def invoke(*arguments):
    return CliRunner().invoke(
        app, ["enhance", "--for-asr", "--jobs", "1", *map(str, arguments)], catch_exceptions=False
    )


def test_the_command_writes_the_same_audio(tmp_path):
    noisy, quiet = tmp_path / "noisy.flac", SAMPLES / "quiet.wav"
    soundfile.write(noisy, resample(np.stack([NOISY, NOISY / 2], axis=1), RATE, 44100), 44100)
    assert invoke(noisy, quiet, "--out", tmp_path / "out").exit_code == 0
    np.testing.assert_allclose(soundfile.read(tmp_path / "out/noisy.wav")[0], for_asr(noisy), atol=2**-15)
    np.testing.assert_array_equal(soundfile.read(tmp_path / "out/quiet.wav")[0], soundfile.read(quiet)[0])


def test_the_command_refuses_options_that_it_would_ignore(tmp_path):
    with pytest.raises(MmfError, match="chooses its own settings"):
        invoke(SAMPLES / "quiet.wav", "--out", tmp_path / "out", "--floor", -12)
    assert not (tmp_path / "out").exists()


def bursts(samples):
    """A recognizer whose words are the loud stretches of 8 kHz audio, in the forms of both Whisper libraries."""
    loud = np.flatnonzero(abs(samples) > abs(QUIET).max() / 2) / RATE
    spans = [(part[0], part[-1]) for part in np.split(loud, np.flatnonzero(np.diff(loud) > 1) + 1) if len(part)]
    segments = [{"start": start, "end": end, "words": [{"start": start, "end": end}]} for start, end in spans]
    return {"text": "heard", "length": len(samples), "chunks": [{"timestamp": each} for each in spans]} | {
        "segments": segments
    }


class BurstPipeline:
    feature_extractor = SimpleNamespace(sampling_rate=RATE)

    def __call__(self, clips):
        return map(bursts, clips)


@pytest.mark.parametrize("recognizer", [bursts, BurstPipeline()])
@pytest.mark.parametrize("container", [list, iter])
def test_long_pauses_are_kept_from_the_recognizer_and_its_times_stay_true(recognizer, container):
    pause = np.resize(HISS, 9 * RATE) / 30
    audio = np.concatenate([pause, QUIET, pause, QUIET, pause])
    heard, nothing = Hook(recognizer, RATE, speech_only=True)(container([audio, HISS]))
    whole = bursts(audio)
    assert heard["length"] < 2 * len(QUIET) + 4 * RATE and len(whole["chunks"]) >= 2
    for found, said, segment in zip(heard["chunks"], whole["chunks"], heard["segments"], strict=True):
        assert found["timestamp"] == pytest.approx(said["timestamp"], abs=0.001)
        (word,) = segment["words"]
        assert (segment["start"], segment["end"]) == (word["start"], word["end"]) == found["timestamp"]
    assert (nothing["text"], nothing["chunks"], nothing["segments"]) == ("", [], [])


@pytest.mark.parametrize("audio", [HISS, 0 * HISS, NOISY[:1], NOISY[:700]], ids=["noise", "silence", "sample", "scrap"])
def test_no_text_is_invented_for_a_clip_without_speech(audio):
    assert Hook(lambda _: "Thank you.", RATE, speech_only=True)(audio) == ""
