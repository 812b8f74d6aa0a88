from dataclasses import replace

import numpy as np
import pytest

import mmf
from mmf.errors import SettingError
from mmf.training.settings import Listening

HISS = {"hiss": np.random.default_rng(0).normal(size=16000)}


def test_none_means_no_preprocessing_in_training_and_in_a_stored_front_end(tmp_path):
    front_end = mmf.FrontEnd.train(HISS, 8000, preprocessing="none")
    assert front_end.preprocessing is front_end.database.preprocessing is None
    assert Listening(preprocessing="none") == Listening()
    replace(front_end.database, preprocessing="none").save(tmp_path / "db")  # as the first version stored it
    assert mmf.FrontEnd.load(tmp_path / "db").database.preprocessing is None


def test_an_unknown_preprocessing_is_refused_before_anything_is_stored():
    with pytest.raises(SettingError, match="wiener"):
        mmf.FrontEnd.train(HISS, 8000, preprocessing="wiener")
