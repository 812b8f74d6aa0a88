"""English phones as HMM states. A phone is two halves, and each half depends on the kind of sound beside it.

Contexts end at a word's edges, so a word has the same states wherever it stands, and "seven" does not end as the
"seven" in "seventeen" does.
"""

from collections.abc import Sequence

import numpy as np

from mmf.units import Integers

_KINDS = (
    "P B M F V W", "T D N", "S Z SH ZH CH JH TH DH", "K G NG HH", "R ER", "L",
    "IY IH EY EH AE Y AY OY", "AA AO AH OW UW UH AW",
)  # fmt: skip
PHONES = tuple(phone for kind in _KINDS for phone in kind.split())
PHONE_NUMBERS = {phone: number for number, phone in enumerate(PHONES)}
EDGE = len(PHONES)  # stands for a word's edge, where a phone's number could be
KINDS = np.array([number for number, kind in enumerate(_KINDS) for _ in kind.split()] + [len(_KINDS)])
CONTEXTS = len(_KINDS) + 1
SILENCE = 0  # the state of everything that is not speech


def halves(phones: Sequence[str]) -> Integers:
    """(phones, 2): where each phone's halves lie in a flattened table of shape (phones, 2, contexts)."""
    numbers = np.array([EDGE, *(PHONE_NUMBERS[phone] for phone in phones), EDGE])
    own = numbers[1:-1] * 2 * CONTEXTS
    return np.stack((own + KINDS[numbers[:-2]], own + CONTEXTS + KINDS[numbers[2:]]), axis=1)
