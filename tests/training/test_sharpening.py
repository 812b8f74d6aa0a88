from dataclasses import replace

import numpy as np

import mmf
from mmf.database import Condition, NoisySet
from mmf.training.builder import join_noise
from mmf.training.sharpening import sharpened
from mmf.training.speech import Example, prepare_speech


def test_a_sound_that_passed_for_words_no_longer_does(synthetic, toy_database):
    rng, rate, database = np.random.default_rng(0), synthetic.RATE, mmf.Database.load(toy_database)
    twin = Condition("hiss", -40)
    noise_cepstrum = database.sets["hiss", 5].noise_cepstrum
    database = replace(database, sets={**database.sets, twin: NoisySet(database.multi_style, noise_cepstrum)})
    time = np.arange(8 * rate) / rate
    chirps = np.sin(2 * np.pi * (700 * time + 25 * np.sin(9 * time))) * (time % 0.7 < 0.3) * 0.05
    noise = chirps.astype(np.float32) + synthetic.noise("white", 8, rng) / 4
    said = [(words, synthetic.say(words, rng)) for words in synthetic.sentences(50, rng)]
    examples = [Example("", words, prepare_speech(samples, rate, rng)) for words, samples in said[:30]]

    def errors(models):
        recognizer = mmf.Recognizer(models, "mtr")
        heard = [
            recognizer.recognize(mmf.mix(np.pad(samples, 4000), noise, 3, rate), rate).text for _, samples in said[30:]
        ]
        return mmf.score([" ".join(words) for words, _ in said[30:]], heard).errors

    sharper = sharpened(database, examples, [join_noise([noise], rate)], 8)
    assert errors(sharper) < errors(database) / 2
    for name in ("means", "variances"):
        moved, learnt = (getattr(each.densities, name) for each in (sharper.sets[twin].model, sharper.multi_style))
        np.testing.assert_allclose(moved, learnt, rtol=1e-4, atol=1e-4)
