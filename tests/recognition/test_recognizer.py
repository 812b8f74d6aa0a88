from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import mmf
from mmf.cli.commands.demo import SAMPLES
from mmf.errors import AudioError, SettingError
from mmf.formats.manifest import read_manifest
from mmf.methods import METHODS

DEMO = read_manifest(SAMPLES / "manifest.csv")
NOISY = DEMO[1].open().mono()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_recognises_a_users_own_words(toy_corpus, toy_database, method):
    recognizer, utterances = mmf.Recognizer.load(toy_database, method), read_manifest(toy_corpus / "test.csv")
    results = [recognizer.recognize(each.path) for each in utterances]
    assert [result.text for result in results] == [each.text for each in utterances]
    assert [result.environment.noise for result in results] == ["rumble", "hiss"] * 4
    assert [result.model_set for result in results] == (
        [None] * 8 if method == "mtr" else [("rumble", 10), ("hiss", 10)] * 4
    )


@pytest.mark.parametrize(("noise", "snr_db"), [("hiss", 0), ("rumble", 8), ("hiss", 20)])
def test_the_detector_measures_both_snrs(synthetic, toy_database, noise, snr_db):
    rng = np.random.default_rng(snr_db)
    speech = synthetic.say(["up", "sideways", "down"], rng)
    mixed = mmf.mix(speech * 0.3, synthetic.noise(noise, 4, rng), snr_db, 8000)
    found = mmf.FrontEnd.load(toy_database, snr_estimator="detector")(mixed, 8000).environment
    assert (found.noise, found.familiar) == (noise, True)
    assert found.snr_db == pytest.approx(snr_db, abs=1.5)
    assert found.global_snr_db == pytest.approx(
        10 * np.log10(np.var(speech * 0.3) / np.var(mixed - speech * 0.3)), abs=1.5
    )


def test_a_noise_unlike_any_known_is_unfamiliar():
    whistle = np.sin(np.arange(len(NOISY)) * 2.0) * NOISY.std()
    assert not mmf.FrontEnd.load()(NOISY + whistle, 8000).environment.familiar


@pytest.mark.parametrize(
    ("samples", "rate"),
    [
        (NOISY, 8000),
        (np.round(NOISY * 32768 * 10**-1.5).astype(np.int16), 8000),
        (np.stack([resample_poly(NOISY, 441, 80)] * 2, axis=1), 44100),
        (np.pad(NOISY, 12000), 8000),
        (NOISY + 0.2, 8000),
    ],
    ids=["plain", "quiet int16", "44.1 kHz stereo", "digital silence around", "offset"],
)
def test_the_same_words_however_they_are_stored(recognizer, samples, rate):
    assert recognizer.recognize(samples, rate).text == DEMO[1].text


def test_word_times_follow_the_audio_and_trimmed_speech_works(recognizer):
    samples = DEMO[0].open().mono()
    words = recognizer.recognize(samples, 8000).words
    later = recognizer.recognize(np.pad(samples, (8000, 0)), 8000).words
    assert [word.start - 1 for word in later] == pytest.approx([word.start for word in words], abs=0.03)
    onset = np.argmax(np.abs(samples) > 0.05 * samples.max())
    assert 1 / 3 - 0.06 < words[0].start < onset / 8000 + 0.06  # the faint f lies between the padding and the vowel
    assert (
        recognizer.recognize(samples[round(words[0].start * 8000) : round(words[-1].end * 8000)], 8000).text
        == DEMO[0].text
    )


def test_long_audio_is_recognised_utterance_by_utterance(recognizer):
    result = recognizer.recognize(np.tile(NOISY, 25), 8000)
    assert result.text == " ".join([DEMO[1].text] * 25)
    starts = np.array([word.start for word in result.words]).reshape(25, -1)
    np.testing.assert_allclose(np.diff(starts, axis=0), len(NOISY) / 8000, atol=0.08)


def test_silence_and_steady_noise_give_no_words(synthetic, recognizer):
    silent = recognizer.recognize(np.zeros(8000), 8000)
    assert (silent.text, silent.environment.snr_db, silent.model_set) == ("", None, None)
    assert recognizer.recognize(synthetic.noise("white", 3, np.random.default_rng(0)), 8000).words == ()


def test_best_is_sure_of_clear_words():
    assert min(word.confidence for word in mmf.Recognizer.load().recognize(DEMO[0].path).words) > 0.8


@pytest.mark.parametrize("method", ["paper", "best"])
def test_threads_can_share_a_recognizer_from_its_first_use(method):
    def work(recognizer, grammars, each):
        samples = each.open().mono()
        return (
            recognizer.recognize(each.path),
            [recognizer.recognize(samples, 8000, grammar=grammar) for grammar in grammars],
            list(recognizer.listen(8000).follow([samples])),
            recognizer.align(samples, 8000, text=each.text),
        )

    def fresh():
        grammars = [mmf.Grammar(length=4), mmf.Grammar(phrases=[DEMO[0].text, "nine zero six"], threshold=0)]
        return partial(work, mmf.Recognizer.load(method=method), grammars)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fresh(), DEMO * 4)) == list(map(fresh(), DEMO)) * 4


def test_bad_input_and_settings_are_refused(recognizer):
    with pytest.raises(AudioError, match="too short"):
        recognizer.recognize(NOISY[:100], 8000)
    for settings in ({"method": "magic"}, {"interpolation_weight": 2}, {"snr_estimator": "guess"}):
        with pytest.raises(SettingError):
            mmf.Recognizer.load(**settings)


def test_the_front_end_returns_audio_as_it_came_unless_it_enhances(tmp_path):
    stereo = np.round(np.stack([resample_poly(NOISY, 2, 1)] * 2) * 32768).astype(np.int16)
    decision = mmf.FrontEnd.load()(stereo, 16000)
    assert (decision.audio.dtype, decision.model_set.snr_db) == (np.float32, 20)
    assert np.array_equal(decision.audio * 32768, stereo)
    enhanced = mmf.FrontEnd.load(preprocessing="dd")(stereo, 16000)
    assert enhanced.environment == decision.environment
    assert np.array_equal(enhanced.audio, mmf.enhance(stereo, 16000, method="dd"))
    soundfile.write(tmp_path / "a.wav", stereo[0], 16000)
    assert np.array_equal(mmf.FrontEnd.load()(tmp_path / "a.wav").audio, decision.audio[0])
