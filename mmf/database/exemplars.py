"""The speech that a database remembers, so that it can be trained for a new noise without the corpus."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from mmf.features.mfcc import Bands
from mmf.units import Integers

_STEP_DB = 0.5
_LOWEST_DB = -105
_POWERS = (10 ** ((_LOWEST_DB + _STEP_DB * np.arange(256)) / 10)).astype(np.float32)
_NO_WORD = -1


class Exemplar(NamedTuple):
    bands: Bands
    classes: Integers  # the network's class at each frame
    words: tuple[int, ...]  # positions in the vocabulary


@dataclass(frozen=True, eq=False)
class Exemplars:
    """Equally long strings of spliced words, as coarse spectra with no pitch or phase: they are not audio."""

    levels: np.ndarray  # uint8 (strings, frames, filters + 2): the mel bands, then the two powers
    classes: Integers  # (strings, frames)
    words: Integers  # (strings, most words)

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, index: int) -> Exemplar:
        powers, words = _POWERS[self.levels[index]], self.words[index]
        bands = Bands(powers[:, :-2], powers[:, -2], powers[:, -1])
        return Exemplar(bands, self.classes[index], tuple(words[words != _NO_WORD].tolist()))

    @classmethod
    def collect(cls, exemplars: Iterable[Exemplar]) -> Self:
        bands, classes, strings = zip(*exemplars, strict=True)
        powers = np.array([np.column_stack(list(vars(each).values())) for each in bands])
        steps = (10 * np.log10(np.maximum(powers, _POWERS[0])) - _LOWEST_DB) / _STEP_DB
        most = max(1, *map(len, strings))
        words = [[*string, *[_NO_WORD] * (most - len(string))] for string in strings]
        return cls(steps.round().clip(0, 255).astype(np.uint8), np.array(classes, np.int32), np.array(words, np.int32))

    def fits(self, filters: int, states: int, words: int) -> bool:
        """Whether the arrays agree with each other and with a database of these sizes."""
        return (
            (self.levels.dtype, self.classes.dtype.kind, self.words.dtype.kind) == (np.uint8, "i", "i")
            and self.classes.ndim == self.words.ndim == 2
            and self.levels.shape == (*self.classes.shape, filters + 2)
            and len(self.words) == len(self.classes)
            and 0 <= self.classes.min() <= self.classes.max() <= states
            and _NO_WORD <= self.words.min() <= self.words.max() < words
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"exemplars/{each.name}": getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        if "exemplars/levels" not in arrays:
            return None
        return cls(*(arrays[f"exemplars/{each.name}"] for each in fields(cls)))
