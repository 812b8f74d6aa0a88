import numpy as np
import pytest

import mmf
from mmf.features.settings import FeatureSettings
from mmf.observation import observe

RATE = 8000
TIMES = np.arange(RATE // 2) / RATE
SOUNDS = {
    "beep": np.sin(2 * np.pi * 1000 * TIMES),
    "keypad": np.sin(2 * np.pi * 770 * TIMES) + np.sin(2 * np.pi * 1336 * TIMES),
    "buzzer": np.sign(np.sin(2 * np.pi * 250 * TIMES + 0.1)),
    "slam": np.random.default_rng(0).normal(size=len(TIMES)) * np.exp(-TIMES / 0.05),
    "burst": np.random.default_rng(0).normal(size=len(TIMES)),
}


@pytest.fixture(scope="module")
def paper():
    return mmf.Recognizer.load(method="paper")


@pytest.fixture(scope="module")
def spoken(demo):
    return [(each.text, each.open().mono()) for each in demo]


def between(samples, sound):
    """The sound, 40 dB above two copies of the speech, over the speech's opening background."""
    middle = np.pad(sound * 100 * samples.std(), RATE // 4)
    return np.r_[samples, middle + np.resize(samples[: RATE // 8], len(middle)), samples].astype(np.float32) / 100


@pytest.mark.parametrize("sound", SOUNDS)
def test_a_loud_sound_adds_no_word_and_moves_none(paper, spoken, sound):
    text, samples = spoken[0]
    result, alone = paper.recognize(between(samples, SOUNDS[sound]), RATE), paper.recognize(samples, RATE)
    assert result.text == f"{text} {text}"
    later = [word.start - len(samples) / RATE - 1 for word in result.words[len(alone.words) :]]
    assert later == pytest.approx([word.start for word in alone.words], abs=0.05)


@pytest.mark.parametrize("sound", SOUNDS)
@pytest.mark.parametrize("estimator", ["default", "detector"])
def test_a_loud_sound_in_a_pause_leaves_the_snr(spoken, sound, estimator):
    front_end, (_, samples) = mmf.FrontEnd.load(snr_estimator=estimator), spoken[1]
    found = front_end.analyze(between(samples, SOUNDS[sound]), RATE)
    assert found.snr_db == pytest.approx(front_end.analyze(samples, RATE).snr_db, abs=2)


def test_a_loud_sound_is_noise_in_the_global_snr(spoken):
    samples = spoken[0][1]
    truth = 10 * np.log10(2 * np.square(samples).sum() / np.square(SOUNDS["beep"] * 30 * samples.std()).sum())
    assert mmf.estimate_snr(between(samples, SOUNDS["beep"] * 0.3), RATE).global_snr_db == pytest.approx(truth, abs=1)


@pytest.mark.parametrize("gains", [(1, 0.03), (0.03, 1), (1, 0.003)])
def test_a_soft_talker_is_heard_beside_a_loud_one(paper, spoken, gains):
    samples = np.concatenate([gain * each for gain, (_, each) in zip(gains, spoken, strict=False)])
    assert paper.recognize(samples, RATE).text == f"{spoken[0][0]} {spoken[1][0]}"


def test_ordinary_speech_is_observed_whole_and_at_one_level(spoken):
    for _, samples in spoken:
        observation = observe(samples, FeatureSettings())
        assert observation.offsets is None
        assert len(set(observation.frames)) == (len(samples) - 200) // 80 + 1


def test_a_gap_in_a_background_is_cut_out_and_a_gates_pause_is_kept(spoken):
    noisy, clean = spoken[1][1], spoken[0][1]
    joined = observe(np.r_[noisy, np.zeros(RATE, np.float32), noisy], FeatureSettings())
    assert np.diff(joined.frames).max() > 100
    blocks = clean[: len(clean) // 80 * 80].reshape(-1, 80)
    gated = blocks * (np.abs(blocks).max(axis=1, keepdims=True) > 0.05 * clean.max())
    kept = observe(gated.ravel(), FeatureSettings())
    assert np.diff(kept.frames).max() == 1
    assert len(kept.frames) > np.count_nonzero(gated.any(axis=1)) + 40
