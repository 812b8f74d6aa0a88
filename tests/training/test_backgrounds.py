"""The noises and the augmentation that training draws from."""

import numpy as np
import pytest

from mmf.audio import rms_level, through_channel
from mmf.training import augmentation, backgrounds
from mmf.training.sounds import Sounds

RATE = 16_000


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_made_up_noises_are_seeded_and_at_0_db_through_g712(synthetic, rate):
    speech = Sounds.of_speech([synthetic.talk(1)], rate)
    for make in (lambda: backgrounds.crowds(speech, 3), lambda: backgrounds.machines(rate, 3)):
        first, again = make(), make()
        np.testing.assert_array_equal(first.pcm, again.pcm)
        levels = [rms_level(through_channel(first[index], rate, "g712")) for index in range(3)]
        assert levels == pytest.approx([0, 0, 0], abs=0.01)


def test_a_change_of_speed_moves_pitch_and_length_together():
    faster = augmentation.change_speed(np.sin(2 * np.pi * 400 * np.arange(RATE) / RATE).astype(np.float32), 1.25)
    assert len(faster) == RATE / 1.25
    assert np.abs(np.fft.rfft(faster, RATE)).argmax() == 500
