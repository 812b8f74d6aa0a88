"""A set of whole-word HMMs, with `sil` and `sp`."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from mmf.features.gaussians import GaussianMixtures
from mmf.units import Floats

SILENCE_STATES = 3
STAY, ADVANCE, SKIP = range(3)


@dataclass(frozen=True)
class Topology:
    """The words and their numbers of left-to-right states. The three states of `sil` follow the last word's.

    `sp` shares the density of the middle state of `sil`, and has two rows of transitions after the states':
    one for its own state, and one that enters it (ADVANCE) or bypasses it (SKIP).
    """

    words: tuple[str, ...]
    state_counts: tuple[int, ...]

    @cached_property
    def word_states(self) -> dict[str, range]:
        ends = accumulate(self.state_counts)
        return {
            word: range(end - count, end) for word, count, end in zip(self.words, self.state_counts, ends, strict=True)
        }

    @cached_property
    def silence_states(self) -> range:
        return range(sum(self.state_counts), sum(self.state_counts) + SILENCE_STATES)

    @property
    def states(self) -> int:
        return self.silence_states.stop

    @property
    def pause_row(self) -> int:
        return self.states

    @property
    def pause_entry_row(self) -> int:
        return self.states + 1


@dataclass(frozen=True, eq=False)
class ModelSet:
    topology: Topology
    densities: GaussianMixtures  # one mixture a state
    transitions: Floats  # (states + 2, 3) probabilities of STAY, ADVANCE and SKIP; only `sil` and `sp` skip

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {**self.densities.to_arrays(prefix), f"{prefix}/transitions": self.transitions}

    @classmethod
    def from_arrays(cls, topology: Topology, arrays: dict[str, np.ndarray], prefix: str) -> Self:
        densities, transitions = GaussianMixtures.from_arrays(arrays, prefix), arrays[f"{prefix}/transitions"]
        if len(densities) != topology.states or transitions.shape != (topology.states + 2, 3):
            raise ValueError(f"the arrays of {prefix} do not fit its words")
        return cls(topology, densities, transitions)
