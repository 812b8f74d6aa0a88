"""The recognition methods: ways of filling the decoder's matrix of state log-likelihoods."""

from dataclasses import dataclass
from typing import Literal

from mmf.adaptation.interpolation import PAPER_WEIGHT, check_weight
from mmf.frontend import DETECTOR


@dataclass(frozen=True)
class Method:
    weight: float  # λ, the selected model's share of each density; the multi-style density has the rest
    insertion_penalty: float  # in nats a word, tuned on the open benchmark's development split
    adaptation: Literal["jac", "zjac"] | None = None
    neural: bool = False  # the database's network scores the states; a speech network brings its own penalty
    snr_estimator: str = DETECTOR

    def __post_init__(self) -> None:
        check_weight(self.weight)


METHODS = {
    "mtr": Method(0, 0),
    "select": Method(1, 20),
    "jac": Method(1, 10, "jac"),
    "zjac": Method(1, 20, "zjac"),
    "interp": Method(PAPER_WEIGHT, 10),
    "paper": Method(PAPER_WEIGHT, 20, "zjac"),
    "best": Method(1, -8, neural=True, snr_estimator="default"),
}
