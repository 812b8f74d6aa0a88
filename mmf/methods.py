"""The recognition methods: ways of filling the decoder's matrix of state log-likelihoods."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mmf.adaptation import Jacobian, interpolate
from mmf.adaptation.interpolation import PAPER_WEIGHT, check_weight
from mmf.database import Condition, Database
from mmf.errors import check_choice
from mmf.features.gaussians import GaussianMixtures, interpolated_log_likelihoods
from mmf.frontend import DETECTOR
from mmf.observation import Observation
from mmf.units import Floats


@dataclass(frozen=True)
class Method:
    weight: float  # λ, the selected model's share of each density; the multi-style density has the rest
    insertion_penalty: float  # in nats a word, tuned on the open benchmark's development split
    adaptation: Literal["jac", "zjac"] | None = None
    neural: bool = False  # the network is the multi-style density, and a noise's specialist is selected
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


def find_method(name: str, database: Database) -> Method:
    """The best that a database without a network can do is the paper's method."""
    check_choice("method", name, METHODS)
    return METHODS["paper" if METHODS[name].neural and database.neural is None else name]


class StateScores(NamedTuple):
    log_likelihoods: Floats  # (frames, states)
    log_posteriors: Floats | None = None  # the network's, which give words their confidence


class StateScorer:
    """Select, adapt, interpolate."""

    def __init__(self, database: Database, method: Method) -> None:
        self._database, self._method = database, method
        self._neural = database.neural if method.neural else None
        self._jacobians: dict[Condition, Jacobian] = {}

    def __call__(self, observation: Observation, condition: Condition | None) -> StateScores:
        """With no `condition`, the multi-style density stands alone."""
        weight = self._method.weight if condition else 0
        if self._neural is None:
            multi_style = self._database.multi_style.densities
            selected = self._selected(observation, condition) if condition else multi_style
            return StateScores(interpolated_log_likelihoods(selected, multi_style, weight, observation.features))
        noise = condition.noise if condition and weight and condition.noise in self._neural.specialists else None
        log_posteriors = self._neural.log_posteriors(observation, noise)
        if noise and weight < 1:
            log_posteriors = interpolate(log_posteriors, self._neural.log_posteriors(observation), weight)
        return StateScores(self._neural.log_likelihoods(log_posteriors, len(observation.frames)), log_posteriors)

    def _selected(self, observation: Observation, condition: Condition) -> GaussianMixtures:
        noisy = self._database.sets[condition]
        if not self._method.adaptation:
            return noisy.model.densities
        if condition not in self._jacobians:
            self._jacobians[condition] = Jacobian(noisy.model.densities, noisy.noise_cepstrum, self._database.features)
        return self._jacobians[condition].adapt(
            observation.noise_cepstrum, zero_level=self._method.adaptation == "zjac"
        )
