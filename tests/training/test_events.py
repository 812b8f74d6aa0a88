"""Synthetic sound events."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmf.training.events import EVENTS, event_noise, random_event_noise


@pytest.mark.filterwarnings("error")
@given(st.integers(100, 20_000), st.sampled_from([8000, 16_000]), st.integers(0, 2**32))
def test_event_noise_has_its_length_and_unit_power_and_follows_its_seed(length, rate, seed):
    noise, again = (random_event_noise(length, rate, np.random.default_rng(seed)) for _ in range(2))
    assert noise.shape == (length,) and noise.dtype == np.float32
    assert np.mean(noise**2) == pytest.approx(1, rel=1e-3)
    np.testing.assert_array_equal(noise, again)


@pytest.mark.parametrize("kind", EVENTS)
def test_events_stand_out_of_their_background(kind):
    rng = np.random.default_rng(0)
    tracks = np.array([event_noise(EVENTS[kind][0](8000, rng), 48_000, 8000, rng) for _ in range(9)])
    quiet, loud = np.percentile(tracks.reshape(9, -1, 400).var(axis=2), [10, 99], axis=1)
    assert np.median(loud / quiet) > 10
