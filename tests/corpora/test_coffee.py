import json

import numpy as np
import pytest

from mmf import Grammar
from mmf.corpora import coffee


def test_the_loudest_frames_set_the_snr():
    tone = np.sin(2 * np.pi * np.arange(4 * 2048) / 16)
    speech, noise = tone * np.repeat([0, 0.1, 0.8, 0.1], 2048), np.ones(20_000)
    mixture = coffee.mix(speech, noise, 6, np.random.default_rng(0))
    loudest = mixture[2 * 2048 : 3 * 2048]
    assert 10 * np.log10(loudest.var() / loudest.mean() ** 2) == pytest.approx(6)
    assert np.abs(mixture).max() == pytest.approx(0.5)


def test_an_order_is_understood_when_every_labelled_slot_is_right(tmp_path):
    (tmp_path / "data/label").mkdir(parents=True)
    label = {"intent": "orderDrink", "slots": {"size": "medium", "coffeeDrink": "iced mocha "}}
    (tmp_path / "data/label/label.json").write_text(json.dumps({"one.wav": label, "unrecorded.wav": label}))
    (tmp_path / "data/speech/clean").mkdir(parents=True)
    (tmp_path / "data/speech/clean/one.wav").touch()
    (order,), grammar = coffee.orders(tmp_path), Grammar.load(coffee.GRAMMAR)
    for text, understood in (
        ("i'd like a medium iced mocha", True),
        ("brew a medium roast medium iced mocha with a little bit of soy milk and sugar", True),
        ("brew a medium roast iced mocha", False),
        ("brew a medium mocha", False),
        ("brew a medium medium iced mocha", False),
    ):
        meaning = grammar.meaning(text.split())
        assert order.is_understood(meaning.intent, meaning.slots) == understood
