"""The classical methods against their equations, worked slowly in float64."""

import numpy as np
import pytest

from mmf.enhancement import enhance
from mmf.enhancement.classical import ESTIMATORS
from mmf.enhancement.gain import WienerGain
from mmf.noise.tracking import PauseTracker

LOWEST = 10**-2.5


def two_step_family(method, power, noise):
    previous, rows = 0, []
    for y2, n in zip(power, noise, strict=True):
        first = np.maximum(0.98 * previous / n + 0.02 * np.maximum(y2 / n - 1, 0), LOWEST)
        h = first / (1 + first)
        rows.append({"dd": first, "tsnr": h**2 * y2 / n, "mtsnr": h * (1 + h * y2 / n)}[method])
        fed_back = rows[-1] / (1 + rows[-1]) if method == "mtsnr" else h
        previous = fed_back**2 * y2
    return np.array(rows)


def noncausal(power, noise):
    frames, bins = len(power) - 3, power.shape[1]
    variance, speech = np.zeros((2, frames + 1, bins))  # row −1 is the start
    for m, k in np.ndindex(frames, bins):
        b = {k + i: weight for i, weight in ((-1, 0.25), (0, 0.5), (1, 0.25)) if 0 <= k + i < bins}
        around = [(power[m + lag, j], b[j]) for lag in range(4) for j in b if (lag, j) != (0, k)]
        values, weights = zip(*around, strict=True)
        n, y2 = noise[m, k], power[m, k]
        future = max(np.average(values, weights=weights) - 2 * n, 0)
        past = np.average([variance[m - 1, j] for j in b], weights=list(b.values()))
        v = max(0.8 * speech[m - 1, k] + 0.2 * (0.8 * past + 0.2 * future), LOWEST * n)
        variance[m, k] = v / (n + v) * (n + v / (n + v) * y2)
        speech[m, k] = (variance[m, k] / (variance[m, k] + n)) ** 2 * y2
    return variance[:frames] / noise[:frames]


def oracle(method, power, noise):
    return noncausal(power, noise) if method == "noncausal" else two_step_family(method, power, noise)


@pytest.mark.parametrize("method", ESTIMATORS)
def test_an_estimator_follows_its_equations(method):
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.5, 2, (60, 9))
    power = rng.exponential(noise) * np.where(rng.random((12, 9)).repeat(5, axis=0) < 0.3, 300, 1)
    estimator = ESTIMATORS[method](9, lambda block: noise[: len(block)].astype(np.float32))
    np.testing.assert_allclose(estimator(power.astype(np.float32)), oracle(method, power, noise), rtol=2e-4)


@pytest.mark.parametrize(("method", "expected"), [("dd", 1), ("tsnr", 12.75), ("mtsnr", 13.25)])
def test_a_first_frame_worked_by_hand(method, expected):
    """γ = 51 gives ξ_DD = 0.02 × 50 = 1 and H_DD = 1/2."""
    estimator = ESTIMATORS[method](1, lambda power: np.full_like(power, 2))
    assert estimator(np.array([[102]], np.float32)).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("gain", "expected"),
    [
        (WienerGain(), [0, 0.5, 0.75]),
        (WienerGain(mu=3), [0, 0.25, 0.5]),
        (WienerGain(beta=2), [0, 0.25, 0.5625]),
        (WienerGain(mu=3, beta=0.5, floor_db=-20), [0.1, 0.5, 0.5**0.5]),
    ],
)
def test_the_gain(gain, expected):
    np.testing.assert_allclose(gain(np.array([0, 1, 3], np.float32)), expected, rtol=1e-6)


@pytest.mark.parametrize("method", ESTIMATORS)
def test_the_whole_filter_is_the_papers(method):
    """Hamming frames of 256 every 154, the gain on the noisy phase, and normalised overlap-add."""
    time = np.arange(4000)
    noisy = np.random.default_rng(0).normal(0, 0.01, 4000) + 0.2 * np.sin(0.4 * time) * (abs(time - 2500) < 600)
    padded, window = np.pad(noisy, (102, 900), "edge"), np.hamming(256)
    starts = range(0, len(padded) - 255, 154)
    frames = np.array([padded[start : start + 256] for start in starts])
    spectra = np.fft.rfft((frames - np.average(frames, 1, window)[:, None]) * window)
    power = abs(spectra) ** 2
    prior = oracle(method, power, PauseTracker(129, 154 / 8000)(power.astype(np.float32)).astype(float))
    total, weight = np.zeros((2, len(padded)))
    for start, spectrum, snr in zip(starts, spectra, prior, strict=False):
        total[start : start + 256] += window * np.fft.irfft(spectrum * (snr / (2 + snr)) ** 0.5)
        weight[start : start + 256] += window**2
    enhanced = enhance(noisy, 8000, method=method, tracker="pauses", mu=2, beta=0.5)
    np.testing.assert_allclose(enhanced, total[102:4102] / weight[102:4102], atol=2e-6)
