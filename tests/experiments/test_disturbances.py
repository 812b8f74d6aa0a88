import numpy as np
import pytest

import mmf
from mmf.corpora import digits
from mmf.experiments.disturbances import DISTURBANCES, disturbed, enhancement_loss, word_error_rate

LOUDEST = ["tone, 40 dB above", "ring, 40 dB above", "slam, 40 dB above", "a talker 30 dB louder"]


@pytest.fixture(scope="module")
def strings(corpora):
    return digits.test_examples(corpora / "an4", "development", "g712", 0)


@pytest.fixture(scope="module")
def paper():
    return mmf.Recognizer.load(method="paper")


@pytest.mark.parametrize("name", DISTURBANCES)
def test_the_papers_method_keeps_its_words(strings, paper, name):
    assert word_error_rate(paper, list(disturbed(strings, name))) < 8


@pytest.mark.parametrize("name", [*LOUDEST, "a gate 30 dB below the peak"])
def test_the_speech_is_given_an_snr_and_survives_enhancement(strings, name):
    trials = list(disturbed(strings, name))
    estimates = [mmf.estimate_snr(each.samples, 8000) for each in trials]
    assert min(each.snr_db for each in estimates) > 20
    assert np.mean([each.speech_fraction for each in estimates]) > 0.4
    assert max(map(enhancement_loss, trials[::2])) < 3
