import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmf.noise.tracking import TRACKERS, PauseTracker, PresenceTracker

BINS, HOP = 129, 0.016


def noise_power(frames, level=1.0, seed=0):
    """The periodogram of Gaussian noise is exponential."""
    return np.random.default_rng(seed).exponential(level, (frames, BINS)).astype(np.float32)


def mean_db(power):
    return 10 * np.log10(power.mean())


def test_the_pause_tracker_averages_in_pauses_and_holds_through_speech():
    power = noise_power(120)
    speech = np.arange(120) // 20 == 3
    power[speech, 10:60] *= 100
    expected = [power[:6].astype(float).mean(axis=0)]
    for frame, spoken in zip(power[6:], speech[6:], strict=True):
        expected.append(expected[-1] if spoken else 0.9 * expected[-1] + 0.1 * frame)
    np.testing.assert_allclose(PauseTracker(BINS, HOP)(power)[5:], expected, rtol=1e-4)


def test_the_presence_tracker_follows_its_equations():
    power = noise_power(150)
    power[30:, :40] *= 1000  # long enough for the guard against stagnation to act
    snr = 10**1.5
    noise, smoothed = power[:6].astype(float).mean(axis=0), 0
    expected = [noise]
    for frame in power[6:]:
        presence = 1 / (1 + (1 + snr) * np.exp(-frame / noise * snr / (1 + snr)))
        smoothed = 0.9 * smoothed + 0.1 * presence
        presence = np.where(smoothed > 0.99, np.minimum(presence, 0.99), presence)
        noise = 0.8 * noise + 0.2 * (presence * noise + (1 - presence) * frame)
        expected.append(noise)
    np.testing.assert_allclose(PresenceTracker(BINS, HOP, from_mean=True)(power)[5:], expected, rtol=5e-3)


@pytest.mark.parametrize("step_db", [-40, -10, 10, 40])
def test_the_presence_tracker_follows_a_change_within_three_seconds(step_db):
    power = np.vstack([noise_power(100), noise_power(188, 10 ** (step_db / 10), seed=1)])
    assert mean_db(PresenceTracker(BINS, HOP)(power)[-1]) == pytest.approx(step_db, abs=2)


def test_only_the_presence_tracker_follows_rising_noise():
    power = np.vstack([noise_power(100), noise_power(300, 10, seed=1)])
    assert mean_db(PauseTracker(BINS, HOP)(power)[-1]) == pytest.approx(0, abs=1)
    assert mean_db(PresenceTracker(BINS, HOP)(power)[-1]) == pytest.approx(10, abs=2)


def test_the_presence_tracker_needs_no_leading_pause():
    power = noise_power(200)
    power[np.arange(200) % 50 < 20] *= 100
    tracked = PresenceTracker(BINS, HOP)(power)
    assert mean_db(tracked[169]) == pytest.approx(0, abs=2)  # at the end of a burst


def test_the_presence_tracker_starts_under_the_harmonics_of_opening_speech():
    power = noise_power(10)
    assert mean_db(PresenceTracker(BINS, HOP)(power)[0]) == pytest.approx(0, abs=1)
    power[:, ::5] = 1e4
    assert PresenceTracker(BINS, HOP)(power)[:, ::5].max() < 100


def test_a_faint_first_frame_after_digital_silence_is_not_taken_for_the_noise():
    power = noise_power(5) * np.array([0, 0, 1e-5, 1, 1], np.float32)[:, None]
    assert mean_db(PresenceTracker(BINS, HOP)(power)[-1]) == pytest.approx(0, abs=1.5)


@pytest.mark.parametrize("name", TRACKERS)
def test_digital_silence_leaves_the_estimate_alone(name):
    power, gap = noise_power(60), np.zeros((30, BINS), np.float32)
    tracked = TRACKERS[name](BINS, HOP)(np.vstack([power[:40], gap, power[40:]]))
    assert (TRACKERS[name](BINS, HOP)(gap) > 0).all()
    np.testing.assert_array_equal(tracked[-20:], TRACKERS[name](BINS, HOP)(power)[-20:])


@given(st.sampled_from(list(TRACKERS)), st.lists(st.integers(0, 80), max_size=5), st.integers(-40, 40))
def test_blocks_and_gain_change_nothing(name, cuts, octaves):
    power, scale = noise_power(80), np.float32(2.0**octaves)
    tracker = TRACKERS[name](BINS, HOP)
    pieces = [tracker(block * scale) for block in np.split(power, sorted(cuts))]
    np.testing.assert_array_equal(np.vstack(pieces) / scale, TRACKERS[name](BINS, HOP)(power))
