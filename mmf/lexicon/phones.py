"""The 39 phones of CMUdict's ARPAbet, without stress."""

from typing import TypeAlias

Phones: TypeAlias = tuple[str, ...]

_NAMES = "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"
PHONES: Phones = tuple(_NAMES.split())
