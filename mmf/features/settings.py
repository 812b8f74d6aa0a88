"""How features are computed. A model database stores these, and recognition follows them."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real

from mmf.errors import SettingError
from mmf.units import Decibels, Hertz, Seconds

_RANGES = {
    "sample_rate": (8000, 48_000),
    "pre_emphasis": (0, 1),
    "filters": (2, 256),
    "delta_window": (1, 50),
    "acceleration_window": (1, 50),
    "floor_db": (-300, 0),
}


@dataclass(frozen=True)
class FeatureSettings:
    """The default band is the part that G.712 leaves flat, so that wide-band and telephone audio look alike."""

    sample_rate: Hertz = 8000
    frame: int = 200
    hop: int = 80
    pre_emphasis: float = 0.97
    filters: int = 23
    low_hz: float = 150
    high_hz: float = 3600
    cepstra: int = 13  # with c0
    delta_window: int = 3
    acceleration_window: int = 2
    floor_db: Decibels = -50  # white noise this far below the speech level is added to every frame
    etsi: bool = False  # ES 201 108's DC notch, and its filters on the magnitude
    log_energy: bool = False  # in the place of c0, which Jacobian adaptation needs
    cmvn: bool = False  # normalise each utterance's mean and variance

    def __post_init__(self) -> None:
        for each in fields(self):
            value, whole = getattr(self, each.name), each.type in (int, bool)
            lowest, highest = _RANGES.get(each.name, (0, 48_000))
            typed = isinstance(value, Integral if whole else Real)
            if not (typed and lowest <= value <= highest):
                raise SettingError(f"{each.name} must be a {'whole ' * whole}number from {lowest} to {highest}")
        if not self.sample_rate / 1000 <= self.hop <= self.frame <= self.sample_rate / 10:
            raise SettingError("hop must be at least 1 ms, and frame from one hop to 100 ms")
        if not 0 <= self.low_hz < self.high_hz <= self.sample_rate / 2:
            raise SettingError("low_hz and high_hz must rise, from 0 to half the sample rate at most")
        if not 2 <= self.cepstra <= self.filters <= self.fft_size // 4:
            raise SettingError("there must be at least 2 cepstra, as many filters, and four FFT points a filter")
        growth = math.pow((700 + self.high_hz) / (700 + self.low_hz), 2 / (self.filters + 1))  # across one mel filter
        if (700 + self.low_hz) * (growth - 1) <= self.sample_rate / self.fft_size:
            raise SettingError("the lowest filter would fall between two FFT points: use fewer filters or a wider band")

    @property
    def fft_size(self) -> int:
        return 1 << (self.frame - 1).bit_length()

    @property
    def hop_seconds(self) -> Seconds:
        return self.hop / self.sample_rate

    @property
    def exponent(self) -> int:
        """The power of the magnitude that the mel filters sum."""
        return 1 if self.etsi else 2


ETSI = FeatureSettings(low_hz=64, high_hz=4000, floor_db=-120, etsi=True)
