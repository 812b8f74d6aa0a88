"""The enhancement methods and their options."""

import math
from dataclasses import dataclass

from mmf.enhancement.bands import BINS
from mmf.enhancement.channel import ChannelFilter
from mmf.enhancement.classical import ESTIMATORS, PriorEstimator
from mmf.enhancement.framing import Framing, paper_framing, sine_framing
from mmf.enhancement.gain import WienerGain
from mmf.enhancement.learned import EnhancerModel, Learned, bundled_model
from mmf.errors import SettingError, check_choice
from mmf.noise.tracking import TRACKERS
from mmf.units import Decibels, Hertz

METHODS = (*ESTIMATORS, "best")

_BEST_FLOOR: Decibels = -40


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keyword arguments of `enhance` and `Enhancer`.

    method: one of `METHODS`.
    mu, beta: the gain is (ξ / (mu + ξ)) ** beta. Larger values remove more noise, and more speech.
    floor_db: the lowest gain. By default it is −40 dB for "best", and the classical methods have none.
    tracker: "presence" follows changing noise. "pauses", for the classical methods, is the published one.
    model: replaces the bundled network of "best".
    """

    method: str = "best"
    mu: float = 1
    beta: float = 1
    floor_db: Decibels | None = None
    tracker: str = "presence"
    model: EnhancerModel | None = None

    def __post_init__(self) -> None:
        check_choice("enhancement method", self.method, METHODS)
        check_choice("noise tracker", self.tracker, TRACKERS)
        if self.method == "best" and self.tracker != "presence":
            raise SettingError(f"the {self.tracker!r} tracker needs a classical method: {', '.join(ESTIMATORS)}")
        if self.method != "best" and self.model is not None:
            raise SettingError(f"only the method 'best' takes a model, and {self.method!r} was chosen")
        self.gain()

    def gain(self) -> WienerGain:
        usual_floor = _BEST_FLOOR if self.method == "best" else -math.inf
        return WienerGain(self.mu, self.beta, usual_floor if self.floor_db is None else self.floor_db)

    def framing(self, sample_rate: Hertz) -> Framing:
        return sine_framing(sample_rate) if self.method == "best" else paper_framing(sample_rate)

    def estimator(self, sample_rate: Hertz) -> PriorEstimator:
        framing = self.framing(sample_rate)
        tracker, hop = TRACKERS[self.tracker], framing.hop / sample_rate
        if self.method == "best":
            return Learned(self.model or bundled_model(), framing.bins, tracker(max(framing.bins - BINS, 0), hop))
        return ESTIMATORS[self.method](framing.bins, tracker(framing.bins, hop))

    def channel_filter(self, sample_rate: Hertz) -> ChannelFilter:
        return ChannelFilter(self.framing(sample_rate), self.estimator(sample_rate), self.gain())
