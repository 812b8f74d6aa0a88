"""The recognition methods: ways of filling the decoder's matrix of state log-likelihoods."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mmf.adaptation import Jacobian, interpolate
from mmf.adaptation.interpolation import PAPER_WEIGHT, check_weight
from mmf.database import Condition, Database
from mmf.errors import check_choice
from mmf.frontend import DETECTOR
from mmf.observation import Observation
from mmf.units import Floats


@dataclass(frozen=True)
class Method:
    weight: float  # λ, the selected set's share of each density; the multi-style density has the rest
    insertion_penalty: float  # in nats a word, tuned on the open benchmark's development split
    adaptation: Literal["jac", "zjac"] | None = None
    neural: bool = False  # the network stands in the place of the multi-style set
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
    "best": Method(0.1, -8, "jac", neural=True, snr_estimator="default"),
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
        if condition and self._method.weight == 1:
            return StateScores(self._selected(observation, condition))
        multi_style = self._multi_style(observation)
        if condition is None:
            return multi_style
        mixed = interpolate(self._selected(observation, condition), multi_style.log_likelihoods, self._method.weight)
        return multi_style._replace(log_likelihoods=mixed)

    def _multi_style(self, observation: Observation) -> StateScores:
        if self._neural is None:
            return StateScores(self._database.multi_style.densities.log_likelihoods(observation.features))
        log_posteriors = self._neural.log_posteriors(observation)
        return StateScores(self._neural.log_likelihoods(log_posteriors, len(observation.frames)), log_posteriors)

    def _selected(self, observation: Observation, condition: Condition) -> Floats:
        noisy = self._database.sets[condition]
        densities = noisy.model.densities
        if self._method.adaptation:
            if condition not in self._jacobians:
                self._jacobians[condition] = Jacobian(densities, noisy.noise_cepstrum, self._database.features)
            zero_level = self._method.adaptation == "zjac"
            densities = self._jacobians[condition].adapt(observation.noise_cepstrum, zero_level=zero_level)
        log_likelihoods = densities.log_likelihoods(observation.features)
        return self._neural.rescaled(log_likelihoods) if self._neural else log_likelihoods
