"""The rules <digit>, <number> and <letter>, which any grammar may use, and their values."""

import string
from collections.abc import Sequence

from mmf.lexicon.numerals import SCALES, SMALL_NUMBERS

BUILT_IN = ("digit", "number", "letter")
_VALUES = {word: value for value, word in (SMALL_NUMBERS | SCALES).items()} | {"oh": 0, "a": 1, "and": 0}


def _any_of(numbers: range) -> str:
    return "(" + " | ".join(SMALL_NUMBERS[number] for number in numbers) + ")"


_UNIT, _TEEN, _TEN = _any_of(range(1, 10)), _any_of(range(11, 20)), _any_of(range(20, 100, 10))
_TO_99 = f"({_UNIT} | ten | {_TEEN} | {_TEN} [{_UNIT}])"
_HUNDRED = f"hundred [[and] {_TO_99}]"
_THOUSAND = f"thousand [[and] {_TO_99} | {_UNIT} {_HUNDRED}]"
# They refer to no rule, so that a grammar's own <digit> cannot change <number>.
BUILT_IN_RULES = f"""
<digit> = zero | oh | {_UNIT};
<letter> = {" | ".join(string.ascii_lowercase)};
<number> = zero | ({_TO_99} | ({_UNIT} | a) {_HUNDRED}) [{_THOUSAND}] | a {_THOUSAND}
    | ({_TEEN} | {_TEN} {_UNIT}) {_HUNDRED};
"""


def number_value(words: Sequence[str]) -> int:
    """Of words that <number> or <digit> allows."""
    total = group = 0
    for value in map(_VALUES.__getitem__, words):
        if value == 1000:
            total, group = group * 1000, 0
        else:
            group = group * 100 if value == 100 else group + value
    return total + group
