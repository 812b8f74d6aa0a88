from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mmf.recognition.confidence import Found, word_clues


@given(st.integers(0, 2**32))
def test_a_words_surroundings_equal_those_counted_step_by_step(seed):
    rng, words, others, now = np.random.default_rng(seed), [], [], 0
    for _ in range(rng.integers(12)):
        start = now + rng.choice([0, 3, 30, 31, 80])
        now = start + rng.integers(1, 25)
        if rng.random() < 0.3:
            others.append((start, now))
        else:
            words.append(Found(start, now, rng.normal(3, 5), 4, 10, 1))
    talk = {step for span in others for step in range(*span)}

    def run_of(word):
        pauses = [range(one.end, two.start) for one, two in pairwise(words) if two <= word]
        return sum(len(pause) > 30 or not talk.isdisjoint(pause) for pause in pauses)

    for word, clues in zip(words, word_clues(words, others), strict=True):
        rest = [each for each in words if each is not word]
        near = [each for each in rest if each.end >= word.start - 75 and each.start < word.end + 75]
        heard = [len(talk.intersection(range(word.start - reach, word.end + reach))) for reach in (6, 35, 75)]
        company = sum(max(each.lead, 0) for each in rest if run_of(each) == run_of(word))
        expected = (
            *np.log1p([*heard, company / 4]),
            np.arcsinh(sum(each.lead for each in near) / 4),
            np.log1p(sum(each.end - each.start for each in near) / 4),
        )
        np.testing.assert_allclose(clues[6:], expected, atol=1e-9)
